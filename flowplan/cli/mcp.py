"""The MCP server."""

import typer

app = typer.Typer()
