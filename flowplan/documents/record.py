"""`flow/.rounds.jsonl`: the lasting record of results, shared with the team.

Branches merge it by union, so lines can arrive in any order and twice. It never holds a command's
output.
"""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from flowplan.project import journal
from flowplan.project.journal import Entry
from flowplan.project.layout import Project

FORMAT = 1
_REQUIRED = {"feature": (str,), "type": (str,), "id": (str,), "at": (int, float)}
# The search is quick because it starts at a rare letter, and not at the quote.
_NOT_OF_A_PHASE = re.compile(rb'ype":\s*+"(?!phase")')
_BLOCK_BYTES = 64 * 1024


def note(project: Project, feature: str, kind: str, key: str, **facts: object) -> None:
    """Add a line unless the one with this key is there, so that repeating a step is harmless."""
    line_id = f"{kind}/{key}"
    if any(entry["id"] == line_id for entry in _mentioning(project, line_id)[feature]):
        return
    at = time.time()
    if kind != "phase" and (earlier := history(project, feature)):
        at = max(at, earlier[-1]["at"] + 0.001)  # A teammate's clock may be ahead of this one.
    line = {"v": FORMAT, "feature": feature, "type": kind, "id": line_id, "at": at}
    journal.append(project.record_file, line | facts)


def history(project: Project, feature: str) -> list[Entry]:
    """A feature's lines, oldest first."""
    return _mentioning(project, feature)[feature]


def milestones(project: Project) -> dict[str, list[Entry]]:
    """Every feature's lines, less those of single phases, which are most of the file."""

    def find(block: bytes, start: int) -> int:
        return found.start() if (found := _NOT_OF_A_PHASE.search(block, start)) else -1

    return _by_feature(_lines(project, find))


def last(entries: list[Entry], *kinds: str) -> Entry | None:
    return next((entry for entry in reversed(entries) if entry["type"] in kinds), None)


def _mentioning(project: Project, value: str) -> dict[str, list[Entry]]:
    wanted = json.dumps(value).encode()
    return _by_feature(_lines(project, lambda block, start: block.find(wanted, start)))


def _lines(project: Project, find: Callable[[bytes, int], int]) -> Iterator[bytes]:
    """Those in which `find` finds something. That is far quicker than parsing them all."""
    if not project.record_file.exists():
        return
    with project.record_file.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            block, end = b"".join([block, file.readline(), b"\n"]), 0
            while (found := find(block, end)) >= 0:
                end = block.find(b"\n", found)
                yield block[block.rfind(b"\n", 0, found) + 1 : end]


def _by_feature(lines: Iterator[bytes]) -> dict[str, list[Entry]]:
    found: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in journal.parse(lines):
        journal.require_known(entry, FORMAT, "flow/.rounds.jsonl")
        if all(isinstance(entry.get(name), kinds) for name, kinds in _REQUIRED.items()):
            found[entry["feature"]][entry["id"]] = entry
    ordered = {
        feature: sorted(entries.values(), key=lambda entry: entry["at"])
        for feature, entries in found.items()
    }
    return defaultdict(list, ordered)
