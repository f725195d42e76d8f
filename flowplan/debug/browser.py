"""The user's own Chromium or Chrome. Nothing is ever downloaded."""

import shutil
from pathlib import Path

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_MAC_APPS = ("Chromium", "Google Chrome")


def find_browser() -> str | None:
    bundles = (
        str(folder / f"{name}.app/Contents/MacOS/{name}")
        for name in _MAC_APPS
        for folder in (Path("/Applications"), Path.home() / "Applications")
    )
    return next(filter(None, map(shutil.which, (*_PROGRAMS, *bundles))), None)
