"""The history of commands."""

import typer

app = typer.Typer()
