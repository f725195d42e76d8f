"""Autopilot: what to issue next, from the proofs on disk."""

from typing import Literal

from flowplan.documents.findings import Finding
from flowplan.executor import trust
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.ladder import (
    authoring,
    executing,
    gating,
    near_misses,
    notes,
    proofs,
    publishing,
    review,
    review_scope,
    stages,
    verdict,
)
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.publication import Publication
from flowplan.project.errors import BadInput, NotFound, Paused
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

Link = Assignment | Proposal | Publication | Literal["done"]


def start(project: Project, text: str, feature: str | None, *, slash: bool = False) -> Standing:
    """Put a new request, or a feature that exists, under autopilot."""
    known = [one.feature for one in proofs.everything(project)]
    if not feature and (meant := near_misses.suggestion(text, known, slash=slash)):
        raise BadInput(f"Did you mean `{meant}`? To start autopilot, describe a feature.")
    if text and (feature or stages.is_request(text) or _is_other_file(text)):
        one = stages.feature_for(project, text, feature)
        _require_same_request(one, text)
        notes.update(one.run, request=text, chain=True)
        return one
    one = proofs.resolve(project, text or feature)
    gating.refuse_errand(one)
    if not one.exists:
        raise NotFound(
            f"There is no feature {one.feature}. To start one, describe it in a sentence."
        )
    notes.update(one.run, chain=True)
    return one


def take_on(project: Project, assignment: Assignment, request: str) -> None:
    """With autopilot=true, a stage that is typed goes on to the next by itself."""
    words = {"request": request} if assignment.stage == "discovery" else {}
    notes.update(Run(project, assignment.feature), chain=True, **words)


def is_under_way(one: Standing, request: str) -> bool:
    """Whether these very words started a chain that has not ended."""
    return one.chained and notes.read(one.run).get("request") == request


def _require_same_request(one: Standing, text: str) -> None:
    """The chain goes by the documents, so a new request under an old name would be lost."""
    if not (one.newest("discovery") or one.delivery):
        return
    request = notes.read(one.run).get("request")
    if request != text and (one.due == "done" or (one.chained and request)):
        raise BadInput(
            f"{one.feature} exists, and was not started with these words. Continue it with "
            f"`flowplan auto {one.feature}`, or give this request another name with --feature."
        )


def _is_other_file(text: str) -> bool:
    return text.startswith("@") and "." in text and "flow/" not in text


def require_confirmed(project: Project, yes: bool, keys: tuple[str, ...] | None = None) -> None:
    """Before anything runs on the word of settings that came through git."""
    pulled = trust.unconfirmed(project, load_settings(project))
    pulled = {key: value for key, value in pulled.items() if keys is None or key in keys}
    if pulled and not yes:
        listed = "; ".join(f"{key}: {value}" for key, value in pulled.items())
        raise Paused(
            f"These settings arrived through git and are not confirmed in this clone: {listed}\n"
            "If you trust them, run the command again with --yes, or run `flowplan approve`."
        )
    trust.confirm(project, pulled)


def next_link(project: Project, feature: str, inline_bytes: int) -> Link:
    one = proofs.standing(project, feature)
    unfinished = authoring.unfinished(one.run)
    if unfinished and unfinished.written(project) and not one.run.unfinished:
        return unfinished  # Written before a kill, but not yet judged.
    if assignment := assignment_for(one, inline_bytes):
        return assignment
    if proposal := executing.for_plan(one):
        return proposal
    if critical := _to_fix(one):
        proposal, approved = executing.for_fixes(one, critical)
        if approved or not one.run.history:
            return proposal
    if publishing.is_due(one):
        return publishing.prepare(one)
    notes.update(one.run, chain=False)
    return "done"


def assignment_for(one: Standing, inline_bytes: int) -> Assignment | None:
    """The next stage's, if that stage writes a document."""
    match one.due:
        case "discovery":
            plan = one.newest("plan")
            request = notes.read(one.run).get("request") or (plan and f"@{plan.path}")
            return stages.discovery(one, request or one.feature, can_ask=False)
        case "create-plan":
            return stages.plan(one)
        case "review-code":
            gating.require(one, "review-code")
            return review.assign(one.run.project, review_scope.of_feature(one), inline_bytes)
    return None


def instructions(one: Standing) -> str:
    """For a conversation that moves on without a typed command."""
    project = one.run.project
    unfinished = authoring.unfinished(one.run)
    if unfinished and not unfinished.written(project):
        return unfinished.prompt
    gating.refuse_errand(one)
    if one.exists and (assignment := assignment_for(one, 0)):
        return assignment.prompt
    if one.due == "execute-plan":
        return (
            one.plan_fault
            or f"Only the user can approve a plan. Ask them to run /execute-plan {one.feature}."
        )
    if one.due == "done":
        return closing_words(project, one.feature)
    raise NotFound(f"There is no feature {one.feature}. `flowplan status` lists them.")


def _to_fix(one: Standing) -> list[Finding]:
    """Critical findings get one round of fixes for each plan."""
    if one.run.history and one.run.state.kind == "fix":
        return []
    return [finding for finding in verdict.open_findings(one) if finding.severity == "critical"]


def closing_words(project: Project, feature: str) -> str:
    one = proofs.standing(project, feature)
    words = f"{feature} is delivered and reviewed."
    if notes.read(one.run).get("declined"):
        words += f" Publishing was rejected; `flowplan publish {feature}` takes it up again."
    listed = "".join(f"\n  {finding}" for finding in verdict.open_findings(one)[:10])
    return words + (f" Open findings:{listed}\n{verdict.ways_on(feature)}" if listed else "")
