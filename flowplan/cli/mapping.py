"""The code map."""

from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.layout import find_project

app = typer.Typer()

Scope = Annotated[str, typer.Argument(metavar="[PATH]", help="Only this folder or file.")]
Structure = Annotated[bool, typer.Option("--structure", help="Show modules and their imports.")]
Mermaid = Annotated[bool, typer.Option("--mermaid", help="Draw it.")]
All = Annotated[bool, typer.Option("--all", help="Every row, and tests and examples too.")]


@app.command("map")
def map_(
    path: Scope = "",
    structure: Structure = False,
    mermaid: Mermaid = False,
    everything: All = False,
    as_json: Json = False,
) -> int:
    """Show what the project does, or how it is built."""
    from flowplan.knowledge.map_report import report
    from flowplan.knowledge.map_text import map_text

    found = report(find_project(), path, structure=structure, everything=everything)
    if mermaid:
        from flowplan.knowledge.map_mermaid import map_mermaid

        drawing = map_mermaid(found)
        return show(as_json, found | {"mermaid": drawing}, lambda: drawing)
    return show(as_json, found, lambda: map_text(found, everything))
