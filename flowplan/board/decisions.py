"""Operations on decisions: cards that someone other than their author approves or rejects."""

from dataclasses import replace

from flowplan.board import editing
from flowplan.board.card import Card, handle
from flowplan.board.draft import Draft
from flowplan.project.errors import BadInput, Conflict, Refused


def propose(board: Draft, title: str, *, body: str = "", parent: str = "") -> None:
    """The parent card is blocked until there is a verdict."""
    waiting = board.find(parent) if parent else None
    card = editing.new_card(board, {"title": title, "body": body})
    card = replace(card, kind="decision", state="review", parent=waiting.id if waiting else "")
    card = board.put(card, "proposed", text=card.title)
    if waiting:
        editing.block(board, waiting.id, [card.id])


def decide(board: Draft, which: str, approved: bool, reason: str = "") -> None:
    card = find(board, which)
    if card.archived:
        raise Conflict(f"{card.name} is archived. `flowplan board restore` it first.")
    if card.verdict:
        raise Conflict(f"{card.name} was {card.verdict} already. Propose a new decision.")
    if approved and board.actor.is_named(card.author):
        raise Refused(f"You proposed {card.name}, so someone else must approve it.")
    reason = editing.bounded(reason) if approved else editing.required(reason, "The reason")
    card = replace(card, state="done", verdict="approved" if approved else "rejected")
    board.put(replace(card, summary=reason), card.verdict, text=reason, to=[handle(card.author)])


def find(board: Draft, which: str) -> Card:
    if (card := board.find(which)).kind != "decision":
        raise BadInput(f"{card.name} is not a decision. `flowplan board decisions` lists them.")
    return card


def pending(board: Draft) -> list[Card]:
    return [card for card in board.live() if card.kind == "decision" and not card.verdict]
