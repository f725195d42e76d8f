"""Search."""

import typer

app = typer.Typer()
