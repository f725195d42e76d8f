"""The history of commands, as `flowplan logs` gives it."""

from typing import Annotated, cast

from pydantic import Field

from flowplan.project.errors import Exit
from flowplan.project.layout import Project
from flowplan.shell.history import SOURCES, History
from flowplan.web.api import shapes
from flowplan.web.api.operations import Limit, Name, Offset, Resource, page

api = Resource()

Source = Annotated[str, Field(json_schema_extra={"enum": [*SOURCES]})]


@api.get("/runs")
def list_runs(
    project: Project,
    status: shapes.RunStatus | None = None,
    source: Source | None = None,
    feature: Name | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> shapes.Runs:
    """The commands that flowplan has run, newest first."""
    found = History(project).find(offset + limit + 1, status=status, source=source, feature=feature)
    records, following = page(found, offset, limit)
    return {"runs": [record.facts() for record in records], "next": following}


@api.get("/runs/{id}", Exit.NOT_FOUND)
def get_run(project: Project, id: Annotated[int, Field(ge=1)]) -> shapes.RunWithOutput:
    """One run, with all its output so far."""
    history = History(project)
    # In this order, so that the output of a run that has ended is whole.
    return cast(shapes.RunWithOutput, history.get(id).facts() | {"output": history.output(id)})
