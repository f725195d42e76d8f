"""The board's one read path and one write path.

A write applies an operation to the newest board and pushes the result on top of it. A rejected
push means that someone else came first, so the operation is applied again to what they left.
"""

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Concatenate, NamedTuple, ParamSpec

from flowplan.board import claims, formats, identity, outbox, outsiders
from flowplan.board.card import Card, Event, Outside
from flowplan.board.draft import Draft
from flowplan.board.index import Index, Stored
from flowplan.board.link import OFFLINE, Link, board_folder, stuck
from flowplan.project.errors import BadInput, Conflict, FlowError, ServiceDown
from flowplan.project.layout import Project
from flowplan.project.locks import try_lock
from flowplan.project.secrets import Masker

P = ParamSpec("P")

# Seconds for one answer from the remote.
READ_PATIENCE = 8
WRITE_PATIENCE = 30
_DEADLINE = 120  # For a write to win.
# Flat, because a wait that grows with each loss lets one clone take every card.
_JITTER = 0.5
_LONGEST_REST = 2
_TRIES_UNOPPOSED = 3  # The remote may have been busy with a push that then failed.
_MOST_NOTICES = 10


class _Busy(Conflict):
    pass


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


class _Start(NamedTuple):
    stored: Stored
    board: Draft  # With the queued writes applied.
    sent: list[str]  # The ids of those that could be.
    notices: list[str]


class Store:
    def __init__(self, project: Project, name: str = "", persona: str = "") -> None:
        """`name` is an agent's own; without one the actor is git's user."""
        self.project = project
        self.folder = board_folder(project)
        self.link = Link(project)
        self.index = Index(self.folder, self.link.branch)
        self.outbox = outbox.Outbox(self.folder)
        self.actor, self._author = identity.of(project, self.folder, name, persona)
        self._rested = 0.0  # When this store may next write.

    @contextmanager
    def lock(self, patience: float = 2 * _DEADLINE) -> Iterator[None]:
        """Its holder may be waiting on the network, so no one waits for it for ever."""
        deadline = time.monotonic() + patience
        with (self.folder / "lock").open("a") as file:
            while not try_lock(file):
                if time.monotonic() >= deadline:
                    raise _Busy("Another command in this clone is still writing to the board.")
                time.sleep(0.02)
            yield

    def read(
        self, *, fetch: bool = True, outside: tuple[list[Outside], list[str]] | None = None
    ) -> View:
        """With queued writes shown as done. Without `fetch` it waits on no network or writer.

        `outside` is what `outsiders` gives, for a caller who has it already.
        """
        link, trouble = self.link, None
        extra, problems = outside or outsiders.outsiders(self.project)
        try:
            with self.lock(READ_PATIENCE if fetch else 0):
                if fetch:
                    link.catch_up(READ_PATIENCE)
                    if self.outbox.waiting():
                        self._send(None, "", extra, READ_PATIENCE, READ_PATIENCE)
                else:
                    link.join_if_known()
        except FlowError as error:
            trouble = error if fetch or not isinstance(error, _Busy) else None
        start = self._start(extra, landing=False)
        notices = [str(trouble)] if trouble and not isinstance(trouble, ServiceDown) else []
        notices += self._rival() + start.board.warnings + problems + start.notices
        if more := notices[_MOST_NOTICES:]:
            notices[_MOST_NOTICES:] = [f"There are {len(more):,} more notices after these."]
        waiting = len(self.outbox.waiting())
        return View(start.board, link.shared, bool(trouble), link.synced, waiting, notices)

    def write(
        self, operation: Callable[Concatenate[Draft, P], None], *args: P.args, **facts: P.kwargs
    ) -> Outcome:
        """Secrets are masked. Offline, what `outbox` can hold is queued."""
        masker, op = self.masker, os.urandom(16).hex()
        call = outbox.Call(operation, _masked(args, masker), _masked(facts, masker))
        extra, _ = outsiders.outsiders(self.project)
        time.sleep(max(0, self._rested - time.monotonic()))
        with self.lock():
            try:
                self.link.catch_up(WRITE_PATIENCE)
                outcome = self._send(call, op, extra, WRITE_PATIENCE, _DEADLINE, masker)
            except OFFLINE:
                if not outbox.can_hold(operation):
                    raise
                board = self._start(extra, landing=False).board
                outcome = replace(_applied(board, call, op), queued=True)
                self.outbox.add(outbox.pinned(call, outcome.events), op, self.actor, board.now)
        if self.link.shared and any(event["kind"] == "claimed" for event in outcome.events):
            # A winner that went straight on would win again, while the losers were still fetching.
            attempt = min(time.time() - outcome.board.now, _LONGEST_REST)
            self._rested = time.monotonic() + attempt + _JITTER
        outcome.board.warnings += self._rival()
        return outcome

    @property
    def masker(self) -> Masker:
        """Made afresh, since a long-lived store outlasts edits to the env files."""
        return Masker(self.project)

    def commit(self, tip: str | None, board: Draft) -> str:
        cards = {formats.card_path(card.id): card for card in board.changed.values()}
        timelines = {formats.timeline_path(event["card"]) for event in board.events}
        files = self.link.branch.read(tip, [*timelines, *cards])
        for event in board.events:
            path = formats.timeline_path(event["card"])
            earlier = files.get(path, b"").rstrip(b"\n")
            files[path] = earlier + b"\n" * bool(earlier) + formats.event_bytes(event)
        files[formats.SETTINGS] = formats.settings_bytes(board.settings)
        for path, card in cards.items():
            files[path] = formats.card_bytes(card, files.get(path, b""))
        # The id also keeps two clones with one identity from building the very same commit.
        last = board.events[-1] if board.events else {"kind": "updated", "card": ""}
        subject = f"{last['kind']} {last['card']}".strip()
        message = f"{subject} [skip ci]\n\nOp: {board.op or os.urandom(16).hex()}\n"
        return self.link.branch.commit(tip, files, message, self._author)

    def _send(
        self,
        call: outbox.Call | None,
        op: str,
        extra: list[Outside],
        patience: float,
        seconds: float,
        masker: Masker | None = None,
    ) -> Outcome:
        """The queued writes go first, in the same commit."""
        branch, shared, deadline = self.link.branch, self.link.shared, time.monotonic() + seconds
        tried: dict[float, Outcome] = {}  # By the time that their events carry.
        error, tip, unopposed = None, None, 0
        while True:
            stored, board, sent, _ = self._start(extra)
            if call and tried and (landed := self.index.events(op=op, limit=1)):
                self.outbox.drop([other for other in sent if board.has_landed(other)])
                return tried[landed[0]["at"]]  # The push's reply was lost.
            unopposed += bool(tried) and stored.tip == tip
            if unopposed >= _TRIES_UNOPPOSED or (unopposed and isinstance(error, ServiceDown)):
                raise _unsure(error) if isinstance(error, ServiceDown) else error or stuck()
            if tried and time.monotonic() > deadline:
                raise ServiceDown(f"Others kept the board busy for {seconds} s. Run this again.")
            tip = stored.tip
            outcome = tried[board.now] = _applied(board, call, op) if call else Outcome(board, [])
            if not (board.changed or board.events):
                break
            claims.renew(board, claims.RENEWAL)
            _make_fit(board, stored, masker or self.masker)
            commit = self.commit(tip, board)
            error = branch.push(commit, tip, patience) if shared else None
            if not error and (branch.move(commit, tip) or shared):
                break
            time.sleep(random.uniform(0, _JITTER))
            try:
                self.link.catch_up(patience)
            except ServiceDown as down:
                raise _unsure(down) from None
        self.outbox.drop(sent)
        return outcome

    def _start(self, extra: list[Outside], *, landing: bool = True) -> _Start:
        stored = self.index.load()
        board = Draft(stored.settings, {**stored.cards}, self.actor, time.time(), self._has_landed)
        board.landing = landing
        notices = [f"{path} on the board's branch is damaged." for path in stored.broken]
        notices += outsiders.place(board, extra)
        return _Start(stored, board, self.outbox.replay(board), notices)

    def _has_landed(self, op: str) -> bool:
        return bool(self.index.events(op=op, limit=1))

    def _rival(self) -> list[str]:
        notice = (
            f"{self.link.branch.remote} has a shared board, and this one is local. "
            "`flowplan board share` merges them."
        )
        return [notice] if self.link.has_other_board() else []


def _applied(board: Draft, call: outbox.Call, op: str) -> Outcome:
    board.op, before = op, len(board.events)
    call.operation(board, *call.args, **call.facts)
    return Outcome(board, board.events[before:])


def _unsure(error: FlowError) -> ServiceDown:
    cause = str(error).partition("\n")[0]
    return ServiceDown(f"{cause}\nThe write may have arrived: see `flowplan board pull` later.")


def _make_fit(board: Draft, stored: Stored, masker: Masker) -> None:
    """Text also comes from files and from functions, which no masking of arguments reaches."""
    for card in board.changed.values():
        if (path := formats.card_path(card.id)) in stored.broken:
            raise Conflict(f"{path} on the board's branch is damaged. Mend or delete it there.")
        earlier = stored.cards.get(card.id)
        card.title = masker.mask(card.title) if card.source else card.title
        card.body = _masked_edit(earlier.body if earlier else "", card.body, masker)
    for event in board.events:
        if "text" in event:
            event["text"] = masker.mask(event["text"])


def _masked_edit(before: str, after: str, masker: Masker) -> str:
    """Only the new lines: a teammate's words may match a value in this clone's env file."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    runs = groupby(new, set(old).__contains__)
    return "".join(
        "".join(lines) if known else masker.mask("".join(lines)) for known, lines in runs
    )


def _masked(value: Any, masker: Masker) -> Any:
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            raise BadInput("Some of that is not UTF-8 text. Nothing was written.") from None
        return masker.mask(value)
    if isinstance(value, dict):
        return {key: _masked(item, masker) for key, item in value.items()}
    return [_masked(item, masker) for item in value] if type(value) in (list, tuple) else value
