"""Search and the map. They write only caches, and wait on no network."""

from typing import Annotated, Literal

from pydantic import Field

from flowplan.board import view_text, views
from flowplan.board.store import Store
from flowplan.knowledge import inventory, search, search_text
from flowplan.knowledge.map_report import report
from flowplan.knowledge.map_text import map_text
from flowplan.knowledge.related import related
from flowplan.mcp.calls import Call
from flowplan.mcp.tools import READS, Group
from flowplan.project.layout import Project

tools = Group()


@tools.add(READS)
def search_project(
    call: Call,
    query: str,
    by: Literal["", "name", "text", "related"] = "",
    limit: Annotated[int, Field(gt=0, le=30)] = 10,
    dir: str = "",
) -> str:
    """Find files, symbols, features, cards and text. `related` ranks files for a request."""
    if by == "related":
        return search_text.related_files(related(_seen(call, dir), query, limit))
    cards = views.listing(Store(call.project(dir)).read(fetch=False).board)["cards"]
    found = search.search(_seen(call, dir), query, cards, by=by, limit=limit)
    return search_text.results(found, view_text.untrusted)


@tools.add(READS)
def get_map(call: Call, path: str = "", structure: bool = False, dir: str = "") -> str:
    """What the project or a folder does, or its modules; a file's definitions and importers."""
    project = _seen(call, dir)
    return map_text(report(project, path and str(project.root / path), structure=structure))


def _seen(call: Call, dir: str) -> Project:
    return inventory.seen_from(call.project(dir), call.folder(dir))
