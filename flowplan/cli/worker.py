"""A worker for other machines' runs."""

from typing import Annotated

import typer

from flowplan.cli.options import Json, Yes
from flowplan.cli.output import warn
from flowplan.cli.session import climb

app = typer.Typer()


@app.command()
def worker(
    slots: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="Phases at once.")] = 1,
    name: Annotated[str, typer.Option(metavar="TEXT", help="As `status` shows it.")] = "",
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Do phases from Temporal's queue in this clone, until Ctrl-C."""
    return climb(lambda ladder: ladder.serve_as_worker(name, slots, warn), as_json, yes)
