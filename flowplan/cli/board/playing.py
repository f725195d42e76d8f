"""Playing cards."""

import typer

app = typer.Typer()
