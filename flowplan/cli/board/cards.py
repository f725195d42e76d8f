"""Making and changing cards."""

import typer

app = typer.Typer()
