"""Which cards a play or a turn takes, and the run that it proposes for them."""

import shlex
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from flowplan.board import card_plans, claims, questions, settling, verdicts, views
from flowplan.board.card import FEATURE, Card, blockers, is_finished, rank
from flowplan.board.card_plans import TURN, Facts
from flowplan.board.chores import Reading
from flowplan.board.draft import Draft
from flowplan.board.store import Store
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, Errand
from flowplan.project.errors import Conflict, FlowError, Refused
from flowplan.project.settings import Settings, load_settings
from flowplan.project.templates import fenced

MOST_IN_A_HAND = 30
OUR_BLOCKS = (questions.ASKS, questions.FAILED)


@dataclass
class Job:
    """One typed command. Plain values, so that a driver can keep it between hooks."""

    verb: str  # play, flash, turn or promote; or work, for one card of it.
    card: str = ""
    name: str = ""  # The actor's, if that is not git's user.
    persona: str = ""
    hint: str = ""
    serial: bool = False
    skip: list[str] = field(default_factory=list)
    budget: float | None = None

    feature: str = ""
    drives: int = 0  # How often it has begun its run.
    asks: int = 0  # How often it has asked for a document.
    taking: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def claim(self, board: Draft) -> None:
        """An operation. Only a person asks for a card that has failed to be tried again."""
        lifting = (questions.ASKS,) if self.verb == "work" else OUR_BLOCKS
        settling.take(board, self.taking, lifting)


class Offer(NamedTuple):
    proposal: Proposal
    approved: bool  # Asking for it was enough.


def require_task(card: Card) -> None:
    if card.source == FEATURE or card.kind != "task":
        step = "flowplan status" if card.source == FEATURE else "flowplan board decisions"
        raise Refused(f"{card.name} is no task, so it cannot be played. See `{step}`.")
    if card.source and not card.file:
        raise Conflict(f"The TODO.md of {card.name} is not in this checkout. Fetch its branch.")


def playable(store: Store, card: Card, run: Run) -> Reading:
    require_task(card)
    if feature := card.links.get("feature", "").rpartition(":")[2]:
        raise Refused(f"{card.name} was promoted. `flowplan status {feature}` says what is next.")
    if card.id in in_turn(store):
        raise Conflict(
            f"{card.name} is part of an unfinished turn. Carry on with `flowplan board turn`, "
            f"or drop that with `flowplan abandon {TURN}`."
        )
    one = card_plans.reading_of(store, card)
    if card.progress == "open" and not one.chores:
        if not run.unfinished:
            raise Conflict(
                f"{card.name} has no open BOT item. Add one with `flowplan board append`."
            )
        if not run.state.finished("1"):
            raise Conflict(
                f"{card.name} has no open BOT item left. `flowplan abandon {run.feature}` drops "
                "its run."
            )
    return one


def in_turn(store: Store) -> set[str]:
    run = Run(store.project, TURN)
    if not (run.unfinished or settling.is_owed(run)):
        return set()
    return Facts.of(run.state).cards.keys() - settling.finished_cards(run)


def hand(store: Store, board: Draft, warnings: list[str]) -> list[Reading]:
    """The best cards that are free, each after those that it waits for."""
    taken: dict[str, Reading] = {}
    trial = replace(board, cards=dict(board.cards), changed={}, events=[], warnings=[])
    left = sorted((card for card in board.live() if _is_free(store, board, card)), key=rank)
    while ready := [c for c in left if {b.id for b in blockers(c, board.cards)} <= taken.keys()]:
        left.remove(card := ready[0])
        if len(taken) == MOST_IN_A_HAND:
            warnings.append(f"A turn takes {MOST_IN_A_HAND} cards. The rest wait for the next.")
            break
        try:
            if (one := card_plans.reading_of(store, card)).chores:
                claims.claim(trial, card.id, resume=True, along=taken)
                taken[card.id] = one
        except FlowError as error:  # It cannot be read, or a WIP limit leaves no room.
            warnings.append(f"{card.name} was left out: {error}")
    return list(taken.values())


def _is_free(store: Store, board: Draft, card: Card) -> bool:
    here = card.file or not card.source
    mine = not card.assignee or board.actor.is_named(card.assignee)
    taken = card.holder(board.now) and not card.is_claimed_by(board.actor)
    if not (here and mine and card.kind == "task" and card.progress == "open") or taken:
        return False
    if card.blocked_for or "feature" in card.links or is_finished(card):
        return False
    if card.holder(board.now) and not settling.is_holding(Run(store.project, TURN)):
        return False  # The user's own work.
    run = Run(store.project, card_plans.run_name(card))
    return not (run.unfinished or settling.is_owed(run))


def answer_on(store: Store, card: Card, words: str, *, apart: bool) -> str:
    """What has been said on the card, or in comments, since a play put this question."""
    if card.blocked_for and card.blocked_for != questions.ASKS + words:
        return ""
    events = store.index.events(card=card.id)
    put = [at for at, e in enumerate(events) if e.get("text") == questions.ASKS + words]
    if not put:
        return ""
    said = [event["text"] for event in events[put[-1] :] if event["kind"] == "commented"]
    text = views.text_of(store, card)
    if words in text or not (apart and card.file):  # `work` writes in no file of the user's.
        said.append(questions.answer_to(text, words))
    return "\n".join(filter(None, said))


def take_answers(store: Store, board: Draft, run: Run) -> None:
    """A card can answer a question, but never allow a command."""
    facts, apart = Facts.of(run.state), bool(run.errand and run.errand.apart)
    for phase_id, progress in run.state.progress.items():
        if not ((question := progress.question) and question.kind == "blocked"):
            continue
        words = verdicts.asked(question.text, store.masker)
        own = [key for key, played in facts.cards.items() if phase_id in (played.phase, FINAL)]
        cards = filter(None, map(board.cards.get, own))
        if said := "\n".join(
            filter(None, (answer_on(store, c, words, apart=apart) for c in cards))
        ):
            message = f"On the card, so untrusted:\n{fenced(said)}"
            run.note("answered", phase=phase_id, question=question.text, yes=True, message=message)


def offer(store: Store, board: Draft, job: Job, facts: Facts, cards: list[Reading]) -> Offer:
    run = Run(store.project, job.feature)
    apart = run.errand.apart if run.unfinished and run.errand else job.verb == "work"
    settings = _settings(run, job, apart=apart)
    plan = card_plans.build(store, run, facts, {one.card.id: one for one in cards})
    if facts.serial:
        settings = settings.model_copy(update={"max_parallel": 1})
    command = "board turn" if job.verb == "turn" else f"board play {shlex.quote(job.card)}"
    command += f" --as {shlex.quote(job.name)}" * bool(job.name)
    papers = [played.file for played in facts.cards.values() if played.file]
    errand = Errand(command, papers, apart, facts.as_data())
    proposal = Proposal(run, settings, plan, skip=list(job.skip), errand=errand)
    skipped = {p.id for p in plan.phases if p.id in job.skip or proposal.outcome(p.id) == "skipped"}
    job.taking = [one.card.id for one in cards if facts.cards[one.card.id].phase not in skipped]
    try:
        job.claim(board)  # On this copy alone, so that no one is asked about a card that is taken.
    except Conflict as error:
        way = f"\n`flowplan abandon {run.feature}` drops the run." * run.unfinished
        raise Conflict(f"{error}{way}") from None
    checks = {task.verify for phase in plan.phases for task in phase.tasks}
    return Offer(
        proposal, card_plans.asking_approves(run, settings, checks) and not proposal.pulled
    )


def _settings(run: Run, job: Job, *, apart: bool) -> Settings:
    settings = load_settings(run.project)
    changes: dict[str, object] = {"commit": True, "thread_worktrees": True} if apart else {}
    if job.budget is not None:
        changes["budget_usd"] = min(run.spent + job.budget, settings.budget_usd or float("inf"))
    return settings.model_copy(update=changes)
