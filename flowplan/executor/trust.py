"""Settings that run or publish something count only once someone in this clone has chosen them."""

from collections.abc import Mapping
from typing import Any

from flowplan.git.repo import Repo
from flowplan.project.errors import BadInput
from flowplan.project.files import read_json, read_text, write_json
from flowplan.project.layout import Project
from flowplan.project.setting_keys import AGENT_KEYS
from flowplan.project.settings import Settings, parse_settings, personal_settings

_POWERS = (
    *AGENT_KEYS,
    *("agent_shell", "autopilot", "guarded_autopilot", "worktree_links"),
    *("push", "pr", "remote", "temporal_address"),
)
_FILE = "./flow/.flowconfig"
_VERSIONS = 10
_OWN_COMMITS = (["commit:"], ["commit"])  # In the reflog; "(initial):" or "(amend):" may follow.


def is_powerful(key: str) -> bool:
    return key in _POWERS or key.startswith("commands.")


def confirm(project: Project, values: Mapping[str, Any]) -> None:
    if values:
        write_json(project.state / "confirmed.json", confirmed(project) | dict(values))


def confirmed(project: Project) -> dict[str, Any]:
    return read_json(project.state / "confirmed.json")


def unconfirmed(project: Project, settings: Settings) -> dict[str, Any]:
    """Those that arrived through git."""
    defaults, known, own = Settings().flat(), confirmed(project), personal_settings(project)
    open_ones = {
        key: value
        for key, value in settings.flat().items()
        if is_powerful(key) and key not in own and value not in (defaults[key], known.get(key))
    }
    versions = _pulled_versions(project) if open_ones else []
    return {
        key: value
        for key, value in open_ones.items()
        if any(
            _plain(pulled.get(key)) == _plain(value) or (key == "push" and pulled.get("pr"))
            for pulled in versions
        )
    }


def _plain(value: object) -> object:
    return list(value) if isinstance(value, tuple) else value


def _pulled_versions(project: Project) -> list[dict[str, object]]:
    """The settings file in its latest commits that were not made in this clone.

    The last one alone will not do, since a merge made here can join several.
    """
    repo = Repo(project.root)
    touching = (repo.ask("log", "--format=%H", "--", _FILE) or "").split()
    moves = (repo.ask("log", "-g", "--format=%H %gs", "HEAD") or "") if touching else ""
    ours = {line.split()[0] for line in moves.splitlines() if line.split()[1:2] in _OWN_COMMITS}
    theirs = [commit for commit in touching if commit not in ours][:_VERSIONS]
    return [_version(project, repo.ask("show", f"{commit}:{_FILE}") or "") for commit in theirs]


def _version(project: Project, text: str) -> dict[str, object]:
    try:
        return parse_settings(text.removeprefix("\ufeff"), _FILE)
    except BadInput:  # Mended since, so there is no telling which values came with it.
        return parse_settings(read_text(project.settings_file), _FILE)
