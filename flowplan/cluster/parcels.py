"""What a worker is given, which steps are its to take, and what it gives back. No I/O.

A worker folds its own journal onto a copy of the run's state, under the executor's own rules. Its
lines then become one line of the real journal.
"""

from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from flowplan.documents.features import fingerprint
from flowplan.documents.plan import Phase, Plan, Task
from flowplan.executor import rules
from flowplan.executor.state import FINAL, Progress, RunState, Turn
from flowplan.project.journal import Entry
from flowplan.project.setting_keys import KEYS

FORMAT = 1  # Raise it when a job's meaning changes and its fields do not.
_STATE = TypeAdapter(RunState)
_REPORT_CHARACTERS = 1501  # One more than a brief shows, so that it still says what it cut.
_TOLD = (
    *("entered", "turn", "saved", "turn_ended", "checked", "trouble", "audited"),
    *("failed", "asked", "refusals", "halted"),
)


@dataclass
class Job:
    id: str
    feature: str
    phase: str
    state: dict[str, Any]
    refs: dict[str, str]  # On the remote: the commits that the state rests on.
    spent: float
    timeout: float  # Seconds of silence after which a worker counts as lost.


@dataclass
class Report:
    """How far a job has come. It is a heartbeat's details, so the next attempt starts there."""

    worker: str = ""
    events: list[Entry] = field(default_factory=list)
    refs: dict[str, str] = field(default_factory=dict)  # The checkpoint that the events end on.
    warnings: list[str] = field(default_factory=list)
    spent: float = 0
    activity: str = ""
    cancelled: bool = False


@cache
def dialect() -> str:
    """Part of the queue's name, so that no worker is given a job that it could misread."""
    kinds = (Job, Report, RunState, Progress, Plan, Phase, Task)
    names = [one.name for kind in kinds for one in fields(kind)]
    return fingerprint(repr((version("flowplan"), FORMAT, names, sorted(KEYS))))[:6]


def is_a_workers(step: rules.PhaseStep, phase_id: str) -> bool:
    """The merge queue, the final checks and verdicts stay with the coordinator."""
    if phase_id == FINAL or rules.needs_queue(step):
        return isinstance(step, Turn)
    return isinstance(step, Turn | rules.Check | rules.Audit)


def told(entries: list[Entry]) -> list[Entry]:
    """Without what speaks only of the worker's own machine."""
    return [
        entry | {"worktree": None} if entry["type"] == "entered" else entry
        for entry in entries
        if entry["type"] in _TOLD
    ]


def commits_for(state: RunState, phase_id: str) -> set[str]:
    progress = state.progress[phase_id]
    head = state.head if state.here and not state.commit else None
    return set(filter(None, (state.tip, state.start, head, progress.checkpoint)))


def packed(state: RunState, phase_id: str) -> dict[str, Any]:
    """Only what this phase needs, so that a job does not grow with the plan."""
    if phase_id == FINAL:
        phases = state.phases
    else:
        phases = {key: Phase(key, state.phases[key].title) for key in state.needs[phase_id]}
        phases[phase_id] = state.phases[phase_id]
    progress = {key: _outline(state.progress[key]) for key in (*phases, FINAL)}
    share = replace(
        state,
        checkout="",
        seen=state.start,  # With commit=true, the user's uncommitted files stay here.
        left_out=[],
        ignored=[],
        plan=replace(state.plan, phases=tuple(phases.values()), change="", problems=()),
        plan_text="",
        errand=state.errand and replace(state.errand, facts={}),
        needs={key: needs for key, needs in state.needs.items() if key == phase_id},
        order=[],
        phases=phases,
        ticked_before=set(),
        progress=progress | {phase_id: state.progress[phase_id]},
        passed=set(),
        passed_beside={},
        known_failures={},
        handed_back={},
        denied={},
        worktrees=[],
        notices={},
        jobs=[],
    )
    return dict(_STATE.dump_python(share, mode="json"))


def unpacked(job: Job) -> RunState:
    return _STATE.validate_python(job.state)


def _outline(progress: Progress) -> Progress:
    report = "\n".join(progress.reports)[:_REPORT_CHARACTERS]
    return Progress(progress.ref, progress.outcome, reports=[report] if report else [])
