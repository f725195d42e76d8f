"""The life of an assignment, for every driver: handed out, sent back, and accepted."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flowplan.documents import features, plan_check, record
from flowplan.documents.plan_parser import parse_plan, read_plan
from flowplan.executor import closing
from flowplan.executor.proposal import requirements_of
from flowplan.executor.run import Run
from flowplan.knowledge.plan_imports import with_import_warnings
from flowplan.ladder import asides, notes, proofs, review
from flowplan.ladder.assignment import Assignment
from flowplan.project.errors import BadInput, FlowError
from flowplan.project.files import ignored_folder, read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings
from flowplan.project.templates import render

SECOND_CHANCES = 2
_WRITE_IT = " Write it, under exactly that name."


def hand_out(project: Project, assignment: Assignment) -> None:
    settings, run = load_settings(project), Run(project, assignment.feature)
    run.budget_left(settings.budget_usd)
    if features.is_errand(assignment.feature):
        ignored_folder(project.scratch)
    else:
        features.prepare_folder(project, settings.share)
    assignment.path(project).parent.mkdir(parents=True, exist_ok=True)
    if assignment.stamp is None:
        assignment.stamp = assignment.current_stamp(project)
    notes.update(run, writing=asdict(assignment), question=None)


def unfinished(run: Run) -> Assignment | None:
    writing = notes.read(run).get("writing")
    return Assignment(**writing) if writing else None


def complaints(project: Project, assignment: Assignment) -> list[str]:
    if not assignment.written(project):
        return ["It has not been written." + _WRITE_IT]
    try:
        if assignment.stage == "create-plan":
            return _of_plan(project, assignment)
        text = read_text(assignment.path(project))
    except BadInput as error:
        return [str(error)]
    if not text.strip():
        return ["It is empty." + _WRITE_IT]
    if assignment.stage == "module-note":
        return []  # A draft, which the sweep puts into shape itself.
    if features.is_aside(assignment.feature):
        return asides.complaints(project, assignment, text)
    if assignment.stage == "discovery" or features.is_errand(assignment.feature):
        return []  # An errand's is judged by the command that asked for it.
    return review.complaints(project, assignment, text)


def _of_plan(project: Project, assignment: Assignment) -> list[str]:
    plan = read_plan(assignment.path(project))
    problems = plan_check.check_plan(plan, requirements_of(Run(project, assignment.feature)))
    found = [f"Line {p.line}: {p.message}" for p in problems if p.severity == "error"]
    if original := assignment.facts.get("original"):
        from flowplan.documents.importers import only_checks_added

        found += only_checks_added(parse_plan(original), plan)
    return found


def send_back(assignment: Assignment, found: list[str]) -> str:
    listed = "".join(f"\n- {complaint}" for complaint in found[:20])
    return f"flowplan cannot accept `{assignment.output}` yet:{listed}\nPut that right."


def give_up(project: Project, assignment: Assignment, found: list[str]) -> FlowError:
    leave(project, assignment)
    mendable = assignment.stage == "create-plan" and assignment.written(project)
    advice = "Mend the file yourself, or run" if mendable else "Run"
    if "original" in assignment.facts:
        notes.update(Run(project, assignment.feature), writing=None)
        advice = "The plan is as it was imported. Add checks yourself, or run"
    return FlowError(
        f"The agent was asked {SECOND_CHANCES + 1} times for {assignment.output}. "
        f"{found[0].removesuffix(_WRITE_IT)}\n{advice} the same command again."
    )


def leave(project: Project, assignment: Assignment) -> None:
    """Make safe a document that was not accepted."""
    if original := assignment.facts.get("original"):
        write_atomic(assignment.path(project), original)
    elif assignment.written(project):
        _mask_file(project, assignment.path(project))


def _mask_file(project: Project, path: Path) -> None:
    text = path.read_bytes().decode(errors="surrogateescape")
    if (masked := mask(text, project)) != text:
        write_atomic(path, masked.encode(errors="surrogateescape"))


def accept(project: Project, assignment: Assignment) -> dict[str, Any]:
    """File a document that has no complaints against it. Returns what to tell the user."""
    if features.is_aside(assignment.feature):
        leave(project, assignment)
        notes.update(Run(project, assignment.feature), writing=None)
        return asides.accept(project, assignment)
    _mask_file(project, path := assignment.path(project))
    one = proofs.standing(project, assignment.feature)
    result = {"stage": assignment.stage, "feature": assignment.feature, "path": assignment.output}
    details: dict[str, Any] = {}
    if assignment.stage == "review-pr":
        from flowplan.ladder import pull_review

        details = pull_review.file_review(project, assignment)
    elif assignment.stage == "review-code":
        details = review.file_review(one, assignment)
        if one.delivery and one.run.history and one.run.state.ending == "closed":
            closing.commit_documents(one.run, f"docs: review {one.feature}")
    elif assignment.stage == "create-plan":
        plan = with_import_warnings(read_plan(path), path)
        details = {"plan": plan_check.report(plan, requirements_of(one.run))}
    if one.entries and one.entries[-1]["type"] == "abandoned":
        record.note(project, one.feature, "reopened", str(time.time()))
    notes.update(one.run, writing=None, question=None)
    return result | details


def accepted_text(project: Project, result: dict[str, Any], *, slash: bool = False) -> str:
    if features.is_aside(result["feature"]):
        return asides.accepted_text(result, slash=slash)
    if features.is_errand(result["feature"]):
        return ""
    change = read_plan(project.root / result["path"]).change if "plan" in result else ""
    return render("accepted", r=result, change=change, prefix="/" if slash else "flowplan ")
