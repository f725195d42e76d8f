"""The live agent tree, and the status line."""

import shutil
import sys
from enum import StrEnum
from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.layout import find_project

app = typer.Typer()


@app.command()
def watch(
    text: Annotated[bool, typer.Option("--text", help="Print the tree once.")] = False,
    minutes: Annotated[
        int, typer.Option(min=0, max=10_080, help="How long an agent that has ended stays.")
    ] = 15,
    as_json: Json = False,
) -> int:
    """Show this project's agents as a live tree."""
    from flowplan.ladder import watching

    project = find_project()
    if as_json:
        return show(True, watching.observer(project, minutes).look(float("inf")).as_json(), str)
    if text or not (sys.stdout.isatty() and sys.stdin and sys.stdin.isatty()):
        width = shutil.get_terminal_size((120, 0)).columns
        return show(False, None, lambda: watching.agents_text(project, width, minutes))
    from flowplan.cli.watch_app import watch_live

    watch_live(project.root.name, watching.observer(project, minutes))
    return 0


class Switch(StrEnum):
    on = "on"
    off = "off"


@app.command("status-line")
def status_line(
    switch: Annotated[Switch | None, typer.Argument(help="Default: print the line.")] = None,
    as_json: Json = False,
) -> int:
    """Show the agents in one line under Claude Code's prompt."""
    project = find_project()
    if not switch:
        from flowplan.claude_code.status_line import line

        said = line(project)
        return show(as_json, {"line": said}, lambda: said)
    from flowplan.claude_code.status_setting import turn_off, turn_on
    from flowplan.executor.ownership import refuse_agents

    refuse_agents(project, "change the set-up")
    (turn_on if switch == "on" else turn_off)(project)
    return show(as_json, {"on": switch == "on"}, lambda: f"flowplan's status line is {switch}.")
