"""The board's columns, and one card in a drawer."""

from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from flowplan.board import card_plans, chores, editing, overview, view_text, views
from flowplan.board.card import COLUMNS, PRIORITIES, Card
from flowplan.board.overview import Overview
from flowplan.board.pieces import pieces
from flowplan.board.store import Store
from flowplan.ladder import glance
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import FlowError
from flowplan.web.routing import Section, Visit

section = Section()

WINDOW = 15  # Cards of a column, until more are asked for.
MOST_CARDS = 300
EVENTS = 30
_SCOPES = ("mine", "overdue", "archived")


@section.page("/board")
def columns(visit: Visit) -> Response:
    query, store = visit.query, Store(visit.project)
    seen, view = overview.look(store)
    board = view.board
    filters: dict[str, Any] = {name: query.get("only") == name for name in _SCOPES}
    filters |= {name: query.get(name, "") for name in ("priority", "area", "milestone", "assignee")}
    found = seen.filtered(query.get("q", ""), **filters)

    def link(**changes: object) -> str:
        given = {**query, "token": "", "edit": "", "events": "", **changes}
        return f"/board?{urlencode({name: to for name, to in given.items() if to})}".rstrip("?")

    def column(name: str) -> dict[str, Any]:
        # Past the most that a page holds, the window slides.
        end = min(visit.number(name, WINDOW), len(found[name]))
        start = max(0, end - MOST_CARDS)
        cards = [_summary(seen, card) for card in found[name][start:end]]
        return {"name": name, "cards": cards, "start": start, "end": end, "count": len(found[name])}

    which = query.get("card")
    return visit.show(
        "board/columns.html",
        view=view,
        notices=view_text.notices(view),
        columns=list(map(column, COLUMNS)),
        is_empty=not board.cards,
        is_filtered=bool(query.get("q")) or any(filters.values()),
        limit=board.settings.get("wip", 0),
        drawer=_drawer(visit, store, seen, board.find(which)) if which else None,
        link=link,
        priorities=PRIORITIES,
        scopes=_SCOPES,
        version=editing.version,
    )


def _drawer(visit: Visit, store: Store, seen: Overview, card: Card) -> dict[str, Any]:
    board = seen.view.board
    text, work, problem, mask = "", [], "", store.masker.mask
    summary, run = _summary(seen, card), card_plans.run_name(card)
    try:
        text = "" if "withheld" in summary else views.text_of(store, card)
        work = chores.read(card, text).chores
    except FlowError as error:
        problem = mask(str(error))
    events = views.events(store, board, card.id, limit=(most := visit.number("events", EVENTS)) + 1)
    return summary | {
        "card": card,
        "pieces": pieces(text, card.title),
        "mask": mask,
        "problem": summary.get("withheld", problem),
        "playable": bool(work),
        "checks": [mask(chore.verify) for chore in work if chore.verify],
        "version": editing.version(text),
        "run": run,
        "playing": glance.at(Standing(store.project, run, [], [])),
        "is_mine": card.is_claimed_by(board.actor),
        "is_author": board.actor.is_named(card.author),
        "parent": (parent := board.cards.get(card.parent)) and _summary(seen, parent),
        "events": events[max(0, len(events) - most) :],
        "more_events": most + EVENTS if len(events) > most else 0,
    }


def _summary(seen: Overview, card: Card) -> dict[str, Any]:
    return seen.summary(card) | {"overdue": views.is_overdue(seen.view.board, card)}
