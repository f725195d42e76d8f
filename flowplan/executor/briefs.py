"""What an agent is told: a phase's brief, and the instructions for one turn."""

from flowplan.documents.plan import Phase
from flowplan.executor.coverage import telling
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, RunState, Turn
from flowplan.git import trees
from flowplan.project.templates import render

_REPORT_CHARACTERS = 1500  # For each phase depended on, and four times that for all of them.


def prompt_for(run: Run, phase_id: str, turn: Turn, *, with_brief: bool) -> str:
    state = run.state
    if state.climb:
        return telling.prompt(run, state.climb, phase_id, with_brief=with_brief)
    phase, progress = state.phase(phase_id), state.progress[phase_id]
    tasks = [task for task in phase.tasks if task.id in turn.tasks]
    instructions = render(
        "turn",
        turn=turn,
        tasks=tasks,
        progress=progress,
        trouble=progress.trouble,
        final=phase_id == FINAL,
        quoted=bool(state.errand),
        owner=_owner_of(state, turn) if phase_id == FINAL else None,
    )
    if not with_brief:
        return instructions
    others = [task for task in phase.tasks if task not in tasks and phase_id != FINAL]
    brief = render(
        "brief",
        plan=state.plan,
        phase=phase,
        in_place=state.in_place,
        quoted=bool(state.errand),
        subfolder=str(run.project.prefix).removeprefix("."),
        requirements={
            key: state.requirements[key] for key in phase.covers if key in state.requirements
        },
        reports=_reports(state, phase_id),
        context=_context(run, phase),
        earlier=[task for task in others if task.id in progress.worked],
        later=[task for task in others if task.id not in progress.worked],
        has_edits=progress.checkpoint and progress.tree != run.repo.tree_of(str(progress.base)),
        base=(progress.base or "")[:12],
        commands=[*state.inherited, *filter(None, map(state.command, ("lint", "test")))],
    )
    return f"{brief}\n{instructions}"


def _context(run: Run, phase: Phase) -> str:
    from flowplan.knowledge import context, module_notes  # `status` needs no map.

    if phase.id == FINAL or not module_notes.has_notes(run.project):
        return ""
    words = "\n".join([phase.title, *(task.text for task in phase.tasks)])
    moved = [change.path for change in trees.changes(run.repo, run.state.seen, run.state.tip)]
    return context.for_brief(run.project, phase.files, words, moved)


def _owner_of(state: RunState, turn: Turn) -> str | None:
    tasks = (task for phase in state.plan.phases for task in phase.tasks)
    named = (_named(state, task.id, ": ", task.text) for task in tasks if task.id in turn.tasks)
    return next(named, None)


def _named(state: RunState, label: str, separator: str, words: str) -> str:
    """An errand's words reach an agent only inside a fence."""
    return label if state.errand else f"{label}{separator}{words}"


def _reports(state: RunState, phase_id: str) -> dict[str, str]:
    needed = state.needs.get(phase_id, list(state.phases))
    room = min(_REPORT_CHARACTERS, 4 * _REPORT_CHARACTERS // max(1, len(needed)))
    reports = {}
    for other in needed:
        progress = state.progress[other]
        text = "\n".join(progress.reports)
        if progress.outcome != "done":
            text = "Left out: none of its work is here."
        reports[_named(state, f"Phase {other}", ", ", state.phases[other].title)] = (
            text if len(text) <= room else text[:room] + " [cut]"
        )
    return reports
