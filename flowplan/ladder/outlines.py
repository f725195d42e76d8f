"""The little that a listing needs of journals whose runs are all over, kept in a cache.

Folding a journal takes milliseconds, and a clone collects hundreds. The cache can be deleted.
"""

import contextlib
import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from flowplan.executor.run import Run
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project

_FILE = "outlines-1.json"  # The number goes up when an outline changes shape or meaning.


class Outline(NamedTuple):
    stamp: list[int]  # The journal's size and time.
    undelivered: list[str]  # The ids of runs that ended without delivering everything.
    recent: int  # The byte at which the plan's last run begins.


def outlines(project: Project, features: Iterable[str], save: bool = True) -> dict[str, Outline]:
    """Of those of the features that have had runs here, and have none under way."""
    state, found, fresh = project.state, {}, {}
    kept = read_json(state / _FILE)
    for feature in features:
        try:
            stat = os.stat(f"{state}/features/{feature}/journal.jsonl")
        except OSError:
            continue
        stamp = [stat.st_size, stat.st_mtime_ns]
        if feature in kept and kept[feature][0] == stamp:
            found[feature] = Outline(*kept[feature])
        elif (run := Run(project, feature)).history and not run.unfinished:
            fresh[feature] = _outline(run, stamp)
    if fresh and save:
        with contextlib.suppress(OSError):  # Reading must work on a full or read-only disk.
            write_json(state / _FILE, kept | fresh)
    return found | fresh


def _outline(run: Run, stamp: list[int]) -> Outline:
    runs, lines = run.history, (run.folder / "journal.jsonl").read_bytes()
    last = next((state for state in reversed(runs) if state.kind == "plan"), runs[0])
    recent = lines.rfind(b"\n", 0, lines.index(json.dumps(last.id).encode())) + 1
    return Outline(stamp, [state.id for state in runs if not state.delivered], recent)
