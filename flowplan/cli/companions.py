"""The companion commands."""

import typer

app = typer.Typer()
