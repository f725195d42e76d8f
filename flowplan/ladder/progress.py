"""A feature's phases in detail: tasks, how each check stands, and where its output is kept."""

from dataclasses import asdict
from typing import Any

from flowplan.documents import waves
from flowplan.documents.plan import Phase, Task
from flowplan.executor import paperwork
from flowplan.executor.state import FINAL, FINAL_COMMANDS, RunState
from flowplan.executor.summary import final_checks, rows_of
from flowplan.ladder import status
from flowplan.ladder.proofs import Standing
from flowplan.project.secrets import Masker
from flowplan.shell.history import History, Record

_RECORDS = 2000


def report(one: Standing) -> Any:
    """Of the approved copy if this clone has run it, and otherwise of the newest plan."""
    state = status.shown_run(one)
    if not (plan := state.plan if state else one.plan):
        return None
    needs = {**waves.dependencies(plan), FINAL: tuple(phase.id for phase in plan.phases)}
    phases = []
    for row in rows_of(one.run, state) if state else status.phases(one):
        phase = state.phase(row["id"]) if state else plan.phase(row["id"])
        tasks = _tasks(state, phase) if state else [asdict(task) for task in phase.tasks]
        phases.append(asdict(phase) | row | {"tasks": tasks, "needs": needs[phase.id]})
    told = {"intent": plan.intent, "change": plan.change, "phases": phases}
    return Masker(one.project).mask_all(told)


def _tasks(state: RunState, phase: Phase) -> list[dict[str, Any]]:
    progress, checked = state.progress[phase.id], paperwork.checked_tasks(state, phase.id)
    trouble = progress.trouble

    def result(task: Task) -> str:
        if phase.id == FINAL and task.id in FINAL_COMMANDS:
            return final_checks(state)[task.id]
        if trouble and trouble.kind == "check" and trouble.key == task.verify:
            return "failed"
        if task.verify in state.unrun:
            return "left for you to run"
        on_this_tree = (task.verify, progress.tree) in progress.passed
        return "passed" if task in checked or on_this_tree else "not run"

    return [
        asdict(task)
        | {"result": result(task), "weak": task.verify in progress.weak}
        | {"done": progress.outcome == "done"}
        for task in phase.tasks
    ]


def check_runs(one: Standing, phase_id: str) -> dict[str, list[Record]]:
    """For each of a phase's commands, the times that it ran, newest first."""
    if not (state := status.shown_run(one)):
        return {}
    later = (other.began for other in one.run.history if other.began > state.began)
    ended = min(later, default=float("inf"))
    found: dict[str, list[Record]] = {}
    for record in History(one.project).find(_RECORDS, feature=one.feature):
        if record.phase == phase_id and state.began <= record.started < ended:
            found.setdefault(record.command, []).append(record)
    return found


def span(one: Standing) -> tuple[str, str] | None:
    """The commits before and after what this clone's runs have merged for the newest plan."""
    runs = [state for state in one.run.history if state.ending not in ("abandoned", "undone")]
    plans = [state for state in runs if state.kind != "fix"] or runs
    return (plans[-1].start, runs[-1].tip) if plans else None
