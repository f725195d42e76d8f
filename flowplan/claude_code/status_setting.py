"""Turns flowplan's status line on and off in Claude Code's settings. A user's own always stays."""

import shlex

from flowplan.claude_code import places
from flowplan.claude_code.places import LOCAL_SETTINGS
from flowplan.claude_code.settings_merge import HOOK_PROGRAM, Json, render, value_at
from flowplan.claude_code.wiring import STATUS_LINE
from flowplan.git.repo import Repo
from flowplan.project.errors import BadInput, Conflict
from flowplan.project.files import write_atomic
from flowplan.project.layout import Project

_KEY = "statusLine"
_REFRESH_SECONDS = 5  # Claude Code would ask again only as its own conversation moves.


def turn_on(project: Project) -> None:
    path = project.root / LOCAL_SETTINGS
    settings, text = _read(project)
    # It names a path on this machine, so the file must be one that git leaves out.
    if not text or Repo(project.root).ask("check-ignore", LOCAL_SETTINGS) is None:
        raise BadInput("This project is not set up. Run `flowplan init` first.")
    command = f"{shlex.quote(str(places.hook_program()))} {STATUS_LINE}"
    for file, layer in {path: settings, **places.other_settings(project)}.items():
        if layer.get(_KEY) and not _is_ours(layer[_KEY]):
            raise Conflict(
                f"You have a status line of your own in {file}, and it stays.\n"
                f"To show the agents in it, pipe its input to `{command}`."
            )
    entry = {"type": "command", "command": command, "refreshInterval": _REFRESH_SECONDS}
    write_atomic(path, render(settings | {_KEY: entry}, like=text))


def turn_off(project: Project) -> None:
    settings, text = _read(project)
    if _is_ours(settings.pop(_KEY, None)):
        write_atomic(project.root / LOCAL_SETTINGS, render(settings, like=text))


def _is_ours(entry: object) -> bool:
    """Not a command of the user's that merely calls ours."""
    try:
        program, argument = shlex.split(str(value_at(entry, ["command"])))
    except ValueError:
        return False
    return program.endswith(f"/{HOOK_PROGRAM}") and argument == STATUS_LINE


def _read(project: Project) -> tuple[Json, str]:
    try:
        return places.read_settings(project.root / LOCAL_SETTINGS)
    except ValueError as problem:
        raise BadInput(f"{LOCAL_SETTINGS} cannot be read ({problem}). Mend it first.") from None
