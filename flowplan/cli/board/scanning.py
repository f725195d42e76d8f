"""Finding work for the board."""

import typer

app = typer.Typer()
