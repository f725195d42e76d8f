"""A turn: the hand that it takes, and having that assessed."""

from dataclasses import asdict, replace

from flowplan.board import assessing, card_plans, claims, offers, settling
from flowplan.board.assessing import Deal
from flowplan.board.card import Card, blockers, is_finished, needs, rank
from flowplan.board.card_plans import TURN, Facts
from flowplan.board.chores import Reading
from flowplan.board.draft import Draft
from flowplan.board.steps import Job, Offer
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.executor.run import Run
from flowplan.ladder import notes
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.authoring import SECOND_CHANCES
from flowplan.project.errors import FlowError, NotFound
from flowplan.project.files import read_text
from flowplan.project.templates import render

MOST_IN_A_HAND = 30


def next_step(store: Store, board: Draft, run: Run, job: Job) -> Assignment | Offer:
    if run.unfinished:
        facts = Facts.of(run.state)
        facts.serial |= job.serial
        return offers.offer(store, board, job, facts, _still_open(store, board, run, job))
    job.warnings = []
    if not (hand := _hand(store, board, job.warnings)):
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
    key, path = features.fingerprint(listed + str(numbers)), job.document(store, f"{TURN}.json")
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
    return job.assign(store, "assess", path.name, **facts)


def _hand(store: Store, board: Draft, warnings: list[str]) -> list[Reading]:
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
