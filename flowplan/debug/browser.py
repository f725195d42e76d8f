"""The user's own Chromium or Chrome. Nothing is ever downloaded."""

import hashlib
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from flowplan.project.errors import NotFound
from flowplan.project.layout import Project, user_folder

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MAC_APPS = ("Chromium", "Google Chrome")


class Browser(NamedTuple):
    program: str
    profile: Path
    headless: bool


def find_browser() -> str | None:
    bundles = (
        str(folder / f"{name}.app/Contents/MacOS/{name}")
        for name in _MAC_APPS
        for folder in (Path("/Applications"), Path.home() / "Applications")
    )
    return next(filter(None, map(shutil.which, (*_PROGRAMS, *bundles))), None)


def choose_browser(project: Project, named: str, headless: bool) -> Browser:
    """Raises NotFound with what is missing."""
    program = shutil.which(os.path.expanduser(named)) if named else find_browser()
    if not program:
        missing = f"{named} is not a program" if named else "No Chromium or Chrome was found"
        raise NotFound(f"{missing}. Give the browser's path with --browser.")
    screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not (headless or screen or sys.platform == "darwin"):
        raise NotFound("There is no screen for the browser. Add --headless to run it without one.")
    # The profile holds real logins, so it stays where no server, agent's search or git looks.
    name = f"{project.root.name}-{hashlib.sha256(bytes(project.root)).hexdigest()[:12]}"
    return Browser(program, user_folder("state") / "browser" / name, headless)
