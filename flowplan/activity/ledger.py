"""The lasting note of which Claude Code conversation or sub-agent worked on what, and when.

Each line says what one of them works on from then on. A line with no feature ends that.
"""

import time
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from flowplan.project import journal
from flowplan.project.layout import Project

FORMAT = 1


class Work(NamedTuple):
    feature: str
    stage: str
    phase: str = ""  # Empty outside a run, and for the conversation that launches a run's agents.


def note(
    project: Project, work: Work | None, *, session: str, agent: str = "", since: float = 0
) -> None:
    entry = {"v": FORMAT, "at": since or time.time(), "session": session, "agent": agent}
    journal.append(_file(project), entry | (work._asdict() if work else {}))


class Ledger:
    def __init__(self, project: Project) -> None:
        self._path = _file(project)
        self._offset = 0
        # By the sub-agent's id, which outlives `/clear`, or else by the conversation's.
        self._changes: dict[str, list[tuple[float, Work | None]]] = defaultdict(list)
        self.refresh()

    def refresh(self) -> None:
        entries, self._offset = journal.read_from(self._path, self._offset)
        for entry in entries:
            journal.require_known(entry, FORMAT, self._path)
            work = Work(*(entry[name] for name in Work._fields)) if "feature" in entry else None
            changes = self._changes[entry["agent"] or entry["session"]]
            # A line that is dated back overrules what it overlaps.
            del changes[bisect_right(changes, entry["at"], key=lambda change: change[0]) :]
            changes.append((entry["at"], work))

    def work_at(self, session: str, agent: str | None, when: float) -> Work | None:
        """A sub-agent with no note of its own shares its conversation's work."""
        own = self._changes.get(agent or "")
        changes = own or self._changes.get(session, [])
        if index := bisect_right(changes, when, key=lambda change: change[0]):
            return changes[index - 1][1]
        return own[0][1] if own else None  # An agent is noted after its first reply.


def _file(project: Project) -> Path:
    return project.state / "activity" / "ledger.jsonl"
