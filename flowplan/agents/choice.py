"""From the settings to a provider and a model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from flowplan.agents.command import CommandProvider
from flowplan.agents.turn import Provider
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project

_REVIEWS = ("review-code", "review-pr")
_TIERS = {"haiku": "model_small", "sonnet": "model_medium", "opus": "model_large"}


class Choice(NamedTuple):
    provider: str
    setting: str  # The one that names the program.
    command: str | None
    model: str | None


def choose(settings: Mapping[str, Any], stage: str = "", tier: str | None = None) -> Choice:
    """From flat settings. Those in the journal of an older run lack the newer keys."""
    provider, setting = settings["provider"], "commands.agent"
    model = tier and (settings.get(_TIERS[tier]) or (None if provider == "acp" else tier))
    if stage in _REVIEWS:
        usual, provider = provider, settings.get("review_provider") or provider
        # A program that speaks ACP does not read a prompt on stdin, nor the other way round.
        if (own := settings.get("commands.review_agent")) or usual != provider:
            setting = "commands.review_agent"
        if own and provider == "claude" and not settings.get("review_provider"):
            raise BadInput(
                "commands.review_agent is set, but Claude would review. "
                "Run `flowplan config review_provider=acp` (or `command`), or unset it."
            )
        model = settings.get("review_model")
    return Choice(provider, setting, settings.get(setting), model)


def provider_for(project: Project, choice: Choice) -> Provider:
    if choice.provider == "claude":
        from flowplan.agents.claude import ClaudeProvider  # The SDK takes most of a second to load.

        return ClaudeProvider()
    if not (choice.command and choice.command.strip()):
        key = "provider" if choice.setting == "commands.agent" else "review_provider"
        raise BadInput(
            f"{key}={choice.provider} needs a program to run. "
            f"Name it with `flowplan config {choice.setting}=PROGRAM`."
        )
    if choice.provider == "acp":
        from flowplan.agents.acp.provider import AcpProvider  # Its library is slow to load too.

        return AcpProvider(choice.command, choice.setting)
    return CommandProvider(project, choice.command, choice.setting)
