"""How a run stands, for people and for scripts."""

from typing import Any

from flowplan.documents import record, waves
from flowplan.executor import ownership, paperwork, rules
from flowplan.executor.coverage import telling
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, FINAL_COMMANDS, RunState
from flowplan.project.journal import Entry
from flowplan.project.secrets import mask
from flowplan.project.templates import render
from flowplan.shell.runner import tail


def phase_rows(run: Run, state: RunState | None = None) -> list[dict[str, Any]]:
    """Of the feature's latest run, unless another is given."""
    return rows_of(run, state or run.state)[:-1]


def rows_of(run: Run, state: RunState) -> list[dict[str, Any]]:
    with run.reading:
        active = any(progress.active for progress in state.progress.values())
        statuses = rules.statuses(state, active and ownership.is_driven(run))
        return [_row(run, state, key, statuses[key]) for key in (*state.phases, FINAL)]


def _row(run: Run, state: RunState, phase_id: str, status: str) -> dict[str, Any]:
    phase, progress = state.phase(phase_id), state.progress[phase_id]
    checked = paperwork.checked_tasks(state, phase_id)
    failing = (trouble := state.progress[FINAL].trouble) and trouble.key
    row = {
        "id": phase_id,
        "title": phase.title,
        "status": status,
        "checked": bool(checked),
        "weak": [task.id for task in checked if task.verify in progress.weak],
        "unchecked": [
            task.id
            for turn in rules.turns_of(phase)
            for task in turn
            if turn[-1] not in checked and not task.manual
        ],
        "broken": status == "done" and any(task.verify == failing for task in checked),
        "no_change": status == "done" and not progress.changed and progress.turns > 0,
        "model": progress.model,
        "repairs": progress.repairs,
    }
    if progress.job or progress.worker:
        row |= {"worker": progress.worker or None, "where": progress.whereabouts}
    if status == "failed":
        output = tail(progress.trouble.output, 1500) if progress.trouble else ""
        row |= {"reason": mask(progress.reason, run.project), "output": mask(output, run.project)}
        row["conflict"] = progress.stuck_in_conflict
        row["blameless"] = progress.blameless
        row["dependents"] = [] if phase_id == FINAL else waves.dependents(state.plan, phase_id)
    if progress.question:
        row |= {
            "asks": progress.question.kind,
            "question": mask(progress.question.text, run.project),
        }
    if status != "done" and progress.checkpoint:
        row |= {"worktree": progress.worktree, "ref": run.ref(f"phase-{progress.ref}")}
    return row


def summarize(run: Run) -> dict[str, Any]:
    state, step = run.state, run.next()
    *phases, final = rows_of(run, state)
    masked = {
        name: [mask(text, run.project) for text in texts]
        for name, texts in (("handed_back", state.handed_back), ("denied", state.denied))
    }
    shown = ("files", "edited_checks", "deleted", "install", "checkout_changed", "edited_plan")
    return {
        "feature": run.feature,
        "code": step.code if isinstance(step, rules.Stop) else 0,
        "delivered": state.delivered,
        "partial": bool(state.deliveries) and not state.delivered,
        "deliverable": state.tip != state.base,
        "committed": state.commit,
        "plan": state.plan_file,
        "again": run.again,
        "errand": bool(state.errand),
        "branch": state.kept_on[0] if state.kept_on and (state.halt or not state.here) else None,
        "halt": state.halt and mask(state.halt[1], run.project),
        "phases": phases,
        "final": final,
        "final_checks": final_checks(state),
        "plan_checks": [command for command in state.inherited if command not in state.unrun],
        **masked,
        **{name: state.notices.get(name, []) for name in shown},
        "warnings": [mask(text, run.project) for text in _warnings(state)],
        "left_out": state.left_out,
        "cost_usd": round(run.spent, 4),
        **({"coverage": telling.figures(run, state.climb)} if state.climb else {}),
    }


def _warnings(state: RunState) -> list[str]:
    found = list(state.notices.get("warnings", []))
    for name in FINAL_COMMANDS:
        if doubt := state.known_failures.get((state.command(name), state.progress[FINAL].tree)):
            found.append(f"commands.{name} failed before this work too, but {doubt}")
    if state.kind == "plan" and state.settings["commit"] != state.commit:
        found.append(f"This run keeps commit={str(state.commit).lower()}, which it began with.")
    return found


def final_checks(state: RunState) -> dict[str, str]:
    return {name: _final_check(state, name) for name in FINAL_COMMANDS}


def _final_check(state: RunState, name: str) -> str:
    final, command = state.progress[FINAL], state.command(name)
    result = (command, final.tree)
    if not command:
        return "not configured"
    if command in state.unrun:
        return "not run (touches a database)"
    if result in state.known_failures:
        return "already failing on the base"
    if result in final.passed or result in state.passed:
        return "passed"
    return "failed" if final.trouble and final.trouble.key == command else "not run"


def begun_elsewhere(run: Run, entries: list[Entry]) -> str | None:
    latest = record.last(entries, "started", "delivered", "abandoned", "undone")
    if not latest or latest["type"] != "started" or any(latest["run"] == s.id for s in run.history):
        return None
    return (
        f"{latest['by'] or 'Someone'} began this plan in another clone, and its work is there, "
        f"under refs/flowplan/{latest['run']}/. Finish it there, or approve a fresh start here."
    )


def summary_text(summary: dict[str, Any], *, slash: bool = False) -> str:
    """`slash` words the next commands for Claude Code."""
    feature = summary["feature"]
    again = f"{'/' if slash else 'flowplan '}{summary['again']}"
    answer = "/flow -{} " if slash else "flowplan {} "
    figures = summary.get("coverage")
    told = render("coverage/summary", s=summary, c=figures, again=again) if figures else ""
    if figures and figures["nothing_to_deliver"]:
        return told
    return told.lstrip() + render(
        "summary",
        s=summary,
        again=again,
        approve=answer.format("approve") + feature,
        abandon=answer.format("abandon") + feature,
        reject=answer.format("reject") + feature,
    )
