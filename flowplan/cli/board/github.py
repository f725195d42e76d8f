"""Cards and GitHub."""

import typer

app = typer.Typer()
