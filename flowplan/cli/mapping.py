"""The code map."""

import typer

app = typer.Typer()
