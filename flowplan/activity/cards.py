"""A small file for each agent that flowplan itself starts, which tells other processes of it."""

import contextlib
import os
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from flowplan.activity.processes import is_alive
from flowplan.activity.trail import RECENT_CALLS, Call
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project

FORMAT = 1
KEPT_SECONDS = 7 * 86_400


@dataclass
class Card:
    feature: str
    stage: str
    phase: str
    provider: str
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    pid: int = field(default_factory=os.getpid)
    started: float = field(default_factory=time.time)
    ended: float | None = None  # When the last turn did. None during a turn.
    error: str = ""
    model: str = ""
    prompt: str = ""
    sessions: list[str] = field(default_factory=list)  # Claude Code's, which have the transcripts.
    asking: str = ""  # The question that is on the terminal now.
    # From an agent that reports its tool calls: all that are open and the latest, and their number.
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    call_count: int = 0

    def add_call(self, key: str, call: Call) -> None:
        self.call_count += key not in self.calls
        self.calls[key] = asdict(call)
        for old in list(self.calls)[:-RECENT_CALLS]:
            if self.calls[old]["ended"]:
                del self.calls[old]


def save(project: Project, card: Card) -> None:
    with contextlib.suppress(OSError):  # No run should fail for the sake of a view.
        write_json(_file(project, card), {"v": FORMAT, **asdict(card)})


def touch(project: Project, card: Card) -> None:
    """The file's time is when the agent was last heard."""
    with contextlib.suppress(OSError):
        os.utime(_file(project, card))


def find(project: Project, since: float) -> list[tuple[Card, float, bool]]:
    """Oldest first, each with when it was last heard and whether its process lives."""
    found = []
    for path, heard in _listed(project).items():
        if heard >= since or is_alive(int(path.name.partition("-")[0]), heard):
            said = read_json(path)
            if said.pop("v", None) == FORMAT:
                card = Card(**said)
                found.append((card, heard, is_alive(card.pid, card.started)))
    return sorted(found, key=lambda item: item[0].started)


def prune(project: Project) -> None:
    for path, heard in _listed(project).items():
        if heard < time.time() - KEPT_SECONDS:
            path.unlink(missing_ok=True)


def _listed(project: Project) -> dict[Path, float]:
    """Each card's file and its time."""
    found = {}
    for path in _folder(project).glob("[0-9]*-*.json"):
        with contextlib.suppress(FileNotFoundError):
            found[path] = path.stat().st_mtime
    return found


def _folder(project: Project) -> Path:
    return project.state / "activity" / "agents"


def _file(project: Project, card: Card) -> Path:
    return _folder(project) / f"{card.pid}-{card.id}.json"
