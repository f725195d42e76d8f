"""Taking, finishing and passing on cards."""

import typer

app = typer.Typer()
