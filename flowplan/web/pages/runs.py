"""The history of commands, and each one's output."""

import re

from starlette.responses import PlainTextResponse, Response

from flowplan.project.errors import NotFound
from flowplan.shell import history
from flowplan.shell.history import History, Record
from flowplan.shell.recording import plain
from flowplan.web.routing import Section, Visit

section = Section()

ROWS = 50
MOST_LINES = 1000
MOST_CHARACTERS = 100_000
_REDRAWN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)  # A progress bar's earlier states.


@section.page("/runs")
def runs(visit: Visit) -> Response:
    filters = {name: text for name in history.FILTERS if (text := visit.query.get(name))}
    page = visit.page
    found = History(visit.project).find(page * ROWS + 1, **filters)[(page - 1) * ROWS :]
    return visit.show(
        "runs/all.html",
        records=found[:ROWS],
        page=page,
        has_more=len(found) > ROWS,
        filters=filters,
        choices={"status": history.STATUSES, "source": history.SOURCES},
    )


@section.page("/runs/{id}")
def run(visit: Visit) -> Response:
    record, output = _recorded(visit)
    end = "\n".join(output[-MOST_CHARACTERS:].split("\n")[-MOST_LINES:])
    shown = _REDRAWN.sub("", plain(end))
    return visit.show("runs/one.html", record=record, text=shown, cut=len(end) < len(output))


@section.page("/runs/{id}/output")
def whole_output(visit: Visit) -> Response:
    return PlainTextResponse(plain(_recorded(visit)[1]))


def _recorded(visit: Visit) -> tuple[Record, str]:
    if not re.fullmatch(r"\d{1,18}", number := visit.path["id"]):
        raise NotFound(f"{number[:40]!r} is not a run's id. The Runs page lists them.")
    kept = History(visit.project)
    return kept.get(int(number)), kept.output(int(number))
