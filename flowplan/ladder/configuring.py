"""Changing settings, for every front."""

import json

from flowplan.documents import features
from flowplan.executor import trust
from flowplan.project.layout import Project
from flowplan.project.setting_keys import known_key
from flowplan.project.settings import Settings, change_settings, load_settings, personal_settings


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
    # What a person has just typed needs no second confirmation; what it uncovers still does.
    trust.confirm(project, wanted | ({"push": True} if wanted.get("pr") else {}))
    if "share" in keys:
        features.prepare_folder(project, settings.share)
    personal = {} if local else personal_settings(project)
    overruled = tuple(
        f"In this clone your own {key} still wins. `config --local --unset {key}` removes it."
        for key in typed
        if key in personal
    )
    return settings.model_copy(update={"warnings": settings.warnings + overruled}), keys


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
