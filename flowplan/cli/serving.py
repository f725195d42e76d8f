"""The workbench."""

import contextlib
import sys
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.layout import find_project

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 7331,
    as_json: Json = False,
) -> None:
    """Serve the workbench and the HTTP API, to this machine only."""
    project = find_project()
    from flowplan.web import server

    def announce(link: str) -> None:
        note = "Whoever has the link can run commands as you. Ctrl-C stops it, and what it started."
        show(as_json, {"url": link}, lambda: f"The workbench is at {link}\n{note}")
        sys.stdout.flush()

    with contextlib.suppress(KeyboardInterrupt):
        server.serve(project, port, announce)
