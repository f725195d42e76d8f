"""Tokens and spend."""

import typer

app = typer.Typer()
