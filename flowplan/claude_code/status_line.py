"""The line under Claude Code's prompt."""

import json
import sys
from pathlib import Path

from flowplan.activity.tree import Tree, headline
from flowplan.ladder.watching import observer
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project, find_project

_COLOURS = {"waiting": "1;33", "silent": "31", "slow": "35"}


def main() -> None:
    said = json.load(sys.stdin.buffer)
    try:
        project = find_project(Path(said["workspace"]["project_dir"]))
        print(line(project, asking=said["session_id"], coloured=True))
    except FlowError as error:
        print(f"flowplan: {str(error).splitlines()[0]}")


def line(project: Project, asking: str = "", coloured: bool = False) -> str:
    """Only counts, so there is nothing to mask. The conversation that is `asking` is left out."""
    found = observer(project, minutes=0).unmasked()
    others = (
        one for node in found.agents for one in (node.children if node.id == asking else [node])
    )
    parts = [
        f"\x1b[{_COLOURS[key]}m{text}\x1b[0m" if coloured and key in _COLOURS else text
        for text, key in headline(Tree(found.at, tuple(others)), (*_COLOURS, "running"))
    ]
    return f"agents: {' · '.join(parts) or 'none at work'}"
