"""Making a feature of a card."""

import re

from flowplan.board import card_plans, deck, editing, offers
from flowplan.board.card import Card, is_finished
from flowplan.board.card_plans import TURN
from flowplan.board.draft import Draft
from flowplan.board.steps import Ended, Promotion
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.executor.run import Run
from flowplan.ladder import proofs, status
from flowplan.project.errors import BadInput, Conflict
from flowplan.project.templates import render


def promote(store: Store, card: Card, slash: bool) -> Promotion | Ended:
    project, feature = store.project, card.feature
    if feature and not features.is_slug(feature):
        raise BadInput(f"{card.name} links to {feature!r}, which cannot name a feature. Unlink it.")
    if feature and (one := proofs.standing(project, feature)).documents:
        report = status.of_feature(one)
        text = f"{card.name} is the feature {status.status_text(report, slash=slash)}"
        return Ended(text, result=report)
    run = Run(project, card_plans.run_name(card))
    if run.unfinished or card.id in offers.in_turn(store):
        name = run.feature if run.unfinished else TURN
        raise Conflict(f"{card.name} is being played. Finish that, or `flowplan abandon {name}`.")
    # In a request, `@path` would point the agent at a file.
    text = re.sub(r"(?<!\S)@", "\\@", card_plans.whole(store, card))
    request = render("board/promoted", card=text[:90_000])
    if not feature:
        feature = features.slug_for(card.title)
        taken = {other.links.get("feature") for other in store.read(fetch=False).board.live()}
        if deck.card_id(project, feature) in taken or proofs.standing(project, feature).exists:
            feature += f"_{features.fingerprint(card.id)[:4]}"
        store.write(_link, card.id, deck.card_id(project, feature))
    return Promotion(feature, request, card.name)


def _link(board: Draft, key: str, feature: str) -> None:
    card = board.find(key)
    if (claim := card.holder(board.now)) and not card.is_claimed_by(board.actor):
        raise Conflict(f"{card.name} is claimed by {claim['actor']}. Ask them, or leave a comment.")
    if card.archived or is_finished(card):
        state, verb = ("archived", "restore") if card.archived else ("done", "reopen")
        raise Conflict(f"{card.name} is {state}. `flowplan board {verb}` it first.")
    editing.link(board, key, {"feature": feature})
