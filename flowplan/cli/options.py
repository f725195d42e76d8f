"""Options that commands share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Feature = Annotated[
    str | None,
    typer.Argument(
        metavar="FEATURE", help="A slug or a document's path. Default: the one in flight."
    ),
]
Seen = Annotated[
    str | None,
    typer.Option(metavar="DIGEST", help="Do not ask, if this is still what the workbench showed."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
