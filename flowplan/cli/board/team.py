"""Decisions, identity and the board's set-up."""

import typer

app = typer.Typer()
