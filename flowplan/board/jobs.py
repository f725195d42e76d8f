"""Play, flash, turn and promote, as steps over what is on disk, for every driver.

A driver asks `next_step` until it is told `Ended` or `Promotion`. It has an `Assignment` written;
it gets an `Offer` approved, calls `begin` and drives the run until that stops.
"""

import contextlib
from functools import partial
from typing import Any

from flowplan.board import (
    card_plans,
    deck,
    editing,
    flashing,
    offers,
    promoting,
    questions,
    settling,
    turns,
    views,
)
from flowplan.board.assessing import Deal
from flowplan.board.card import Card
from flowplan.board.card_plans import TURN, Facts
from flowplan.board.steps import Ended, Job, Offer, Promotion
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.executor import starting
from flowplan.executor.proposal import Proposal, propose
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL
from flowplan.executor.summary import summarize, summary_text
from flowplan.ladder import notes
from flowplan.ladder.assignment import Assignment
from flowplan.project.errors import Conflict, Exit, FlowError
from flowplan.project.files import read_text
from flowplan.project.layout import Project
from flowplan.project.settings import Settings
from flowplan.project.templates import render

__all__ = ["Ended", "Job", "Offer", "Promotion"]


Step = Assignment | Offer | Promotion | Ended


def of_run(project: Project, feature: str) -> Job | None:
    """The job that carries an unfinished run of the board on."""
    run = Run(project, feature)
    if not (_plays_cards(run) and (run.unfinished or settling.is_owed(run))):
        return None
    name = notes.read(run).get("actor", "")
    if feature == TURN:
        return Job("turn", name=name)
    return Job("play", next(iter(Facts.of(run.state).cards)), name)


def run_of(project: Project, job: Job) -> Run:
    """Also turns whatever was typed for the card into its id."""
    if not job.feature and job.verb == "turn":
        job.feature = TURN
    elif not job.feature:
        card = _store(project, job).read().board.find(job.card)
        job.card, job.feature = card.id, card_plans.run_name(card)
    return Run(project, job.feature)


def next_step(project: Project, job: Job, *, slash: bool = False) -> Step:
    run, store = run_of(project, job), _store(project, job)
    if job.verb in ("flash", "promote"):
        board = store.read(fetch=False).board
        offers.require_task(card := board.find(job.card))
        return (
            _flash(store, card, job)
            if job.verb == "flash"
            else promoting.promote(store, card, slash)
        )
    if job.drives == 1 and _has_a_part_to_deliver(run):
        return Offer(propose(run, Settings.from_flat(run.state.settings)), True)
    if job.drives or settling.is_owed(run):
        return _end(store, run, job, slash)
    board = store.read(fetch=job.verb == "turn").board  # Finding a card has fetched it.
    if run.unfinished:
        offers.take_answers(store, board, run)
    if job.verb == "turn":
        return turns.next_step(store, board, run, job)
    card = board.find(job.card)
    if (
        job.verb == "play"
        and run.history
        and run.state.ending == "closed"
        and card.progress != "open"
    ):
        result = views.summary(board, card) | {"feature": run.feature, "delivered": True}
        return Ended(f"{card.name} has been played, so there is nothing to run.", result=result)
    one = offers.playable(store, card, run)
    facts = Facts.of(run.state) if run.unfinished else Facts(Deal([[job.card]], [[]]), {})
    return offers.offer(store, board, job, facts, [one])


def begin(project: Project, job: Job, proposal: Proposal) -> None:
    """The caller owns the run, and has the approval that the offer needs."""
    store, run = _store(project, job), proposal.run
    if proposal.stale:
        raise Conflict(f"{run.feature} has moved on meanwhile. Run the command again.")
    if not job.drives:
        job.warnings += settling.hold(store, run, job)
    starting.begin(proposal, starting.Options(bool(job.drives), job.hint, job.verb == "work"))
    job.drives += 1


def renew(project: Project, job: Job) -> None:
    if job.feature and settling.is_due(run := Run(project, job.feature)):
        settling.renew(_store(project, job), run)


def let_go(project: Project, job: Job) -> None:
    if job.feature and job.taking:
        with contextlib.suppress(FlowError):  # Offline, the lease runs out by itself.
            settling.release(_store(project, job), Run(project, job.feature))


def taken_back(project: Project, feature: str, *, undone: bool) -> None:
    if _plays_cards(run := Run(project, feature)):
        store = Store(project, notes.read(run).get("actor", ""))
        if run.state.ending != "closed":
            settling.drop(store, run)
        if undone:
            settling.reopen(store, run)


def published(project: Project, feature: str, result: dict[str, Any]) -> None:
    """Link the pull request, if a run of the board has one."""
    if _plays_cards(run := Run(project, feature)) and (url := result["pull_request"]):
        store = Store(project, notes.read(run).get("actor", ""))
        # What was known of an earlier pull request, or of earlier commits, no longer holds.
        links = dict.fromkeys(("pr_state", "pr_checks", "pr_review"), "")
        for key in store.read(fetch=False).board.cards.keys() & settling.finished_cards(run):
            store.write(editing.link, key, links | {"branch": result["branch"], "pr": url})


def _plays_cards(run: Run) -> bool:
    return features.is_for_board(run.feature) and bool(run.errand)


def _store(project: Project, job: Job) -> Store:
    return Store(project, job.name, job.persona)


def _has_a_part_to_deliver(run: Run) -> bool:
    """One card that fails or waits does not hold the others' work back."""
    state = run.state
    stuck = not all(map(state.finished, state.phases))
    idle = state.progress[FINAL].idle and not (state.halt or state.in_place)
    return run.unfinished and stuck and idle and state.tip != state.base


def _end(store: Store, run: Run, job: Job, slash: bool) -> Ended:
    board, warnings = settling.settle(store, run)
    summary, state = summarize(run), run.state
    summary["warnings"] += [*job.warnings, *warnings]
    ids = Facts.of(state).cards
    cards = [views.summary(board, board.cards[key]) for key in ids if key in board.cards]
    again = f"{'/' if slash else 'flowplan '}{run.again}"
    apart = bool(run.errand and run.errand.apart)
    asking = {
        key for key, p in state.progress.items() if p.question and p.question.kind == "blocked"
    }
    answerable = [key for key, played in ids.items() if played.phase in asking]
    told = render(
        "board/played", cards=cards, answerable=answerable, again=again, apart=apart, slash=slash
    )
    # A delivery of a part, or of work that leaves an item undone, is no success.
    failed = any(
        card["blocked_for"].startswith(questions.FAILED)
        for card in cards
        if card["id"] in job.taking
    )
    code = summary["code"] or (
        Exit.FAILED if failed else Exit.PAUSED if run.unfinished else Exit.OK
    )
    text = summary_text(summary, slash=slash)
    alone = cards[0] if job.verb != "turn" and cards else {}
    return Ended(f"{text}\n{told}", code, summary | alone | {"cards": cards, "code": code})


def _flash(store: Store, card: Card, job: Job) -> Assignment | Ended:
    name = f"{job.feature}.md"
    if not job.asks:
        return job.assign(store, "flash", name, card=card_plans.whole(store, card))
    document = read_text(job.document(store, name))
    comments, asked = flashing.remarks(store.masker.mask(document))
    edit = partial(flashing.annotated, comments=comments, asked=asked)
    if card.file:
        deck.change(store.project, card.file, edit)
        board = store.read(fetch=False).board
    else:
        board = store.write(editing.rewrite, card.id, edit, "flashed", "").board
    result = views.summary(board, board.find(card.id)) | {"comments": comments, "questions": asked}
    return Ended(render("board/flashed", c=result), result=result)
