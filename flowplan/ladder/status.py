"""Views of the work in flight: `status`, `resume-work` and `flow/STATE.md`. They run nothing.

`status` must start fast, so what it can do without is imported where it is used.
"""

import re
from typing import Any

from flowplan.executor.state import RunState
from flowplan.ladder import notes, proofs
from flowplan.ladder.proofs import COMMANDS, STAGES, Standing, open_errands
from flowplan.project.errors import BadInput
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.templates import render

_DECISIONS = re.compile(
    r"^##+ *(?:Decisions|Assumptions)[^\n]*\n(.*?)(?=^#|\Z)", re.M | re.S | re.I
)


def of_feature(one: Standing) -> dict[str, Any]:
    return {
        "feature": one.feature,
        "next": one.next,
        "command": next_command(one),
        "proofs": {stage: one.proof(stage)._asdict() for stage in STAGES if not one.is_errand},
        "phases": phases(one),
        "note": note(one) or _left_open(one),
    }


def overview(project: Project) -> dict[str, Any]:
    """Every feature; and in full, the one that a command with no feature would mean."""
    everything = proofs.everything(project)
    flying = [one for one in everything if one.in_flight]
    meant = [one for one in flying if one.worked_on_here] or flying
    names = {one.feature for one in flying}
    listed = [
        {"feature": one.feature, "next": _next_or_mend(one), "in_flight": one.feature in names}
        for one in everything
    ]
    only = meant if len(meant) == 1 else everything if len(everything) == 1 else []
    detail: dict[str, Any] = {"feature": None, "next": None, "phases": []}
    if only:
        detail = of_feature(proofs.recent(proofs.standing(project, only[0].feature)))
    errands = [{"feature": e.feature, "command": next_command(e)} for e in open_errands(project)]
    return detail | {"features": listed, "board_runs": errands}


def status_text(report: dict[str, Any], *, slash: bool = False) -> str:
    command = report.get("command")
    errands = {e["feature"]: spelt(e["command"], slash) for e in report.get("board_runs", [])}
    return render("status", s=report, command=command and spelt(command, slash), errands=errands)


def _next_or_mend(one: Standing) -> str:
    try:
        return one.next
    except BadInput:
        return "create-plan"


def next_command(one: Standing) -> str | None:
    if one.asks:
        return f"approve {one.feature}"
    if one.is_errand:
        return one.run.again if one.run.history and one.run.state.ending != "closed" else None
    if one.chained:
        return f"auto {one.feature}"
    if one.due == "discovery" and one.plan:
        return f"execute-plan {one.feature}"
    if one.due == "discovery":
        return f'discovery-plan "what you want" --feature {one.feature}'
    return None if one.due == "done" else f"{COMMANDS[one.due]} {one.feature}"


def shown_run(one: Standing) -> RunState | None:
    """The run under way, or else the one that delivered the newest plan."""
    if one.run.unfinished:
        return one.run.state
    runs = [state for state in one.run.history if one.is_errand or state.kind == "plan"]
    delivered = one.delivery or (one.is_errand and runs and runs[-1].ending == "closed")
    return runs[-1] if delivered and runs and runs[-1].delivered else None


def phases(one: Standing) -> list[dict[str, Any]]:
    if state := shown_run(one):
        from flowplan.executor.summary import phase_rows

        return phase_rows(one.run, state)
    last = [e for e in one.entries if e["type"] == "delivered" and e.get("plan")][-1:]
    results = {
        entry["phase"]: entry
        for entry in one.entries
        if one.delivery and last and entry["type"] == "phase" and entry["run"] == last[0]["run"]
    }
    return [
        {"id": phase.id, "title": phase.title, "status": "pending", "checked": False}
        | {key: results[phase.id][key] for key in ("status", "checked") if phase.id in results}
        for phase in (one.plan.phases if one.plan else ())
    ]


def note(one: Standing) -> str | None:
    if one.run.errand and one.run.state.ending in ("abandoned", "undone"):
        return f"It was {one.run.state.ending}."
    if one.plan_fault or not (one.entries or one.run.history):
        return one.plan_fault
    from flowplan.executor.summary import begun_elsewhere
    from flowplan.project.secrets import mask

    if one.run.unfinished and one.run.state.halt:
        return mask(one.run.state.halt[1], one.run.project)
    return begun_elsewhere(one.run, one.entries)


def _left_open(one: Standing) -> str | None:
    """A reviewed feature is done whatever the review found, which must not read as all clear."""
    if one.is_errand or one.due != "done":
        return None
    from flowplan.ladder import verdict

    listed = ", ".join(f"{found.id} ({found.severity})" for found in verdict.open_findings(one))
    return f"Open findings: {listed}.\n{verdict.ways_on(one.feature)}" if listed else None


def resume_context(project: Project, feature: str | None = None) -> list[dict[str, Any]]:
    """Writes nothing, not even a cache."""
    flying = (
        [proofs.named(project, feature)] if feature else proofs.in_flight(project, caching=False)
    )
    flying += [] if feature else open_errands(project)
    return [_context_or_fault(proofs.standing(project, one.feature)) for one in flying[:5]]


def _context_or_fault(one: Standing) -> dict[str, Any]:
    """One feature's unreadable document must not hide the others."""
    try:
        return _context(one)
    except BadInput as error:
        blank = dict.fromkeys(("documents", "phases", "findings"), ())
        unknown = dict.fromkeys(("intent", "decisions", "running", "next"))
        told = {"feature": one.feature, "note": str(error), "command": f"status {one.feature}"}
        return {**blank, **unknown, **told}


def _context(one: Standing) -> dict[str, Any]:
    from flowplan.executor import ownership
    from flowplan.ladder import verdict

    project, discovery = one.run.project, one.newest("discovery")
    decisions = _DECISIONS.findall(read_text(discovery.path)) if discovery else []
    plan = one.run.state.plan if one.run.unfinished and not one.is_errand else one.plan
    latest = (one.newest(kind) for kind in ("discovery", "plan", "review"))
    return of_feature(one) | {
        "documents": [project.show(document.path) for document in latest if document],
        "intent": (plan and plan.intent or notes.read(one.run).get("request") or "")[:1500],
        "decisions": "\n".join(text.strip() for text in decisions)[:1500],
        "findings": [str(finding) for finding in verdict.open_findings(one)],
        "running": ownership.is_driven(one.run),
    }


def resume_text(contexts: list[dict[str, Any]], *, slash: bool = False) -> str:
    for context in contexts:
        context["command"] = context["command"] and spelt(context["command"], slash)
    return render("resume", features=contexts)


def spelt(command: str, slash: bool) -> str:
    if not slash:
        return f"flowplan {command}"
    return "/" + re.sub("^auto ", "flow ", re.sub("^approve ", "flow -approve ", command))


def headlines(project: Project) -> list[str]:
    """A line for each feature that this clone has in flight."""
    if not (project.state / "features").exists():
        return []
    flying = [one for one in proofs.in_flight(project) if one.worked_on_here]
    return [f"{one.feature}: next is {spelt(str(next_command(one)), True)}" for one in flying[:3]]


def write_state(project: Project) -> None:
    from flowplan.project.secrets import mask

    if not (project.flow / ".gitignore").exists():  # Only cards have run, and git would list it.
        return
    text = resume_text(resume_context(project))
    heading = "# State\n\nflowplan rewrites this view; editing it changes nothing.\n\n"
    write_atomic(project.flow / "STATE.md", mask(heading + text, project))
