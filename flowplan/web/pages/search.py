"""Search, as a page and as the results that the palette shows."""

import re
from functools import partial
from urllib.parse import quote

from markupsafe import Markup
from starlette.responses import Response

from flowplan.board import deck_changes, overview
from flowplan.board.store import Store
from flowplan.git.shown import Shown
from flowplan.knowledge import words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import DECK, File, examined, inventory
from flowplan.knowledge.search import Data, search
from flowplan.project.layout import Project
from flowplan.web import linking
from flowplan.web.routing import Section, Visit

section = Section()

_decks: dict[Project, tuple[int, dict[str, File]]] = {}  # With the count of changes by then.


@section.page("/search")
def page(visit: Visit) -> Response:
    return visit.show("search/page.html", **_results(visit, 30))


@section.page("/search/palette")
def palette(visit: Visit) -> Response:
    return visit.show("search/options.html", **_results(visit, 6))


def _results(visit: Visit, limit: int) -> Data:
    project, query, found = visit.project, visit.query.get("q", "").strip(), None
    if query:
        cards = overview.look(Store(project))[0].named
        found = search(project, query, cards, limit=limit, code=_code(project, len(cards)))
        paths = [hit["path"] for hit in found["names"] + found["text"]]
        seen = {"", *Shown(project, documents=True).only(paths, past=True)}  # A card has no path.
        found |= {key: [h for h in found[key] if h["path"] in seen] for key in ("names", "text")}
    return {"query": query, "found": found, "marked": partial(_marked, query), "address": _address}


def prepare(project: Project) -> None:
    """What the first search of a large board would spend most of its time on."""
    if len(overview.look(Store(project))[0].named) >= overview.LARGE_DECK:
        _deck_files(project)


def _code(project: Project, cards: int) -> CodeMap:
    """A large deck's files are looked at again only when it has changed."""
    if cards < overview.LARGE_DECK:
        return CodeMap(project)
    files = inventory(project, deck=False) | _deck_files(project)
    return CodeMap(project, {path: files[path] for path in sorted(files)})


def _deck_files(project: Project) -> dict[str, File]:
    now, (then, files) = deck_changes.count(project), _decks.get(project, (-1, {}))
    if then == now:
        return files
    saved = deck_changes.saved(project, then, project.root, files)
    if saved and (fresh := examined(project, saved)).keys() == saved:
        files = files | fresh
    elif (project.root / DECK).is_dir():
        files = {path: file for path, file in inventory(project).items() if path.startswith(DECK)}
    else:
        files = {}
    _decks[project] = now, files
    return files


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
