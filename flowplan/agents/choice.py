"""From the `provider` setting to a provider."""

from flowplan.agents.command import CommandProvider
from flowplan.agents.turn import Provider
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project


def provider_for(project: Project, name: str, agent_command: str | None) -> Provider:
    if name == "claude":
        from flowplan.agents.claude import ClaudeProvider  # The SDK takes most of a second to load.

        return ClaudeProvider()
    if name != "command":
        raise BadInput(
            f"There is no {name} provider in this version. "
            "Run `flowplan config provider=claude`, or `provider=command`."
        )
    if not (agent_command and agent_command.strip()):
        raise BadInput(
            "provider=command needs a program to run. "
            "Name it with `flowplan config commands.agent=PROGRAM`."
        )
    return CommandProvider(project, agent_command)
