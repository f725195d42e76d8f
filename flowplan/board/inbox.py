"""All that waits for a person in this clone, most pressing first. Looking needs no network."""

from contextlib import suppress
from typing import NamedTuple

from flowplan.board import card_plans, claims, decisions, deck_states, overview, todo
from flowplan.board.card import FEATURE, Card, rank
from flowplan.board.draft import Draft
from flowplan.board.overview import Overview
from flowplan.board.store import Store
from flowplan.documents.features import fingerprint
from flowplan.ladder import answering, glance
from flowplan.project.errors import BadInput, Conflict
from flowplan.project.layout import Project

_SAYS = {"decision": "A decision to make", "human": "Items for you", "review": "Work to review"}
_ORDER = ("settings", "asks", "conflict", "failed", "approval", "stopped", *_SAYS)


class Item(NamedTuple):
    source: str  # settings, feature or card
    name: str  # A feature's slug, or a card's id.
    kind: str  # One of _ORDER.
    title: str
    says: str
    at: float = 0
    run: str = ""  # The run that would play the card.


_of_cards: dict[Project, tuple[Overview, list[Item]]] = {}


def items(project: Project) -> list[Item]:
    lines = [line for line in glance.everything(project) if line.needs_person]
    found = [Item("feature", g.feature, g.state, g.feature, g.says, g.at) for g in lines]
    with suppress(BadInput):  # The settings cannot be read, which every command will say.
        if answering.pulled_settings(project):
            found.append(Item("settings", "", "settings", "Settings", "These arrived through git"))
    # A played card repeats its run's question, and the run is where an answer counts.
    asking = {line.feature for line in lines if line.state == "asks"}
    found += [item for item in _cards(project) if item.run not in asking]
    return sorted(found, key=lambda item: _ORDER.index(item.kind))


def digest(card: Card) -> str:
    """Names what a person is shown of a card that waits for their verdict."""
    return fingerprint(repr((card.title, card.body, card.progress, card.links)))


def judge(board: Draft, which: str, seen: str, yes: bool, words: str) -> None:
    """Answer a decision or a review, unless the card has changed since it was shown."""
    if digest(card := board.find(which)) != seen:
        raise Conflict(answering.CHANGED)
    if card.kind == "decision":
        decisions.decide(board, card.id, yes, words)
    elif yes:
        claims.close(board, card.id, words.strip() or "Reviewed and accepted.")
    else:
        claims.reopen(board, card.id, words)


def _cards(project: Project) -> list[Item]:
    seen, _ = overview.look(store := Store(project))
    if project not in _of_cards or _of_cards[project][0] is not seen:
        cards = (card for name, cards in seen.live.items() if name != "done" for card in cards)
        wanting = [(card, kind) for card in cards if (kind := _wants(store, card))]
        found = [
            Item("card", c.id, kind, c.title, _SAYS[kind], c.updated, card_plans.run_name(c))
            for c, kind in sorted(wanting, key=lambda pair: rank(pair[0]))
        ]
        _of_cards[project] = seen, found
    return _of_cards[project][1]


def _wants(store: Store, card: Card) -> str | None:
    me = store.actor
    if card.kind == "decision":
        return None if card.verdict else "decision"
    if card.source == FEATURE or card.feature:  # The feature speaks for itself.
        return None
    if card.progress == "review":
        return "review" if not card.reviewer or me.is_named(card.reviewer) else None
    if card.assignee and not me.is_named(card.assignee):
        return None
    # While the agent has work left, a HUMAN item waits only if it holds the card up.
    if card.outside and card.outside.open_items and not card.blocked_for:
        return None  # Known without reading the file.
    if card.blocked_for or todo.HUMAN in card.body.upper() or card.outside:
        items = deck_states.items(store, card)
        if (todo.HUMAN, False) in items and (card.blocked_for or (todo.BOT, False) not in items):
            return "human"
    return None
