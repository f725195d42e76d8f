"""The columns for a front that stays open: no network, and no work while nothing has changed."""

import math
import os
import threading
import time
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from flowplan.board import deck, deck_changes, deck_states, outsiders, views
from flowplan.board.card import COLUMNS, Card, Outside, rank
from flowplan.board.store import Store, View
from flowplan.ladder import glance
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project

LARGE_DECK = 200  # Files. A smaller one is searched in a few milliseconds.


@dataclass
class Overview:
    """Shared between threads, so nothing in it may be changed."""

    view: View
    withheld: dict[str, str]  # Why a card's file may not be shown. Its title is then its id.
    made_from: object
    good_until: float
    _states: dict[tuple[str, bool], deck_states.State] = field(default_factory=dict)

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
    def tasks(self) -> list[Card]:
        """Best first."""
        return sorted(deck_states.cards(self.view.board), key=rank)

    @cached_property
    def named(self) -> list[views.Data]:
        """The live cards, with what a search by name needs."""
        return [
            {"id": c.id, "name": c.name, "title": c.title, "kind": c.kind, "status": column}
            for column, cards in self.live.items()
            for c in cards
        ]

    def summary(self, card: Card) -> views.Data:
        why = {"withheld": self.withheld[card.id]} if card.id in self.withheld else {}
        return views.summary(self.view.board, card) | why

    def state(self, store: Store, card: Card, *, played: bool) -> deck_states.State:
        """Kept only on a large board, since a file can change in ways that no column shows."""
        key, small = (card.id, played), len(self.tasks) < LARGE_DECK
        if small or key not in self._states:
            self._states[key] = deck_states.state(store, self.view.board, card, played=played)
        return self._states[key]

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


class _Deck(NamedTuple):
    as_of: int
    files: list[Outside]
    problems: list[str]
    links: list[Outside]


_kept: dict[Project, Overview] = {}
_decks: dict[Project, _Deck] = {}
_looking = threading.Lock()  # A second asker waits for the first one's answer.


def look(store: Store) -> tuple[Overview, View]:
    """The view is the overview's, with the time of the latest sync.

    A large deck is searched again only once a change has been counted in `deck_changes`.
    """
    project, branch = store.project, store.link.branch
    with _looking:
        found, features = _deck(project), glance.each(project, outsiders.of_feature)
        withheld = {one.id: why for one in found.links if (why := _why_hidden(project, one))}
        refs = branch.tip(), store.link.shared or branch.known()
        waiting = store.outbox.waiting()
        made_from = store.actor, refs, waiting, found, features, withheld, date.today()
        kept = _kept.get(project)
        if not kept or kept.made_from != made_from or kept.good_until <= time.time():
            outside = _untitled(found.files, withheld) + features, found.problems
            view = store.read(fetch=False, outside=outside)
            held = (card.holder(view.board.now) for card in view.board.cards.values())
            lapse = min((claim["until"] for claim in held if claim), default=math.inf)
            kept = _kept[project] = Overview(view, withheld, made_from, lapse)
    return kept, replace(kept.view, shared=store.link.shared, synced=store.link.synced)


def _deck(project: Project) -> _Deck:
    was, now = _decks.get(project), deck_changes.count(project)
    large = was and len(was.files) >= LARGE_DECK
    if was and large and was.as_of == now:
        return was
    if was and large and (files := _after_saves(project, was)):
        _decks[project] = was._replace(as_of=now, files=files)
    else:
        files, problems = deck.cards(project)
        links = [one for one in files if os.path.islink(f"{project.checkout}/{one.source}")]
        _decks[project] = _Deck(now, files, problems, links)
    return _decks[project]


def _after_saves(project: Project, was: _Deck) -> list[Outside] | None:
    """None unless the saved files are all that can differ: no link or notice rests on them."""
    sources = {one.source for one in was.files}
    saved = deck_changes.saved(project, was.as_of, project.checkout, sources)
    if not saved or was.links or any(one in said for one in saved for said in was.problems):
        return None
    return deck.with_saved(project, was.files, saved)


def _why_hidden(project: Project, one: Outside) -> str:
    try:
        deck.require_shown(project, one.source)
    except FlowError as error:
        return str(error)
    return ""


def _untitled(files: list[Outside], withheld: dict[str, str]) -> list[Outside]:
    """A title is its file's first heading, and a notice would quote an unknown `depends`."""
    ids = {one.id for one in files} if withheld else set()
    return [
        one._replace(title=one.id, depends=tuple(filter(ids.__contains__, one.depends)))
        if one.id in withheld
        else one
        for one in files
    ]
