"""The board's one read path and one write path.

A write applies an operation to the newest board and pushes the result without force. A rejected
push means that someone else came first, so the operation is applied again to what they left.
"""

import os
import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Concatenate, ParamSpec

from flowplan.board import claims, formats, identity, outbox
from flowplan.board.card import Card, Event, Outside
from flowplan.board.draft import Draft
from flowplan.board.index import Index
from flowplan.board.link import OFFLINE, Link, board_folder
from flowplan.board.outsiders import outsiders
from flowplan.project.errors import Conflict, FlowError, ServiceDown
from flowplan.project.layout import Project
from flowplan.project.locks import locked
from flowplan.project.secrets import Masker

P = ParamSpec("P")

_DEADLINE = 120
# Flat, because a wait that grows with each loss lets one clone take every card.
_JITTER = 0.25
_TRIES_UNOPPOSED = 3  # The remote may have been busy with a push that then failed.


@dataclass
class View:
    board: Draft
    shared: bool
    offline: bool = False
    synced: float | None = None  # When the remote last answered.
    queued: int = 0
    notices: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    board: Draft  # As the write left it.
    events: list[Event]  # Its own. None, if it found nothing to change.
    queued: bool = False

    @property
    def cards(self) -> list[Card]:
        ids = dict.fromkeys(event["card"] for event in self.events if event["card"])
        return [self.board.cards[key] for key in ids]


class Store:
    def __init__(self, project: Project, name: str = "", persona: str = "") -> None:
        """`name` is an agent's own; without one the actor is git's user."""
        self.project = project
        self.folder = board_folder(project)
        self.link = Link(project)
        self.index = Index(self.folder, self.link.branch)
        self.outbox = outbox.Outbox(self.folder)
        self.actor, self._author = identity.of(project, self.folder, name, persona)

    def lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / "lock")

    def read(self, *, fetch: bool = True) -> View:
        """With queued writes shown as done. Without `fetch` it never waits on the network."""
        trouble = None
        extra, notices = outsiders(self.project)
        if fetch:
            with self.lock():
                try:
                    self.link.catch_up()
                    if self.outbox.waiting():
                        self._send(None, "", extra)
                except FlowError as error:
                    trouble = error
        else:
            self.link.join_if_known()
        _, board, _ = self._draft(extra, landing=False)
        if trouble and not isinstance(trouble, ServiceDown):
            notices.append(str(trouble))
        if self.link.has_other_board():
            notices.append(
                f"{self.link.branch.remote} has a shared board, and this one is local. "
                "`flowplan board share` merges them."
            )
        waiting = len(self.outbox.waiting())
        link = self.link
        return View(
            board, link.shared, bool(trouble), link.synced, waiting, notices + board.warnings
        )

    def write(
        self, operation: Callable[Concatenate[Draft, P], None], *args: P.args, **facts: P.kwargs
    ) -> Outcome:
        """Secrets in the arguments are masked. Offline, what `outbox` can hold is queued."""
        call = outbox.Call(operation, self._masked(args), self._masked(facts))
        op = os.urandom(16).hex()
        extra, _ = outsiders(self.project)
        with self.lock():
            try:
                self.link.catch_up()
                return self._send(call, op, extra)
            except OFFLINE:
                if not outbox.can_hold(operation):
                    raise
                _, board, _ = self._draft(extra, landing=False)
                outcome = _applied(board, call, op)
                self.outbox.add(call, op, self.actor, board.now)
                return replace(outcome, queued=True)

    def _send(self, call: outbox.Call | None, op: str, extra: list[Outside]) -> Outcome:
        """The queued writes go first, in the same commit."""
        branch, deadline, unopposed = self.link.branch, time.monotonic() + _DEADLINE, 0
        while True:
            tip, board, sent = self._draft(extra)
            if call and (landed := self.index.events(op=op)):  # The push's reply was lost.
                return Outcome(board, landed)
            if time.monotonic() > deadline:
                raise ServiceDown(f"Others kept the board busy for {_DEADLINE} s. Run this again.")
            outcome = _applied(board, call, op) if call else Outcome(board, [])
            if not (board.changed or board.events):
                self.outbox.drop(sent)
                return outcome
            claims.renew(board, claims.RENEWAL)
            commit = self.commit(tip, board)
            error = branch.push(commit) if self.link.shared else None
            if not error and (branch.move(commit, tip) or self.link.shared):
                self.outbox.drop(sent)
                return outcome
            time.sleep(random.uniform(0, _JITTER))
            self.link.catch_up()
            unopposed += branch.tip() == tip
            if unopposed >= _TRIES_UNOPPOSED:
                raise error or Conflict(f"git cannot move {branch.ref}. Remove its lock file.")

    def commit(self, tip: str | None, board: Draft) -> str:
        timelines = {formats.timeline_path(event["card"]) for event in board.events}
        files = self.link.branch.read(tip, timelines)
        for event in board.events:
            path = formats.timeline_path(event["card"])
            earlier = files.get(path, b"").rstrip(b"\n")
            files[path] = earlier + b"\n" * bool(earlier) + formats.event_bytes(event)
        files[formats.SETTINGS] = formats.settings_bytes(board.settings)
        for card in board.changed.values():
            files[formats.card_path(card.id)] = formats.card_bytes(card)
        # The id also keeps two clones with one identity from building the very same commit.
        last = board.events[-1] if board.events else {"kind": "updated", "card": ""}
        subject = f"{last['kind']} {last['card']}".strip()
        message = f"{subject} [skip ci]\n\nOp: {board.op or os.urandom(16).hex()}\n"
        return self.link.branch.commit(tip, files, message, self._author)

    def _draft(
        self, extra: list[Outside], *, landing: bool = True
    ) -> tuple[str | None, Draft, list[str]]:
        """The tip, the board with the queued writes applied, and the ids of those that could be."""
        stored = self.index.load()
        board = Draft(stored.settings, stored.cards, self.actor, time.time(), self._has_landed)
        board.landing = landing
        board.include(extra)
        board.warnings += [f"{path} on the board's branch is damaged." for path in stored.broken]
        sent = self.outbox.replay(board)
        return stored.tip, board, sent

    def _has_landed(self, op: str) -> bool:
        return bool(self.index.events(op=op, limit=1))

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.project)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.masker.mask(value)
        if isinstance(value, dict):
            return {key: self._masked(item) for key, item in value.items()}
        return [self._masked(item) for item in value] if isinstance(value, list | tuple) else value


def _applied(board: Draft, call: outbox.Call, op: str) -> Outcome:
    board.op, before = op, len(board.events)
    call.operation(board, *call.args, **call.facts)
    return Outcome(board, board.events[before:])
