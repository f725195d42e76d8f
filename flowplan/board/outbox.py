"""Writes that wait for the remote. Only those that no one else's write can make wrong."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from flowplan.board import decisions, editing, merging
from flowplan.board.card import Actor, Event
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


def pinned(call: Call, events: list[Event]) -> Call:
    """With its card's whole id, since a number or a prefix may mean another by the time it goes."""
    if call.operation in (editing.comment, editing.remark) and call.args:
        return call._replace(args=[events[0]["card"], *call.args[1:]])
    return call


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
        done = []
        for entry in self.waiting():
            # On a copy, so that one that fails half way leaves nothing of itself.
            trial = replace(board, settings=dict(board.settings), cards=dict(board.cards))
            trial.changed, trial.events = {}, []
            try:
                trial.op, trial.actor, trial.now = entry["op"], Actor(*entry["actor"]), entry["at"]
                if not board.has_landed(trial.op):
                    _OPERATIONS[entry["do"]](trial, *entry["args"], **entry["facts"])
            except FlowError as error:  # Its TODO.md may be on another branch just now.
                board.warnings.append(f"A {entry['do']} stays queued in {self.path}: {error}")
            except (KeyError, TypeError):
                board.warnings.append(f"A write in {self.path} is damaged, or a later flowplan's.")
            else:
                board.settings, board.cards = trial.settings, trial.cards
                board.changed |= trial.changed
                board.events += trial.events
                done.append(trial.op)
        return done

    def drop(self, ops: list[str]) -> None:
        if gone := set(ops):
            left = (entry for entry in self.waiting() if entry.get("op") not in gone)
            write_atomic(self.path, "".join(json.dumps(entry) + "\n" for entry in left))
