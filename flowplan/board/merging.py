"""The operation that brings a local board's cards onto a shared one."""

from dataclasses import replace
from typing import Any

from flowplan.board.card import Card, Event
from flowplan.board.draft import Draft


def adopt(board: Draft, cards: list[dict[str, Any]], events: list[Event]) -> None:
    """Ids stay and numbers change. Where both boards have a card, the shared one's fields stand."""
    for card in sorted((Card(**fields) for fields in cards), key=lambda card: card.num):
        if not (card.id in board.cards and board.cards[card.id].num):
            outside = board.cards[card.id].outside if card.id in board.cards else None
            board.keep(replace(card, num=0, outside=outside))
    board.events += [event for event in events if not board.has_landed(event["op"])]
    board.note("", "joined", text=f"with {len(cards)} of its own")
