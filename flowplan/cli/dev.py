"""The app beside the code."""

import typer

app = typer.Typer()
