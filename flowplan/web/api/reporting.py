"""What a change meant: the runs that spoke or ended, and the states that moved."""

import signal
from collections.abc import Iterator, Set
from contextlib import suppress
from typing import Any

from flowplan.board import card_plans, deck_states, overview
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.ladder import glance, proofs, status
from flowplan.project.errors import Exit, FlowError, NotFound
from flowplan.project.layout import Project
from flowplan.shell.history import History, Record
from flowplan.web import launching

Event = tuple[str, dict[str, Any]]

MOST_BYTES = 16_000  # Of output in one event. The rest is in the run's record.
_KILLED = 128 + signal.SIGKILL


class Runs:
    def __init__(self, project: Project) -> None:
        self._project, self._history = project, History(project)
        self._newest = self._last_id()
        running = self._history.find(-1, status="running")
        self._sent = {record.id: len(self._output(record.id)) for record in running}
        self._cards: dict[str, str | None] = {}

    def events(self, topics: Set[str] = frozenset()) -> Iterator[Event]:
        earlier, self._newest = self._newest, self._last_id()
        self._sent |= dict.fromkeys(range(earlier + 1, self._newest + 1), 0)
        for number in list(self._sent):
            sent = self._sent.pop(number)
            with suppress(NotFound):  # It was pruned.
                if (record := self._history.get(number)).source in (launching.SOURCE, "agent"):
                    yield from self._of(record, sent)

    def _of(self, record: Record, sent: int) -> Iterator[Event]:
        output = self._output(record.id)
        about = {"run": record.id, "feature": record.feature, "card_id": self._card(record.feature)}
        if new := output[sent:]:
            text, skipped = new[-MOST_BYTES:].decode(errors="ignore"), max(0, len(new) - MOST_BYTES)
            yield "bot:output", about | {"source": record.source, "text": text, "skipped": skipped}
        if record.status == "running":
            self._sent[record.id] = len(output)
        elif record.source == launching.SOURCE:
            yield "bot:done", about | {"status": record.status, "code": record.code}
            if record.status == "failed" and not self._was_meant(record):
                last = output[-1000:].decode(errors="ignore").strip().splitlines()[-2:]
                message = "\n".join([f"{record.label} failed.", *last])
                yield "error", about | {"code": record.code, "message": message}

    def _was_meant(self, record: Record) -> bool:
        """It paused for a person, or one stopped it."""
        run = Run(self._project, record.feature)
        if record.code == _KILLED and record.feature and run.folder.exists():
            with run.lock("owner"):  # Whoever cancels holds this until that is on record.
                return ownership.was_cancelled(run)
        return record.code in (Exit.PAUSED, 128 + signal.SIGINT)

    def _card(self, run: str) -> str | None:
        if run.startswith(features.CARD) and run not in self._cards:
            cards = deck_states.cards(Store(self._project).read(fetch=False).board)
            self._cards[run] = next((c.id for c in cards if card_plans.run_name(c) == run), None)
        return self._cards.get(run)

    def _last_id(self) -> int:
        return max((record.id for record in self._history.find(1)), default=0)

    def _output(self, number: int) -> bytes:
        return b"".join(self._history.read(number, follow=False))


class States:
    """The state of each card and feature, and each phase's status, as last seen."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._worked_out: dict[str, tuple[object, str]] = {}
        self._moving: set[str] = set()
        self._at: dict[str, float] = {}
        self._running: set[str] | None = None
        self._last = self._look()

    def events(self, topics: Set[str]) -> Iterator[Event]:
        running = {one.feature for one in History(self._project).find(-1, status="running")}
        if running == self._running and not topics & {"board", "features"}:
            return  # It was only output.
        self._running = running
        before, found = self._last, self._look()
        # Phases are looked at only while they move, so the others stay as they were.
        self._last = {key: was for key, was in before.items() if key[0] == "phase"} | found
        for key in before | found:
            (kind, name, phase), now = key, self._last.get(key)
            was = before.get(key, "pending" if phase else None)
            if now != was:
                who = {"card_id": name} if kind == "card" else {"feature": name}
                who |= {"phase": phase} if phase else {}
                yield "state:change", {"kind": kind, **who, "from": was, "state": now}

    def _look(self) -> dict[tuple[str, str, str], str]:
        found = {("card", key, ""): state for key, state in self._cards()}
        lines = glance.everything(self._project)
        found |= {("feature", line.feature, ""): line.state for line in lines}
        # Once more after a run has stopped. A quick one may also have come and gone unseen.
        due = self._moving | {g.feature for g in lines if self._at.get(g.feature, g.at) != g.at}
        self._moving = {line.feature for line in lines if line.driven or line.phases[1]}
        self._at = {line.feature: line.at for line in lines}
        for name in sorted(due | self._moving):
            with suppress(FlowError):  # Its plan cannot be read.
                for phase in status.of_feature(proofs.standing(self._project, name))["phases"]:
                    found["phase", name, phase["id"]] = phase["status"]
        return found

    def _cards(self) -> Iterator[tuple[str, str]]:
        """A state takes reading the card, so only those that the board shows as changed are."""
        seen, view = overview.look(store := Store(self._project))
        board = view.board
        playing = deck_states.playing(store, board)
        for card in seen.tasks:
            marks = card.outside, card.updated, board.column(card), (played := card.id in playing)
            if card.id not in self._worked_out or self._worked_out[card.id][0] != marks:
                self._worked_out[card.id] = marks, seen.state(store, card, played=played)
            yield card.id, self._worked_out[card.id][1]
