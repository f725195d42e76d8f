"""Each worktree and kept branch, with its diff."""

from functools import lru_cache
from urllib.parse import urlencode

from starlette.responses import Response

from flowplan.executor import conflicts, workspaces
from flowplan.executor.workspaces import Workspace
from flowplan.project.errors import NotFound
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.web import diffs
from flowplan.web.routing import Section, Visit

section = Section()
PAGE = 25


@section.page("/workspaces")
def everything(visit: Visit) -> Response:
    project = visit.project
    runs = workspaces.runs_with_work(project)
    found, page, has_more = visit.paged(workspaces.of(project, runs), PAGE)
    return visit.show(
        "workspaces/all.html",
        conflicts=[
            (run.feature, one.phase, mask(one.summary, project))
            for run, history in runs
            if not history[-1].ending
            for one in conflicts.waiting(run)
        ],
        rows=[(one, _query(one), totals(one)) for one in found],
        page=page,
        has_more=has_more,
        place=_place,
    )


@section.page("/workspaces/{feature}")
def one_workspace(visit: Visit) -> Response:
    project, feature = visit.project, visit.path["feature"]
    runs = workspaces.runs_with_work(project, lambda name: name == feature)
    asked = {urlencode({key: value}) for key, value in visit.query.items()}
    one = next((one for one in workspaces.of(project, runs) if _query(one) in asked), None)
    if not one:
        raise NotFound("This workspace has gone: its work was merged, or it was removed.")
    diff = diffs.between(project, one.base, one.work(), only=visit.query.get("file"))
    return visit.show("workspaces/one.html", one=one, d=diff, query=_query(one), place=_place(one))


def _place(one: Workspace) -> str:
    return one.name.removeprefix(f"{one.run.project.root}/")


def _query(one: Workspace) -> str:
    return urlencode([("phase", one.phase) if one.phase else (one.kind, _place(one))])


def totals(one: Workspace) -> tuple[int, int, int] | None:
    """Files, lines added and lines removed."""
    return _totals(one.run.project, one.base, one.work())


@lru_cache(maxsize=256)
def _totals(project: Project, base: str, work: str) -> tuple[int, int, int] | None:
    try:
        diff = diffs.between(project, base, work, lines=False)
    except NotFound:
        return None
    return diff.count, diff.added, diff.removed
