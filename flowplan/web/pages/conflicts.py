"""A conflict that waits for a person: both sides, a choice for each hunk, and carrying on."""

import shlex
from urllib.parse import quote

from starlette.responses import Response

from flowplan.executor import conflicts, ownership, resolving
from flowplan.executor.conflicts import NoTextConflict
from flowplan.executor.run import Run
from flowplan.ladder import proofs
from flowplan.project.errors import Conflict, NotFound
from flowplan.project.secrets import Masker
from flowplan.web import sides
from flowplan.web.launching import launch
from flowplan.web.routing import Done, Section, Visit

section = Section()


@section.page("/conflicts/{feature}")
def conflict(visit: Visit) -> Response:
    run, masker = _run(visit), Masker(visit.project)
    waiting = conflicts.waiting(run)
    asked = [one for one in waiting if (one.phase or "") == visit.query.get("phase")]
    known = {"run": run, "waiting": waiting, "current": next(iter(asked + waiting), None)}
    if not waiting:
        driven = ownership.is_driven(run)
        return visit.show("conflicts/settled.html", **known, driven=driven)
    try:
        case = conflicts.case_of(run, (asked + waiting)[0].phase)
    except NoTextConflict as stop:
        return visit.show("conflicts/stopped.html", **known, reason=masker.mask(str(stop)))
    names = sides.names(case)
    files = sides.shown(visit.project, case, names, masker)
    return visit.show("conflicts/open.html", **known, case=case, names=names, files=files)


@section.action("/conflicts/{feature}")
def resolve(visit: Visit) -> Done:
    run, phase = _run(visit), visit.field("phase") or None
    masker = Masker(visit.project)
    resolving.resolve(
        run,
        phase,
        set(map(str, visit.form.getlist("shown"))),
        lambda clash: sides.choice(clash, visit.field, masker),
    )
    here = f"/conflicts/{quote(run.feature, safe='')}"
    if conflicts.waiting(run):  # Carrying on now would hand the others back to their agents.
        return Done("Settled. Another conflict waits.", here)
    _carry_on(run)
    return Done("Settled. The checks run again on the result.", here)


@section.action("/conflicts/{feature}/continue")
def carry_on(visit: Visit) -> Done:
    _carry_on(_run(visit))
    return Done("The run carries on.")


def _run(visit: Visit) -> Run:
    run = proofs.named(visit.project, visit.path["feature"]).run
    if not run.history:
        raise NotFound(f"{run.feature} has had no run in this clone, so it has no conflict.")
    return run


def _carry_on(run: Run) -> None:
    if not run.unfinished:
        raise Conflict(f"The run of {run.feature} has ended, so there is nothing to continue.")
    if not ownership.is_driven(run):  # A driver that is still at work takes the phase up itself.
        words = shlex.split(run.again_as_started)
        launch(run.project, words, label=f"Continue {run.feature}", feature=run.feature)
