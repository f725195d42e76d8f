"""Search."""

from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project

app = typer.Typer()


# So that `flowplan search --dry-run` looks for that option's name.
@app.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Words, part of a name, or a "phrase".')
    ],
    name: Annotated[
        bool, typer.Option("--name", help="Only names: files, symbols, features and cards.")
    ] = False,
    text: Annotated[bool, typer.Option("--text", help="Only what code and documents say.")] = False,
    related: Annotated[
        bool, typer.Option("--related", help="The source files that a request is likely about.")
    ] = False,
    under: Annotated[
        str, typer.Option("--in", metavar="PATH", help="Only in this folder or file.")
    ] = "",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many of each to show.")] = 10,
    as_json: Json = False,
) -> int:
    """Find files, symbols, features and cards by name, and text by what it says."""
    from flowplan.board import views
    from flowplan.board.store import Store
    from flowplan.cli.board.shared import for_reader
    from flowplan.knowledge import inventory, search, search_text
    from flowplan.knowledge.related import related as rank

    project, here, typed = find_project(), Path.cwd().resolve(), " ".join(query)
    seen = inventory.seen_from(project, here)
    if related:
        if name or text or under:
            raise BadInput("--related ranks the whole project. Leave out --name, --text and --in.")
        files = rank(seen, typed, limit)
        rows = [
            one._asdict() | {"definitions": [defined._asdict() for defined in one.definitions]}
            for one in files
        ]
        return show(as_json, {"related": rows}, lambda: search_text.related_files(files))
    by = "" if name == text else "name" if name else "text"
    cards = [] if by == "text" else views.listing(Store(project).read(fetch=False).board)["cards"]
    found = search.search(seen, typed, cards, by=by, under=under and str(here / under), limit=limit)
    return show(as_json, found, lambda: search_text.results(found, for_reader))
