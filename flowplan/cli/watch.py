"""The live agent tree."""

import typer

app = typer.Typer()
