"""The code map."""

from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project

app = typer.Typer()

Structure = Annotated[bool, typer.Option("--structure", help="Show modules and their imports.")]
Mermaid = Annotated[bool, typer.Option("--mermaid", help="Draw it.")]
All = Annotated[bool, typer.Option("--all", help="Every row, and tests and examples too.")]
# For any value but a plain flag's, typer loads pydantic, which takes as long as a refresh.
_ONLY_FLAGS = {"allow_extra_args": True}


@app.command("map", options_metavar="[OPTIONS] [PATH]", context_settings=_ONLY_FLAGS)
def map_(
    context: typer.Context,
    structure: Structure = False,
    mermaid: Mermaid = False,
    everything: All = False,
    as_json: Json = False,
) -> int:
    """Show what the project does, or how it is built. PATH narrows it to a folder or file."""
    from flowplan.knowledge.inventory import seen_from
    from flowplan.knowledge.map_report import report
    from flowplan.knowledge.map_text import map_text

    if len(context.args) > 1:
        raise BadInput("The map takes one path. Name a folder that holds them all.")
    project = seen_from(find_project(), Path.cwd())
    found = report(project, "".join(context.args), structure=structure, everything=everything)
    if mermaid:
        from flowplan.knowledge.map_mermaid import map_mermaid

        drawing = map_mermaid(found)
        return show(as_json, found | {"mermaid": drawing}, lambda: drawing)
    return show(as_json, found, lambda: map_text(found, everything))
