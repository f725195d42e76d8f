"""What each TODO.md said when it was last read, so that an unchanged one costs only a `stat`."""

import hashlib
import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from flowplan.board.link import board_folder
from flowplan.git import file_history
from flowplan.git.repo import Repo
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker

# Some file systems count time this coarsely, so a second save within it could look like none.
SETTLING = 2


class Reading(NamedTuple):
    title: str
    column: str
    depends: list[str]
    open_items: list[str]
    problem: str
    created: float = 0


class Readings:
    def __init__(self, project: Project, top: str) -> None:
        self._project, self._top = project, top
        name = hashlib.sha256(os.fsencode(project.root)).hexdigest()[:12]
        self._file = board_folder(project) / f"deck-{name}.json"
        self._settled = time.time() - SETTLING
        # Another version of flowplan may read the same text differently.
        self._reader = [_stamp(Path(__file__).with_name(n).stat()) for n in ("todo.py", "deck.py")]
        kept: dict[str, Any] = {}
        with suppress(ValueError, TypeError):
            kept = read_json(self._file)
        self._trusted = kept.get("reader") == self._reader
        # A file that has gone stays, so that it is no younger after a switch of branch and back.
        self._rows: dict[str, list[Any]] = kept.get("files", {})
        self._changed = False
        if not self._trusted:
            self._rows = {source: ["", row[-1]] for source, row in self._rows.items()}

    def get(self, source: str, status: os.stat_result) -> Reading | None:
        row = self._rows.get(source)
        return Reading._make(row[1:]) if row and row[0] == _stamp(status) else None

    def add(self, source: str, status: os.stat_result, reading: Reading) -> Reading:
        """`status` is from before the file was read. A card is as old as its first sighting."""
        row = self._rows.get(source)
        created = row[-1] if row else self._first_added.get(source, max(0, status.st_mtime))
        reading = reading._replace(title=self._masker.mask(reading.title), created=created)
        settled = status.st_ctime < self._settled
        self._rows[source] = [_stamp(status) if settled else "", *reading]
        self._changed |= self._rows[source] != row
        return reading

    def save(self) -> None:
        if self._changed:
            write_json(self._file, {"reader": self._reader, "files": self._rows})

    @cached_property
    def _first_added(self) -> dict[str, float]:
        return file_history.first_added(Repo(self._project.checkout), self._top)

    @cached_property
    def _masker(self) -> Masker:
        return Masker(self._project)


def _stamp(status: os.stat_result) -> str:
    """With the change time, which unlike the modification time no program can set back."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
