"""Changing settings, for every front."""

import json

from flowplan.documents import features
from flowplan.executor import trust
from flowplan.project.layout import Project
from flowplan.project.setting_keys import known_key
from flowplan.project.settings import Settings, change_settings, load_settings


def configure(
    project: Project, assignments: list[str], unset: list[str], reset: bool, local: bool
) -> tuple[Settings, list[str] | None]:
    """The settings now in force, and the keys that were named, if any were."""
    if not (assignments or unset or reset):
        return load_settings(project), None
    from flowplan.executor.ownership import refuse_agents

    refuse_agents(project, "change settings")
    wanted = change_settings(project, assignments, unset, reset, local)
    settings = load_settings(project)
    flat = settings.flat()
    typed = [known_key(text.partition("=")[0]) for text in (*assignments, *unset)]
    keys = [key for key in flat if reset or key in typed]
    keys += [key for key in ("push", "commit") if {"pr", "push"} & {*keys} and key not in keys]
    # What a person has just typed needs no second confirmation; what overrides it still does.
    defaults = Settings().flat()
    own = {k: flat[k] for k in keys if flat[k] in (wanted.get(k), defaults[k]) or k == "push"}
    trust.confirm(project, own)
    if "share" in keys:
        features.prepare_folder(project, settings.share)
    return settings, keys


def settings_text(settings: Settings, keys: list[str] | None) -> str:
    def spelt(value: object) -> str:
        return (
            "(unset)"
            if value in (None, [])
            else value
            if isinstance(value, str)
            else json.dumps(value)
        )

    flat = settings.flat()
    return "\n".join(f"{key}: {spelt(flat[key])}" for key in keys or flat)
