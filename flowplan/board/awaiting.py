"""Waiting for a verdict, by reading the board again and again."""

import time

from flowplan.board import decisions
from flowplan.board.card import Card
from flowplan.board.store import Store, View
from flowplan.project.errors import Paused

_SHARED_PACE, _LOCAL_PACE = 15, 1  # Seconds between reads.


def watch(store: Store, view: View, which: str, seconds: float) -> tuple[View, Card]:
    """Until that decision ends; without `which`, until any is proposed or ends."""
    deadline = time.monotonic() + (seconds or float("inf"))
    waiting = {card.id for card in decisions.pending(view.board)}
    named = decisions.find(view.board, which).id if which else ""
    while True:
        now = {card.id for card in decisions.pending(view.board)}
        if news := ({named} - now if named else waiting ^ now):
            return view, view.board.find(min(news))
        if (left := deadline - time.monotonic()) <= 0:
            raise Paused("There is no verdict yet. Run this again to wait longer.")
        time.sleep(min(left, _SHARED_PACE if view.shared else _LOCAL_PACE))
        view = store.read()
