"""Work that a page would need, done before it asks. What fails here, that page will report."""

from contextlib import suppress

from flowplan.board import inbox
from flowplan.executor import workspaces
from flowplan.project.layout import Project
from flowplan.web import rendering
from flowplan.web.pages.workspaces import PAGE, totals


def everything(project: Project) -> None:
    board(project)
    rendering.compile_all()
    with suppress(Exception):
        for one in workspaces.of(project, workspaces.runs_with_work(project))[:PAGE]:
            totals(one)
    board(project)  # The watcher may have begun since, and it vouches for no earlier reading.


def board(project: Project) -> None:
    """The Inbox rests on every feature's line and on the board's columns."""
    with suppress(Exception):
        inbox.items(project)
