"""From a feature, or from a review's findings, to a proposal for a run."""

import re
from collections.abc import Sequence
from typing import Any

from flowplan.documents import features
from flowplan.documents.findings import Finding
from flowplan.documents.plan import Phase, Plan, Task
from flowplan.executor import closing, ownership
from flowplan.executor.proposal import Proposal, changed_settings, propose
from flowplan.executor.run import Run
from flowplan.ladder import gating, notes, proofs, workers
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import BadInput, Conflict, NotFound, Paused
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings


def feature_to_run(project: Project, text: str | None) -> Standing:
    one = proofs.resolve(project, text)
    given, newest = features.document_named(text or ""), one.newest("plan")
    if given and newest and given.kind == "plan" and given.version != newest.version:
        raise BadInput(
            f"The newest plan of {one.feature} is {project.show(newest.path)}, and only that one "
            f"runs. Name it, or just `{one.feature}`."
        )
    return one


def for_plan(one: Standing, skip: Sequence[str] = ()) -> Proposal | None:
    """None if the plan has been delivered."""
    if not (one.run.unfinished and one.run.state.climb):
        gating.refuse_errand(one)
    if not one.run.unfinished:
        gating.require(one, "execute-plan")
    if one.delivery:
        return None
    typed = (part.strip() for text in skip for part in text.split(","))
    phases = [re.sub(r"(?i)^phase\s*", "", part) for part in typed]
    return propose(one.run, load_settings(one.run.project), phases)


def abandon(one: Standing) -> dict[str, Any]:
    remembered = notes.read(one.run)
    if not (one.exists or remembered.get("request") or remembered.get("writing")):
        raise NotFound(f"There is no feature {one.feature}. `flowplan status` lists them.")
    with ownership.owning(one.run):
        warning = workers.take_over(one.run)
        refs = closing.abandon(one.run) if one.exists else []
    if not one.exists:  # It stopped before its first document, so there is nothing to record.
        notes.update(one.run, request=None)
    notes.update(one.run, chain=False, writing=None, question=None, publishing=False)
    kept = "".join(f"\n  {ref}" for ref in refs if not ref.endswith(("/seen", "/base")))
    text = f"{one.feature} is abandoned." + (f" Its work is kept in:{kept}" if kept else "")
    return {"feature": one.feature, "refs": refs, "message": f"{text}\n{warning}".rstrip()}


def being_worked_on(project: Project, text: str | None) -> Standing:
    """The feature named, or else the only one that has a driver or workers."""
    if text:
        return proofs.named(project, text)
    runs = (Run(project, path.name) for path in project.state.glob("features/*/"))
    names = sorted(
        run.feature for run in runs if ownership.is_driven(run) or workers.are_at_work(run)
    )
    if len(names) > 1:
        raise BadInput(f"Several are being worked on: {', '.join(names)}. Name one.")
    if not names:
        raise NotFound("Nothing is being worked on, so there is nothing to cancel.")
    return proofs.standing(project, names[0])


def cancel(one: Standing) -> dict[str, Any]:
    ownership.refuse_agents(one.project, "cancel a run")
    with ownership.cancelled(one.run, may_be_idle=workers.are_at_work(one.run)):
        workers.recall(one.run)
    text = f"{one.feature} is stopped. All work is kept: the command that began it carries on."
    return {"feature": one.feature, "cancelled": True, "message": text}


def undo(one: Standing) -> dict[str, Any]:
    with ownership.owning(one.run):
        workers.take_over(one.run)
        changed = closing.undo(one.run)
    notes.update(one.run, chain=False, publishing=False)
    source = "work" if one.is_errand else "plan"
    text = (
        f"{one.feature} is taken back ({len(changed)} files), and its {source} is open again. "
        f"The work is kept in {one.run.ref('tip')}."
    )
    return {"feature": one.feature, "files": changed, "message": text}


def already_delivered(one: Standing) -> str:
    return f"{one.feature} is already delivered, so there is nothing to run."


def for_fixes(one: Standing, findings: list[Finding]) -> tuple[Proposal, bool]:
    """A small run under the plan's own checks, and whether all that it runs is approved already."""
    run, settings = one.run, load_settings(one.run.project)
    if run.unfinished and run.state.kind == "fix":
        return propose(run, settings), False
    if run.unfinished:
        raise Conflict(f"{one.feature} is not delivered yet. Finish `execute-plan {one.feature}`.")
    ran = next((state for state in reversed(run.history) if state.kind == "plan"), None)
    plan = ran.plan if ran else one.plan or Plan("", ())
    # Of a teammate's plan, only the ticks say which phases were delivered.
    checks = [
        task.verify
        for phase in plan.phases
        for task in phase.tasks
        if task.verify and (ran.progress[phase.id].outcome == "done" if ran else task.done)
    ]
    tasks = tuple(
        Task(f"1.{number}", f"Fix {finding}", details=finding.body)
        for number, finding in enumerate(findings, 1)
    )
    guidance = (
        "A review found these. Fix the cause of each, with a test that would have caught it where "
        "one fits. If a finding is mistaken, change nothing for it and say why."
    )
    files = tuple(dict.fromkeys(finding.file for finding in findings))
    phase = Phase("1", f"Address the review of {one.feature}", tasks, files=files, notes=guidance)
    fixes = Plan(f"Review fixes for {one.feature}", (phase,), plan.intent)
    if one.feature.startswith(features.LOCAL) or (ran and not ran.commit):
        # What was reviewed may be uncommitted, and so be missing from any other starting point.
        start = settings.worktree_start if ran else "here"
        settings = settings.model_copy(update={"commit": False, "worktree_start": start})
    proposal = Proposal(run, settings, fixes, inherited=list(dict.fromkeys(checks)))
    return proposal, bool(ran) and not changed_settings(run, settings) and not proposal.pulled


def is_approved(proposal: Proposal, yes: bool) -> bool:
    return proposal.needs == "nothing" or (yes and proposal.needs == "yes")


def paused(proposal: Proposal, *, slash: bool = False) -> Paused:
    feature = proposal.run.feature
    approve = f"/flow -approve {feature} --yes" if slash else f"flowplan approve {feature}"
    # `approve` knows nothing of a --skip, or of which findings were to be fixed.
    if proposal.needs == "person":
        step = "the same command where you can be asked" if proposal.skip else f"`{approve}`"
        return Paused(
            "A check or a command changed after the run began, and --yes does not approve that.\n"
            f"Look at the change, then run {step}; or take the edit back."
        )
    other_way = "" if proposal.skip or not proposal.plan_file else f", or run `{approve}`"
    return Paused(f"This needs approval, and no one is here to ask. Add --yes{other_way}.")
