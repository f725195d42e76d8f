"""Search, as a page and as the results that the palette shows."""

import re
from functools import partial
from urllib.parse import quote

from markupsafe import Markup
from starlette.responses import Response

from flowplan.board import overview
from flowplan.board.card import Card
from flowplan.board.store import Store
from flowplan.git.shown import Shown
from flowplan.knowledge import words
from flowplan.knowledge.search import Data, search
from flowplan.project.errors import Refused
from flowplan.project.layout import Project
from flowplan.web import linking
from flowplan.web.deck_files import require_shown
from flowplan.web.routing import Section, Visit

section = Section()


@section.page("/search")
def page(visit: Visit) -> Response:
    return visit.show("search/page.html", **_results(visit, 30))


@section.page("/search/palette")
def palette(visit: Visit) -> Response:
    return visit.show("search/options.html", **_results(visit, 6))


def _results(visit: Visit, limit: int) -> Data:
    project, query, found = visit.project, visit.query.get("q", "").strip(), None
    if query:
        board = overview.look(Store(project), visit.request.app.state.live.feed.position)[0]
        cards = [
            {"id": c.id, "name": c.name, "title": c.title, "kind": c.kind, "status": column}
            for column, held in board.live.items()
            for c in held
        ]
        found = search(project, query, cards, limit=limit)
        paths = [hit["path"] for hit in found["names"] + found["text"]]
        seen = {"", *Shown(project, documents=True).only(paths, past=True)}  # A card has no path.
        found |= {key: [h for h in found[key] if h["path"] in seen] for key in ("names", "text")}
        found["names"] = [
            hit
            for hit in found["names"]
            if hit["kind"] != "card" or _may_show(project, board.view.board.cards[hit["id"]])
        ]
    return {"query": query, "found": found, "marked": partial(_marked, query), "address": _address}


def _may_show(project: Project, card: Card) -> bool:
    try:
        if card.file:
            require_shown(project, card.file)
    except Refused:
        return False
    return True


def _address(hit: Data, line: int | None = None) -> str:
    if hit.get("kind") == "card":
        return f"/board?card={quote(hit['id'])}"
    if hit.get("kind") == "feature":
        return f"/features/{quote(hit['name'])}"
    return linking.address(hit["path"], line or hit.get("line"))


def _marked(query: str, text: str) -> Markup:
    """With the query's words marked, however the text joins them."""
    sought = sorted({*words.split(query[:200])}, key=len, reverse=True)
    pieces = re.split(f"({'|'.join(map(re.escape, sought)) or '(?!)'})", text, flags=re.I)
    mark = Markup("<mark>{}</mark>").format
    return Markup().join(mark(one) if at % 2 else one for at, one in enumerate(pieces))
