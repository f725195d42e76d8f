"""Writing tests until coverage reaches a target."""

from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.session import climb

app = typer.Typer()

Words = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[TARGET%] [PATH...]",
        help="The line coverage to reach (80%), and the source to count (all).",
    ),
]


@app.command("write-tests")
def write_tests(
    words: Words = None,
    hint: Annotated[str, typer.Option(metavar="TEXT", help="Advice for the agent.")] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve the run.")] = False,
    as_json: Json = False,
) -> int:
    """Add tests until the coverage that flowplan measures reaches a target, or stops rising."""
    return climb(lambda ladder: ladder.write_tests(words or [], Path.cwd(), hint), as_json, yes)
