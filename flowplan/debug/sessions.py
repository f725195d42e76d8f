"""Debug sessions: windows over the timeline, saved under flow/debug/."""

import itertools
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flowplan.debug import presence, report
from flowplan.debug.collector import HOLD
from flowplan.debug.timeline import Timeline, folder, in_order
from flowplan.documents.features import slug_for
from flowplan.project.errors import BadInput, FlowError, NotFound, Refused
from flowplan.project.files import read_json, read_text, write_atomic, write_json
from flowplan.project.layout import Project
from flowplan.project.secrets import mask

MINUTES = 5
_LONGEST_NOTE = 1_500
_SUMMARY = re.compile(r"^Recorded from .* for (\d+) s\. Errors: (\d+)\.", re.M)
_NOTE = re.compile(r"^## What the user saw\n> (.*)", re.M)


class Session(NamedTuple):
    name: str
    path: str
    saved: float
    seconds: int
    errors: int
    note: str
    text: str


def start_recording(project: Project) -> None:
    folder(project).mkdir(0o700, parents=True, exist_ok=True)
    write_json(_mark(project), {"since": time.time()})


def recording_since(project: Project) -> float | None:
    return read_json(_mark(project)).get("since")


def discard_recording(project: Project) -> None:
    _mark(project).unlink(missing_ok=True)


def save(project: Project, name: str, minutes: float | None = None, note: str = "") -> Session:
    """The last minutes; or without them, the recording, which ends. No session is overwritten."""
    if minutes is not None and not 0 < minutes < float("inf"):
        raise BadInput("The minutes must be a number above 0.")
    if len(note) > _LONGEST_NOTE:
        raise BadInput(f"A note may have {_LONGEST_NOTE:,} characters. Shorten it.")
    recorded = None if minutes else recording_since(project)
    since = recorded or time.time() - 60 * (minutes or MINUTES)
    if presence.running(project):
        time.sleep(HOLD + 0.3)  # What has just happened is still on its way.
    timeline = Timeline(project)
    held = in_order(timeline.newest_first())
    if not (events := [event for event in held if event.time >= since]):
        raise NotFound("Nothing happened in that time. Use the app under `flowplan dev` first.")
    partial = len(events) == len(held) and timeline.files[1].exists()
    place = _place(project)
    write_atomic(place / ".gitignore", "*\n")  # Also over one that came through git.
    stem = slug_for(mask(name, project)) if name.strip() else time.strftime("debug_%m%d_%H%M")
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    name = next(name for name in names if not os.path.lexists(place / f"{name}.md"))
    note = " ".join(mask(note, project).split())
    write_atomic(place / f"{name}.md", report.markdown(name, note, events, partial))
    if recorded:
        discard_recording(project)
    return load(project, name)


def load(project: Project, name: str) -> Session:
    """Only what `save` wrote: the folder is ignored, and whatever else lies there is private."""
    path = _place(project) / f"{name}.md"
    if re.fullmatch(r"[\w-]{1,60}", name) and os.path.isfile(path) and not path.is_symlink():
        text = read_text(path, 10 * report.MOST_BYTES).replace("\r\n", "\n")
        if text.startswith(report.MARK) and (summary := _SUMMARY.search(text)):
            note, saved = _NOTE.search(text), path.stat().st_mtime
            seconds, errors = int(summary[1]), int(summary[2])
            return Session(
                name, project.show(path), saved, seconds, errors, note[1] if note else "", text
            )
    raise NotFound("There is no such debug session.")


def saved(project: Project, most: int) -> list[Session]:
    """Newest first."""
    found: list[Session] = []
    paths = (project.flow / "debug").glob("*.md")
    for path in sorted(paths, key=lambda path: -path.lstat().st_mtime)[:most]:
        with suppress(FlowError):
            found.append(load(project, path.stem))
    return found


def delete(project: Project, name: str) -> None:
    (project.root / load(project, name).path).unlink()


def _place(project: Project) -> Path:
    place = project.flow / "debug"
    if any(path.is_symlink() for path in (place, place / ".gitignore")):
        raise Refused("flow/debug or its .gitignore is a link, which git may see past. Remove it.")
    return place


def _mark(project: Project) -> Path:
    return folder(project) / "recording.json"
