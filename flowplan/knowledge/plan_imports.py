"""Warns of phases that may run at the same time although one's files import the other's."""

from dataclasses import replace
from pathlib import Path

from flowplan.documents import waves
from flowplan.documents.plan import Plan, Problem
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project, find_project

_MOST = 10


def with_import_warnings(plan: Plan, file: Path) -> Plan:
    """Against the project that holds the plan's file, if any does."""
    try:
        project = find_project(file.parent)
    except BadInput:
        return plan
    return replace(plan, problems=(*plan.problems, *import_warnings(project, plan)))


def import_warnings(project: Project, plan: Plan) -> list[Problem]:
    """One for each pair of phases. Any order between the two, even the reverse, was chosen."""
    if plan.errors:
        return []
    open_ones = [p for p in plan.phases if p.files and not all(task.done for task in p.tasks)]
    before = {phase.id: set(waves.ancestors(plan, phase.id)) for phase in open_ones}

    def unordered(one: str, other: str) -> bool:
        return one != other and one not in before[other] and other not in before[one]

    phases = {p.id: p.files for p in open_ones if any(unordered(p.id, key) for key in before)}
    if not phases:
        return []
    from flowplan.knowledge.context import ask

    found: dict[frozenset[str], Problem] = {}
    for one, path, other, imported in ask(project, "imports", phases=phases) or []:
        if unordered(one, other) and (pair := frozenset((one, other))) not in found:
            found[pair] = Problem(
                plan.phase(one).line,
                "warning",
                f"Phase {one}'s {path} imports phase {other}'s {imported}, but does not depend on "
                f"that phase. If it needs what phase {other} changes, add the dependency.",
            )
    return sorted(found.values(), key=lambda problem: problem.line)[:_MOST]
