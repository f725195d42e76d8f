"""The MCP server, and the JSON Schemas."""

import contextlib
import json
import os
import sys
import sysconfig
from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import warn
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project

app = typer.Typer()


@app.command()
def mcp(
    as_json: Annotated[bool, typer.Option("--json", help="Implied: MCP is JSON.")] = False,
) -> None:
    """Serve recipes, commands and status to an assistant, over MCP on stdio."""
    from flowplan.executor.ownership import AGENT_OF_USER, agent_env
    from flowplan.project.settings import load_settings

    if sys.stdin.isatty():
        warn("Waiting for an MCP client. `flowplan init --mcp` sets one up; Ctrl-C stops this.")
    path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    env = {**os.environ, "PATH": path, AGENT_OF_USER: str(Path.home())}
    with contextlib.suppress(BadInput):
        env |= agent_env(project := find_project(), None)  # Even if its settings are broken.
        env |= agent_env(project, load_settings(project).temporal_address)
    # Others see only the environment that a process started with. Once the server itself is marked
    # as an agent, a command cannot shed the mark by clearing its own.
    os.execve(sys.executable, [sys.executable, "-P", "-m", "flowplan.mcp"], env)


@app.command()
def schema(
    name: Annotated[str, typer.Argument(metavar="NAME", help="flowfile, workspace or settings.")],
    as_json: Json = False,
) -> None:
    """Print the JSON Schema of a .flow file, flow.yaml or flow/.flowconfig."""
    from flowplan.mcp.schemas import schema_of

    print(json.dumps(schema_of(name), indent=2))
