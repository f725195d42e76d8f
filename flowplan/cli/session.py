"""Runs a command's work on the ladder, and reports what came of it."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from flowplan.cli.output import warn
from flowplan.project.errors import FlowError
from flowplan.project.layout import find_project

if TYPE_CHECKING:
    from flowplan.board.terminal import Table


def climb(work: "Callable[[Table], object]", as_json: bool, yes: bool = False) -> int:
    from flowplan.board.terminal import Table
    from flowplan.cli.screen import Terminal
    from flowplan.project.settings import load_settings

    ladder = Table(find_project(), Terminal(as_json), yes=yes)
    for warning in load_settings(ladder.project).warnings:
        warn(warning)
    try:
        work(ladder)
    except FlowError as error:
        error.facts = ladder.result | error.facts
        raise
    if as_json:
        print(json.dumps(ladder.result | {"code": ladder.code}, indent=2))
    return ladder.code
