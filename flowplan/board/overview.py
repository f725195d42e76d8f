"""The columns for a front that stays open: no network, and no work while nothing has changed."""

import math
import time
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from flowplan.board import deck, outsiders, views
from flowplan.board.card import COLUMNS, Card, Outside, rank
from flowplan.board.store import Store, View
from flowplan.ladder import glance
from flowplan.project.layout import Project

_Deck = tuple[list[Outside], list[str]]
_LARGE_DECK = 200  # Files. A smaller one is searched in a few milliseconds.


@dataclass
class Overview:
    """Shared between threads, so nothing in it may be changed."""

    view: View
    made_from: object
    good_until: float

    @cached_property
    def columns(self) -> dict[str, list[Card]]:
        """Best first, but the latest first in Done."""
        board = self.view.board
        found: dict[str, list[Card]] = {name: [] for name in COLUMNS}
        for card in sorted(views.once(list(board.cards.values())), key=rank):
            found[board.column(card)].append(card)
        found["done"].sort(key=lambda card: -(card.updated or card.created))
        return found

    @cached_property
    def live(self) -> dict[str, list[Card]]:
        return {n: [c for c in cards if not c.archived] for n, cards in self.columns.items()}

    @cached_property
    def _words(self) -> dict[str, str]:
        board = self.view.board
        return {
            card.id: " ".join(
                [card.name, card.title, card.area, card.milestone, card.assignee]
                + [held["actor"] for held in [card.holder(board.now)] if held]
            ).casefold()
            for card in board.cards.values()
        }

    def filtered(
        self, words: str = "", *, archived: bool = False, **filters: Any
    ) -> dict[str, list[Card]]:
        """`words` are looked for in what a card shows. The filters are those of `views.tests`."""
        found = self.live
        if archived:
            found = {n: [c for c in cards if c.archived] for n, cards in self.columns.items()}
        tests = views.tests(self.view.board, **filters)
        for word in words.casefold().split():
            found = {n: [c for c in cs if word in self._words[c.id]] for n, cs in found.items()}
        for passes in tests:
            found = {name: list(filter(passes, cards)) for name, cards in found.items()}
        return found


_kept: dict[Project, Overview] = {}
_decks: dict[Project, tuple[str, _Deck]] = {}


def look(store: Store, as_of: str = "") -> tuple[Overview, View]:
    """The view is the overview's, with the time of the latest sync.

    A caller who watches the files gives `as_of`, which changes soon after they do. A large deck
    is then not searched again until it has.
    """
    project, branch = store.project, store.link.branch
    files, problems = _deck(project, as_of)
    ladder = tuple(glance.everything(project)), glance.stamp(str(project.record_file))
    outside = files + _features(project, ladder), problems
    refs = branch.tip(), store.link.shared or branch.known()
    made_from = store.actor, refs, store.outbox.waiting(), outside, date.today()
    kept = _kept.get(project)
    if not kept or kept.made_from != made_from or kept.good_until <= time.time():
        view = store.read(fetch=False, outside=outside)
        held = (card.holder(view.board.now) for card in view.board.cards.values())
        lapse = min((claim["until"] for claim in held if claim), default=math.inf)
        kept = _kept[project] = Overview(view, made_from, lapse)
    return kept, replace(kept.view, shared=store.link.shared, synced=store.link.synced)


def _deck(project: Project, as_of: str) -> _Deck:
    was, found = _decks.get(project, ("", ([], [])))
    if not as_of or was != as_of or len(found[0]) < _LARGE_DECK:
        found = deck.cards(project)
        if as_of:
            _decks[project] = as_of, found
    return found


@lru_cache(1)
def _features(project: Project, _as_of: object) -> list[Outside]:
    return outsiders.features(project)
