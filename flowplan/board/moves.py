"""Moving a card to a column, as the operations that would put it there."""

from flowplan.board import claims, editing
from flowplan.board.card import COLUMNS, FEATURE, Card, blockers
from flowplan.board.draft import Draft
from flowplan.project.errors import BadInput, Conflict, Refused


def move(board: Draft, which: str, to: str, *, text: str = "", seen: str = "") -> None:
    """`text` is the summary or the reason, and `seen` the column that the mover saw it in."""
    if to not in COLUMNS:
        raise BadInput(f"There is no column {to!r}. Use {', '.join(COLUMNS)}.")
    card = claims.task_of(board, which)
    if (start := board.column(card)) == to:
        return
    if seen and seen != start:
        raise Conflict(f"{card.name} has moved to {start.title()} meanwhile. Look at it again.")
    if FEATURE in card.links:
        raise Refused(f"{card.name} follows the feature {card.feature}. `reopen` parts them.")
    # What it waits for is never forgotten in passing: that takes an `unblock`.
    if start == "blocked" and to in ("todo", "doing") and not blockers(card, board.cards):
        editing.unblock(board, card.id)
    _take_there(board, board.cards[card.id], to, text)
    if board.column(card := board.cards[card.id]) != to:
        raise Conflict(f"{card.name} cannot go to {to.title()}: {_hindrance(board, card)}")


def _take_there(board: Draft, card: Card, to: str, text: str) -> None:
    if to == "blocked":
        editing.block(board, card.id, reason=editing.required(text, "The reason"))
    elif to == "doing":
        if not (board.column(card) == to and card.is_claimed_by(board.actor)):  # Just unblocked.
            claims.claim(board, card.id, resume=True)
    elif to == "todo":
        if card.progress != "open" or board.column(card) == "done":
            claims.reopen(board, card.id, text)
        elif card.holder(board.now):
            claims.unclaim(board, card.id)
    else:
        if card.progress != "review" and not card.is_claimed_by(board.actor):
            claims.claim(board, card.id)
        if to == "review":
            claims.review(board, card.id, text=text)
        else:
            claims.close(board, card.id, text)


def _hindrance(board: Draft, card: Card) -> str:
    if card.progress != "open":
        return f"it is in {board.column(card).title()}. Move it to Todo first."
    if waits := blockers(card, board.cards):
        stated = card.outside and card.outside.depends
        cure = f"edit `depends` in {card.file}" if stated else "`unblock` it"
        return f"it waits for {', '.join(one.name for one in waits)}. Finish that, or {cure}."
    if card.blocked_for:
        return "it is blocked. `unblock` it first."
    if board.column(card) == "done":
        return f"{card.file} is all ticked. Add an item, or untick one."
    return f"{card.file} waits for a person. Answer or tick its HUMAN items."
