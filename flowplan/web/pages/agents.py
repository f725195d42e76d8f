"""The tree of agents, and what they have cost."""

import threading
from functools import cache

from starlette.responses import Response

from flowplan.activity import cost, cost_text, rows, tree
from flowplan.ladder import watching
from flowplan.project.layout import Project
from flowplan.web.routing import Section, Visit

section = Section()

ROWS = 60
_observer = cache(watching.observer)  # It reads only what transcripts have gained since last time.
_looking = threading.Lock()


@section.page("/agents")
def agents(visit: Visit) -> Response:
    if "by" in visit.query:
        return _spend(visit)
    found = look(visit.project, watching.PATIENCE)
    return visit.show(
        "agents/tree.html",
        tree=found,
        headline=tree.headline(found),
        pressing=rows.pressing(found),
        doing=rows.doing,
        place=rows.place,
        duration=rows.duration,
        short=rows.short,
        minutes=watching.MINUTES,
    )


def look(project: Project, patience: float) -> tree.Tree:
    with _looking:
        return _observer(project).look(patience)


def _spend(visit: Visit) -> Response:
    asked = {name: visit.query.get(name, "") for name in ("by", "since", "feature")}
    report = cost.report(
        lambda: visit.project, by=[asked["by"]], since=asked["since"], feature=asked["feature"]
    )
    found = report["rows"][:: -1 if report["by"][0] in ("day", "month") else 1]
    shown, page, has_more = visit.paged(found, ROWS)
    return visit.show(
        "agents/spend.html",
        asked=asked,
        report=report,
        rows=shown,
        dearest=max((row["usd"] or 0 for row in found), default=0),
        page=page,
        has_more=has_more,
        words=cost_text,
    )
