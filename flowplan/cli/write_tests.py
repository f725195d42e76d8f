"""Writing tests until coverage reaches a target."""

import typer

app = typer.Typer()
