"""The list of features, one feature's pages, and what can be done from them."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from flowplan.activity import cost
from flowplan.documents.features import fingerprint
from flowplan.executor import ownership
from flowplan.ladder import (
    answering,
    asks,
    executing,
    glance,
    progress,
    publishing,
    review,
    status,
    verdict,
)
from flowplan.ladder.proofs import STAGES, Standing
from flowplan.project.errors import BadInput, Conflict, NotFound
from flowplan.project.files import read_text
from flowplan.project.secrets import Masker, mask
from flowplan.project.settings import load_settings
from flowplan.shell.history import History
from flowplan.shell.runner import tail
from flowplan.web import diffs, feature_actions, feature_views
from flowplan.web.routing import Done, Section, Visit

section = Section()

PER_PAGE = 30
_OUTPUT_SHOWN = 6000  # Characters, from the end. The run's own page has the rest.
_LARGEST_DOCUMENT = 2 << 20
_STARTED = {"publish": "Publishing.", "abandon": "Abandoning it.", "undo": "Taking it back."}


@section.page("/features")
def listing(visit: Visit) -> Response:
    project, words = visit.project, visit.query.get("q", "").casefold().split()
    lines = everything = glance.everything(project)

    def matches(line: glance.Glance) -> bool:
        return all(word in f"{line.feature} {line.title}".casefold() for word in words)

    if words:  # Again without the titles that may not be shown, or a match would give one away.
        lines = list(filter(matches, glance.for_a_browser(project, list(filter(matches, lines)))))
    groups = {
        "": lines,
        "flight": [line for line in lines if line.in_flight],
        "waiting": [line for line in lines if line.needs_person],
        "ended": [line for line in lines if not line.in_flight],
    }
    if (group := visit.query.get("show", "")) not in groups:
        raise BadInput("show must be flight, waiting or ended. Check the address.")
    rows, page, has_more = visit.paged(groups[group], PER_PAGE)
    masker = Masker(project)
    return visit.show(
        "features/list.html",
        rows=[r._replace(title=masker.mask(r.title)) for r in glance.for_a_browser(project, rows)],
        counts={name: len(found) for name, found in groups.items()},
        group=group,
        page=page,
        has_more=has_more,
        nothing_yet=not everything,
        autopilot=_autopilot(visit),
    )


def _autopilot(visit: Visit) -> bool:
    with suppress(BadInput):  # Whatever is started will say what is wrong with the settings.
        return load_settings(visit.project).autopilot
    return False


def _one(visit: Visit) -> Standing:
    return feature_actions.find(visit.project, visit.path["feature"])


def _address(feature: str) -> str:
    return f"/features/{quote(feature, safe='')}"


def _show(
    visit: Visit, one: Standing, tab: str, now: dict[str, Any] | None = None, **values: object
) -> Response:
    """With the heading, the ladder and the tabs that all of a feature's pages have."""
    proofs, findings = {}, 0
    with suppress(BadInput):  # A document cannot be read, which the page's note says.
        proofs = {stage: one.proof(stage) for stage in STAGES if not one.is_errand}
        findings = len(verdict.open_findings(one))
    delivered = [run for run in one.run.history if run.deliveries and run.ending != "undone"]
    return visit.show(
        f"features/{tab}.html",
        now=now or feature_views.situation(one),
        one=one,
        tab=tab,
        base=_address(one.feature),
        proofs=proofs,
        open_findings=findings,
        can_undo=bool(delivered),
        can_publish=bool(delivered and delivered[-1].commit and not one.run.unfinished),
        autopilot=_autopilot(visit),
        **values,
    )


@section.page("/features/{feature}")
def overview(visit: Visit) -> Response:
    one, report = _one(visit), None
    now = feature_views.situation(one)
    # A plan that has never run is shown once, beside the button that approves it.
    if one.run.unfinished or not any(ask.kind == "plan" for ask, _ in now["asks"]):
        with suppress(BadInput):
            report = None if one.plan_fault else progress.report(one)
    phases = report["phases"] if report else []
    lively = [p["id"] for p in phases if p["status"] in ("failed", "waiting", "running")]
    opened = visit.query.get("phase") or next(iter(lively), "")
    history, runs = History(visit.project), progress.check_runs(one, opened) if opened else {}
    return _show(
        visit,
        one,
        "overview",
        now=now,
        report=report,
        drawing=feature_views.phase_graph(phases, "?phase="),
        opened=opened,
        runs=runs,
        outputs={
            key: tail(history.output(all_[0].id), _OUTPUT_SHOWN) for key, all_ in runs.items()
        },
    )


@section.page("/features/{feature}/documents")
@section.page("/features/{feature}/documents/{name}")
def documents(visit: Visit) -> Response:
    one = _one(visit)
    order = ("discovery", "plan", "review")
    listed = sorted(one.documents, key=lambda d: (order.index(d.kind), -d.version, d.archived))
    # A version's archived copy and its live one have the same name.
    named = [
        document
        for document in listed
        if document.path.name == visit.path.get("name")
        and (document.archived or "archived" not in visit.query)
    ]
    if "name" in visit.path and not named:
        raise NotFound(f"{one.feature} has no such document. Its Documents tab lists them.")
    chosen = named[0] if named else one.newest("plan") or next(iter(listed), None)
    text = mask(read_text(chosen.path, _LARGEST_DOCUMENT), one.project) if chosen else ""
    html = feature_views.document(text)
    return _show(visit, one, "documents", listed=listed, chosen=chosen, html=html)


@section.page("/features/{feature}/changes")
def changes(visit: Visit) -> Response:
    one = _one(visit)
    span = progress.span(one)
    found = span and diffs.between(one.project, *span, only=visit.query.get("file"))
    return _show(visit, one, "changes", changes=found)


@section.page("/features/{feature}/findings")
def findings(visit: Visit) -> Response:
    one = _one(visit)
    found = [asdict(f) | {"seen": fingerprint(str(f))} for f in verdict.open_findings(one)]
    dismissed, hide = [asdict(f) for f in verdict.dismissed(one)], Masker(one.project).mask_all
    return _show(visit, one, "findings", findings=hide(found), dismissed=hide(dismissed))


@section.page("/features/{feature}/cost")
def spend(visit: Visit) -> Response:
    one = _one(visit)
    return _show(visit, one, "cost", cost=cost.report(lambda: one.project, feature=one.feature))


@section.page("/features/{feature}/confirm/{verb}")
def confirm(visit: Visit) -> Response:
    """Not live: it stays as it was read, and the command refuses if that is no longer so."""
    one, verb, ids = _one(visit), visit.path["verb"], visit.query.getlist("finding")
    ask = None
    if verb == "fix":
        if not (picked := review.pick(one, ids)):
            raise NotFound(f"The review of {one.feature} has no open findings.")
        ask = asks.of_proposal(executing.for_fixes(one, picked)[0])
    elif verb == "publish":
        ask = asks.of_publication(publishing.prepare(one).shown())
    elif verb not in _STARTED:
        raise NotFound("There is nothing at this address.")
    values = {"verb": verb, "ask": ask, "ids": ids, "base": _address(one.feature)}
    return visit.show("features/confirm.html", one=one, **values)


@section.action("/features")
def start(visit: Visit) -> Done:
    options = {"feature": visit.field("feature"), "mode": visit.field("mode")}
    feature, _ = feature_actions.start(visit.project, visit.field("request"), **options)
    return Done(go=_address(feature))


@section.action("/features/{feature}/resume")
def resume(visit: Visit) -> Done:
    feature_actions.resume(visit.project, visit.path["feature"])
    return Done()


@section.action("/features/{feature}/answer")
def answer(visit: Visit) -> Done:
    given = visit.project, visit.path["feature"], visit.field("seen")
    message, verdict = visit.field("message").strip(), visit.field("verdict")
    if verdict not in ("approve", "answer", "reject", "send-back"):
        raise BadInput("The verdict must be approve, answer, reject or send-back.")
    if verdict in ("answer", "send-back") and not message:
        raise BadInput("Write what the agent should know first.")
    if verdict in ("approve", "answer"):
        feature_actions.approve(*given, message=message, branch=visit.field("branch"))
    else:
        feature_actions.reject(*given, message=message)
    return Done({"send-back": "Sent back.", "approve": "Approved."}.get(verdict, "Answered."))


@section.action("/features/{feature}/cancel")
def cancel(visit: Visit) -> Done:
    feature_actions.cancel(visit.project, visit.path["feature"])
    return Done("Stopped. All work is kept.")


@section.action("/features/{feature}/dismiss")
def dismiss(visit: Visit) -> Done:
    one = _one(visit)
    ownership.refuse_agents(one.project, "dismiss a finding")
    seen = [f for f in verdict.open_findings(one) if fingerprint(str(f)) == visit.field("seen")]
    if not seen:
        raise Conflict(answering.CHANGED)
    review.set_aside(one, seen)
    status.write_state(one.project)
    return Done(f"Dismissed {seen[0].id}.")


@section.action("/features/{feature}/confirm/{verb}")
def confirmed(visit: Visit) -> Done:
    one, verb, seen = _one(visit), visit.path["verb"], visit.field("seen")
    project, feature = one.project, one.feature
    if verb in ("fix", "publish") and not seen.strip():
        raise BadInput("Open the page that shows what would be done, and confirm it there.")
    if verb == "fix":
        ids = [found.id for found in review.pick(one, visit.field("findings").split())]
        feature_actions.run(project, "review-code --fix", feature, *ids, seen=seen)
    elif verb == "publish":
        feature_actions.run(project, verb, feature, seen=seen, branch=visit.field("branch"))
    elif verb in _STARTED:
        feature_actions.run(project, verb, feature)
    else:
        raise NotFound("There is nothing at this address.")
    return Done(_STARTED.get(verb, "Fixing."), _address(feature) if one.exists else "/features")
