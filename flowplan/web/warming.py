"""Work that a page would need, done before it asks. What fails here, that page will report."""

from contextlib import suppress
from functools import partial

from flowplan.board import inbox
from flowplan.documents.brain import Brain
from flowplan.executor import workspaces
from flowplan.project.layout import Project
from flowplan.web import rendering, traffic
from flowplan.web.pages import agents, search
from flowplan.web.pages.map import prepare as prepare_map
from flowplan.web.pages.workspaces import PAGE, totals


def everything(project: Project) -> None:
    """In steps between requests, since one that shares the interpreter is many times slower."""
    board(project)
    for template in rendering.templates():
        traffic.give_way()
        rendering.compiled(template)
    traffic.give_way()
    board(project)  # The watcher may have begun since, and it vouches for no earlier reading.
    for step in (prepare_map, Brain, partial(agents.look, patience=0), search.prepare):
        traffic.give_way()
        with suppress(Exception):
            step(project)
    with suppress(Exception):
        runs = workspaces.runs_with_work(project, _in_turn)
        for one in workspaces.of(project, runs)[:PAGE]:
            traffic.give_way()
            totals(one)


def board(project: Project) -> None:
    """The Inbox rests on every feature's line and on the board's columns."""
    with suppress(Exception):
        inbox.items(project)


def _in_turn(_feature: str) -> bool:
    traffic.give_way()
    return True
