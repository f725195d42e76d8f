"""Recipes and one-off commands."""

import typer

app = typer.Typer()
