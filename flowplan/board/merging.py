"""The operation that brings a local board's cards onto a shared one."""

from dataclasses import replace
from typing import Any

from flowplan.board.card import Card, Event
from flowplan.board.draft import Draft
from flowplan.board.formats import stored_fields


def adopt(
    board: Draft, cards: list[dict[str, Any]], events: list[Event], settings: dict[str, Any]
) -> None:
    """Ids stay and numbers change. The shared board's limits stand, where it has them."""
    for card in sorted((Card(**fields) for fields in cards), key=lambda card: card.num):
        there = board.cards.get(card.id)
        if there and (there.num or there.updated):  # Else it is only a file or a feature here.
            board.keep(_joined(board, there, card))
        else:
            board.keep(replace(card, num=0, outside=there.outside if there else None))
    landed = set(filter(board.has_landed, {event["op"] for event in events}))
    board.events += [event for event in events if event["op"] not in landed]
    board.settings = settings | {"last": 0} | board.settings
    board.note("", "joined", text=f"with {len(cards)} of its own")


def _joined(board: Draft, shared: Card, local: Card) -> Card:
    """Whatever either has set, the later one winning. A claim on the shared board stands."""
    earlier, later = sorted((local, shared), key=lambda card: card.updated)
    fields = stored_fields(earlier) | stored_fields(later)
    fields |= {"num": shared.num, "claim": later.claim, "links": earlier.links | later.links}
    if held := shared.holder(board.now):
        fields |= {"claim": held, "state": shared.state}
        if local.claim and local.claim["op"] != held["op"]:
            board.warnings.append(f"{held['actor']} has {shared.name}, so your claim has ended.")
    return Card(**fields, body=later.body, outside=shared.outside)
