"""Writes that wait for the remote. Only those that no one else's write can make wrong."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from flowplan.board import decisions, editing, merging
from flowplan.board.card import Actor
from flowplan.board.draft import Draft
from flowplan.board.formats import FORMAT
from flowplan.project import journal
from flowplan.project.errors import FlowError
from flowplan.project.files import write_atomic

_OPERATIONS: dict[str, Callable[..., None]] = {
    "create": editing.create,
    "create_all": editing.create_all,
    "comment": editing.comment,
    "ping": editing.ping,
    "remark": editing.remark,
    "propose": decisions.propose,
    "adopt": merging.adopt,
}


class Call(NamedTuple):
    operation: Callable[..., None]
    args: list[Any]
    facts: dict[str, Any]


def can_hold(operation: Callable[..., None]) -> bool:
    return operation in _OPERATIONS.values()


class Outbox:
    """Changing it needs the board's lock."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "outbox.jsonl"

    def waiting(self) -> list[journal.Entry]:
        entries, _ = journal.read_from(self.path)
        for entry in entries:
            journal.require_known(entry, FORMAT, "A queued write")
        return entries

    def add(self, call: Call, op: str, actor: Actor, now: float) -> None:
        name = next(name for name, known in _OPERATIONS.items() if known is call.operation)
        entry = {"v": FORMAT, "op": op, "do": name, "args": call.args, "facts": call.facts}
        journal.append(self.path, entry | {"actor": actor, "at": now})

    def replay(self, board: Draft) -> list[str]:
        """Apply what waits. Returns the ids that need no keeping once the board is written."""
        actor, now, done = board.actor, board.now, []
        for entry in self.waiting():
            board.op, board.actor, board.now = entry["op"], Actor(*entry["actor"]), entry["at"]
            try:
                if not board.has_landed(board.op):
                    _OPERATIONS[entry["do"]](board, *entry["args"], **entry["facts"])
                done.append(entry["op"])
            except FlowError as error:  # Its TODO.md may be on another branch just now.
                board.warnings.append(f"A {entry['do']} stays queued in {self.path}: {error}")
        board.op, board.actor, board.now = "", actor, now
        return done

    def drop(self, ops: list[str]) -> None:
        if ops:
            left = (entry for entry in self.waiting() if entry["op"] not in set(ops))
            write_atomic(self.path, "".join(json.dumps(entry) + "\n" for entry in left))
