"""The consumer: it plays one free card after another, each onto a branch of its own."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flowplan.board import card_plans, claims, editing, offers, questions, settling
from flowplan.board.card import Card, blockers, rank
from flowplan.board.draft import Draft
from flowplan.board.jobs import Ended, Job
from flowplan.board.store import Store
from flowplan.board.terminal import Table
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.git import commits
from flowplan.git.repo import Repo
from flowplan.ladder import proofs, publishing
from flowplan.ladder.driver import Screen
from flowplan.project.errors import BadInput, Conflict, Exit, FlowError, Paused, Refused
from flowplan.project.settings import load_settings
from flowplan.project.templates import render

_GRAVITY: dict[int, int] = {Exit.OK: 0, Exit.PAUSED: 1, Exit.FAILED: 2}
_SAME_FAILURES = 3  # In a row. By then the fault is hardly the cards'.


class _Unattended:
    """Even at a terminal, what needs a person is left for later, and the next card is played."""

    person = None

    def __init__(self, screen: Screen) -> None:
        self.say, self.progress = screen.say, screen.progress


class Worker:
    def __init__(self, table: Table, asker: Job) -> None:
        """`asker` says who acts."""
        self.table, self.asker, self.project = table, asker, table.project
        self.store = Store(self.project, asker.name, asker.persona)
        self.played: list[dict[str, Any]] = []
        self.skipped: dict[str, str] = {}
        self.spent = 0.0
        self.codes: set[int] = {Exit.OK}

    def work(self, count: int | None, budget: float | None) -> None:
        table = self.table
        ownership.refuse_agents(self.project, "work the board")
        table.confirm_settings()
        table.require_agents(load_settings(self.project))
        commits.require_ability(Repo(self.project.checkout))
        table.screen = _Unattended(table.screen)
        try:
            self._publish_what_is_due()
            stop = self._drain(count, budget)
        finally:
            skipped = [{"id": key, "reason": why} for key, why in self.skipped.items()]
            cost = round(self.spent, 4)
            table.result = {"played": self.played, "skipped": skipped, "cost_usd": cost}
        table.result["stopped"] = stop
        # Whatever stands in the way of all work, before a card that failed, before one that waits.
        table.code = max(self.codes, key=lambda code: _GRAVITY.get(code, 3))
        table.screen.say(render("board/worked", r=table.result))

    def _drain(self, count: int | None, budget: float | None) -> str:
        """Returns why it stopped."""
        tried: set[str] = set()
        while count is None or len(self.played) < count:
            if not (card := next(self._workable(tried), None)):
                return "no card is left to play"
            if budget is not None and self.spent >= budget:
                self.codes.add(Exit.LIMIT)
                return "the budget is spent"
            tried.add(card.id)
            job = replace(self.asker, card=card.id, feature=card_plans.run_name(card), warnings=[])
            job.budget = budget and budget - self.spent
            if stop := self._play(job):
                return stop
        return "the count is reached"

    def _play(self, job: Job) -> str:
        """Returns why no other card should be played, if that is so."""
        run = Run(self.project, job.feature)
        before = run.spent
        try:
            ended = self.table.carry(job)
        except (Conflict, Refused, Paused) as error:
            if job.drives:
                raise
            if not isinstance(error, Conflict):  # Else someone was quicker, which is no news.
                self.skipped[job.card] = str(error).partition("\n")[0]
            return ""
        finally:
            self.spent += run.spent - before
        assert isinstance(ended, Ended)
        self.played += ended.result["cards"]
        self._publish(proofs.standing(self.project, job.feature))
        own_cap = (cap := load_settings(self.project).budget_usd) and run.spent >= cap
        if run.state.halt and own_cap:  # It would stop every later `work` at the same place.
            reason = f"{questions.FAILED}it has spent its budget_usd of ${cap:.2f}."
            self.store.write(editing.block, job.card, reason=reason)
            self.played[-1] |= {"status": "blocked", "blocked_for": reason}
            self.codes.add(Exit.FAILED)
            return ""
        self.codes.add(ended.code)
        if run.unfinished and run.state.halt:
            out_of_budget = job.budget is not None and run.spent - before >= job.budget
            return (
                "the budget is spent" if out_of_budget else ended.result["halt"].partition("\n")[0]
            )
        reasons = [card["blocked_for"] for card in self.played[-_SAME_FAILURES:]]
        if reasons.count(reasons[-1]) == _SAME_FAILURES and reasons[-1].startswith(
            questions.FAILED
        ):
            return f"{_SAME_FAILURES} cards in a row failed in the same way"
        return ""

    def _workable(self, tried: set[str]) -> Iterator[Card]:
        """What a killed `work` left or a person has answered, and then the best free cards."""
        board, settings = self.store.read().board, load_settings(self.project)
        begun = sorted(
            (card for card in board.live() if _may_go_on(self.store, board, card)), key=rank
        )
        in_turn = offers.in_turn(self.store)
        for card in (*begun, *claims.available(board)):
            if card.id in tried or card.id in self.skipped or card.id in in_turn:
                continue
            run = Run(self.project, card_plans.run_name(card))
            users_own = run.errand and not run.errand.apart
            if ownership.is_driven(run) or (
                users_own and (run.unfinished or settling.is_owed(run))
            ):
                continue
            try:
                chores = card_plans.reading_of(self.store, card).chores
            except BadInput as error:
                self.skipped[card.id] = str(error)
                continue
            if not (
                self.table.yes
                or card_plans.asking_approves(run, settings, {c.verify for c in chores})
            ):
                self.skipped[card.id] = "Its commands need approval: play it, or add --yes."
            elif chores or run.unfinished or settling.is_owed(run):
                yield card
            else:
                self.skipped[card.id] = "It has no open BOT item: `append` one, or close it."

    def _publish_what_is_due(self) -> None:
        """After a kill, or a push that failed."""
        if load_settings(self.project).push:
            for one in proofs.errands(self.project):
                if one.run.errand and one.run.errand.apart and not settling.is_owed(one.run):
                    self._publish(one)

    def _publish(self, one: proofs.Standing) -> None:
        if one.asks or not publishing.is_due(one):
            return
        with suppress(Conflict), ownership.owning(one.run):  # Another `work` may be at it.
            try:
                self.table.publish(publishing.prepare(one))
            except FlowError as error:  # The branch is here, and the next card need not wait.
                self.table.screen.say(str(error))
                self.codes.add(error.code)


def _may_go_on(store: Store, board: Draft, card: Card) -> bool:
    if card.is_claimed_by(board.actor):
        return settling.is_holding(Run(store.project, card_plans.run_name(card))) == "work"
    mine = not card.assignee or board.actor.is_named(card.assignee)
    if not (mine and card.blocked_for.startswith(questions.ASKS)) or blockers(card, board.cards):
        return False
    words = card.blocked_for.removeprefix(questions.ASKS)
    return bool(offers.answer_on(store, card, words, apart=True))
