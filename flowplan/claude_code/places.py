"""The files that tie flowplan to Claude Code: where they are and how they are read."""

import contextlib
import json
import shutil
import sysconfig
from importlib.resources import files
from pathlib import Path

from flowplan.activity.transcripts import config_folder
from flowplan.claude_code.settings_merge import HOOK_PROGRAM, Json, Misshapen
from flowplan.project.errors import NotFound
from flowplan.project.layout import Project

LOCAL_SETTINGS = ".claude/settings.local.json"


def hook_program() -> Path:
    """This install's own. PATH is not asked: it may lack it, or lead to another install."""
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        program = Path(sysconfig.get_path("scripts", scheme)) / HOOK_PROGRAM
        if shutil.which(program):
            return program
    raise NotFound(
        f"{HOOK_PROGRAM} is not in {sysconfig.get_path('scripts')}. Install flowplan again."
    )


def shipped_files() -> dict[str, bytes]:
    """The slash commands and agent definitions, by their place in a project."""
    commands = files("flowplan") / "commands"
    return {
        f".claude/{place}/{file.name}": file.read_bytes()
        for place, folder in (("commands", commands), ("agents", commands / "agents"))
        for file in sorted(folder.iterdir(), key=lambda file: file.name)
        if file.name.endswith(".md")
    }


def read_settings(path: Path) -> tuple[Json, str]:
    """The settings and their text. Raises ValueError if they cannot be understood."""
    text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
    settings = json.loads(text.strip() or "{}")
    if not isinstance(settings, dict):
        raise Misshapen("it is not a JSON object")
    return settings, text


def other_settings(project: Project) -> dict[Path, Json]:
    """The team's and the user's settings, which the local ones override. The stronger is first."""
    found = {}
    for path in (project.root / ".claude/settings.json", config_folder() / "settings.json"):
        with contextlib.suppress(ValueError, OSError):
            found[path] = read_settings(path)[0]
    return found
