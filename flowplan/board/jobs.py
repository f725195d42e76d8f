"""Play, flash, turn and promote, as steps over what is on disk, for every driver.

A driver asks `next_step` until it is told `Ended` or `Promotion`. It has an `Assignment` written;
it gets an `Offer` approved, calls `begin` and drives the run until that stops.
"""

import contextlib
import re
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, NamedTuple

from flowplan.board import assessing, card_plans, deck, editing, flashing, offers, settling, views
from flowplan.board.assessing import Deal
from flowplan.board.card import Card, is_finished, needs
from flowplan.board.card_plans import TURN, Facts
from flowplan.board.chores import Reading
from flowplan.board.draft import Draft
from flowplan.board.offers import Job, Offer
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.executor import starting
from flowplan.executor.proposal import Proposal, propose
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL
from flowplan.executor.summary import summarize, summary_text
from flowplan.ladder import notes, proofs, status
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.authoring import SECOND_CHANCES
from flowplan.project.errors import BadInput, Conflict, Exit, FlowError, NotFound
from flowplan.project.files import read_text
from flowplan.project.layout import Project
from flowplan.project.settings import Settings
from flowplan.project.templates import render

__all__ = ["Ended", "Job", "Offer", "Promotion"]


class Promotion(NamedTuple):
    feature: str
    request: str


@dataclass
class Ended:
    text: str
    code: int = Exit.OK
    result: dict[str, Any] = field(default_factory=dict)


Step = Assignment | Offer | Promotion | Ended


def of_run(project: Project, feature: str) -> Job | None:
    """The job that carries an unfinished run of the board on."""
    run = Run(project, feature)
    if not (run.errand and (run.unfinished or settling.is_owed(run))):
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
        return _flash(store, card, job) if job.verb == "flash" else _promote(store, card, slash)
    if job.drives == 1 and _has_a_part_to_deliver(run):
        return Offer(propose(run, Settings.from_flat(run.state.settings)), True)
    if job.drives or settling.is_owed(run):
        return _end(store, run, job, slash)
    board = store.read(fetch=job.verb == "turn").board  # Finding a card has fetched it.
    if run.unfinished:
        offers.take_answers(store, board, run)
    if job.verb == "turn":
        return _turn(store, board, run, job)
    one = offers.playable(store, board.find(job.card), run)
    facts = Facts.of(run.state) if run.unfinished else Facts(Deal([[job.card]], [[]]), {})
    return offers.offer(store, board, job, facts, [one])


def begin(project: Project, job: Job, proposal: Proposal) -> None:
    """The caller owns the run, and has the approval that the offer needs."""
    store, run = _store(project, job), proposal.run
    if proposal.stale:
        raise Conflict(f"{run.feature} has moved on meanwhile. Run the command again.")
    if not job.drives:
        notes.update(run, actor=job.name)
        job.warnings += settling.hold(store, run, job.verb, job.claim)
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
    if (run := Run(project, feature)).errand:
        store = Store(project, notes.read(run).get("actor", ""))
        if run.state.ending != "closed":
            settling.drop(store, run)
        if undone:
            settling.reopen(store, run)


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
    if run.unfinished and not summary["code"]:  # A part was delivered.
        failed = any(progress.outcome == "failed" for progress in state.progress.values())
        summary["stopped"] = Exit.FAILED if failed else Exit.PAUSED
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
    text, code = summary_text(summary, slash=slash), summary.pop("stopped", summary["code"])
    alone = cards[0] if job.verb != "turn" and cards else {}
    return Ended(f"{text}\n{told}", code, summary | alone | {"cards": cards, "code": code})


def _turn(store: Store, board: Draft, run: Run, job: Job) -> Step:
    if run.unfinished:
        facts = Facts.of(run.state)
        facts.serial |= job.serial
        return offers.offer(store, board, job, facts, _still_open(store, board, run, job))
    job.warnings = []
    if not (hand := offers.hand(store, board, job.warnings)):
        raise NotFound(
            "\n".join([*job.warnings[:1], "No card is free to play. See `flowplan board list`."])
        )
    dealt = assessing.deal(hand) if len(hand) == 1 else _assess(store, run, job, hand)
    if isinstance(dealt, Assignment):
        return dealt
    return offers.offer(store, board, job, Facts(dealt, {}, job.serial), hand)


def _still_open(store: Store, board: Draft, run: Run, job: Job) -> list[Reading]:
    """A card that has been closed, ticked or removed meanwhile is skipped."""
    facts, over = Facts.of(run.state), settling.finished_cards(run)
    cards = [board.cards[key] for key in facts.cards if key in board.cards and key not in over]
    found = [
        card_plans.reading_of(store, card)
        for card in cards
        if card.progress == "open" and not (card.archived or is_finished(card))
        if card.file or not card.source
    ]
    wanted = {facts.cards[one.card.id].phase for one in found if one.chores}
    phases = {played.phase for played in facts.cards.values() if played.phase}
    job.skip += [key for key in phases - wanted - {*job.skip} if not run.state.finished(key)]
    return found


def _assess(store: Store, run: Run, job: Job, hand: list[Reading]) -> Assignment | Deal:
    numbers = {one.card.id: number for number, one in enumerate(hand, 1)}
    listed = render("board/hand", hand=hand, numbers=numbers, needs=needs)
    key, path = features.fingerprint(listed + str(numbers)), run.scratch("notes", f"{TURN}.json")
    known, complaint = notes.read(run), ""
    if known.get("assessed") == key:  # Before a kill, or a pause for approval.
        return Deal(**known["deal"])
    if job.asks and known.get("assessing") == key:
        try:
            dealt = assessing.deal(hand, read_text(path))
        except assessing.Unfit as unfit:
            complaint = str(unfit)
        else:
            notes.update(run, assessed=key, deal=asdict(dealt))
            return dealt
    if job.asks > SECOND_CHANCES:
        why = complaint or "The cards kept changing."
        raise FlowError(f"The agent could not assess the cards. {why}\nRun the same command again.")
    earlier = read_text(path)[:4000] if complaint else ""
    notes.update(run, assessing=key)
    facts = {"hand": listed, "complaint": complaint, "earlier": earlier}
    return _assignment(store, job, "assess", path.name, **facts)


def _assignment(store: Store, job: Job, stage: str, name: str, **facts: object) -> Assignment:
    path = Run(store.project, job.feature).scratch("notes", name)
    path.unlink(missing_ok=True)
    job.asks += 1
    output = store.project.show(path)
    prompt = render(f"board/{stage}", output=output, guidance=card_plans.guidance(store), **facts)
    return Assignment(stage, job.feature, output, prompt)


def _flash(store: Store, card: Card, job: Job) -> Assignment | Ended:
    name = f"{job.feature}.md"
    if not job.asks:
        one = card_plans.reading_of(store, card)
        return _assignment(store, job, "flash", name, card=_whole(store, one))
    document = read_text(Run(store.project, job.feature).scratch("notes", name))
    comments, asked = flashing.remarks(store.masker.mask(document))
    edit = partial(flashing.annotated, comments=comments, asked=asked)
    if card.file:
        deck.change(store.project, card.file, edit)
        board = store.read(fetch=False).board
    else:
        board = store.write(editing.rewrite, card.id, edit, "flashed", "").board
    result = views.summary(board, board.find(card.id)) | {"comments": comments, "questions": asked}
    return Ended(render("board/flashed", c=result), result=result)


def _promote(store: Store, card: Card, slash: bool) -> Promotion | Ended:
    project, feature = store.project, card.links.get("feature", "").rpartition(":")[2]
    if feature and not features.is_slug(feature):
        raise BadInput(f"{card.name} links to {feature!r}, which cannot name a feature. Unlink it.")
    if feature and (one := proofs.standing(project, feature)).documents:
        report = status.of_feature(one)
        text = f"{card.name} is the feature {status.status_text(report, slash=slash)}"
        return Ended(text, result=report)
    if (run := Run(project, card_plans.run_name(card))).unfinished or card.id in offers.in_turn(
        store
    ):
        name = run.feature if run.unfinished else TURN
        raise Conflict(f"{card.name} is being played. Finish that, or `flowplan abandon {name}`.")
    # In a request, `@path` would point the agent at a file.
    text = re.sub(r"(?<!\S)@", "\\@", _whole(store, card_plans.reading_of(store, card)))
    request = render("board/promoted", card=text[:90_000])
    if not feature:
        feature = features.slug_for(card.title)
        taken = {other.links.get("feature") for other in store.read(fetch=False).board.live()}
        if deck.card_id(project, feature) in taken or proofs.standing(project, feature).exists:
            feature += f"_{features.fingerprint(card.id)[:4]}"
        store.write(_link, card.id, deck.card_id(project, feature))
    return Promotion(feature, request)


def _link(board: Draft, key: str, feature: str) -> None:
    card = board.find(key)
    if (claim := card.holder(board.now)) and not card.is_claimed_by(board.actor):
        raise Conflict(f"{card.name} is claimed by {claim['actor']}. Ask them, or leave a comment.")
    if card.archived or is_finished(card):
        raise Conflict(f"{card.name} is over. `flowplan board reopen` or `restore` it first.")
    editing.link(board, key, {"feature": feature})


def _whole(store: Store, one: Reading) -> str:
    return render("board/whole", card=card_plans.shown(store, one), chores=one.chores)
