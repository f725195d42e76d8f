"""The rulebook: what is next for a run, and what is next for a phase. No I/O.

Every driver asks these two functions, does what they say, and journals what happened.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from flowplan.documents.plan import Phase, Task
from flowplan.executor.coverage.climb import Climb
from flowplan.executor.state import FINAL, Progress, Question, RunState, Trouble, Turn
from flowplan.project.errors import Exit

MAX_REPAIRS = 12  # For one phase in one attempt, whatever the number of failing checks.
MODELS = ("haiku", "sonnet", "opus")


@dataclass(frozen=True)
class Start:
    phases: tuple[str, ...]


@dataclass(frozen=True)
class Wait:
    """Phases are running, and no other can start."""


@dataclass(frozen=True)
class Deliver:
    pass


@dataclass(frozen=True)
class Close:
    pass


@dataclass(frozen=True)
class Stop:
    code: int


def next_for_run(run: RunState) -> Start | Wait | Deliver | Close | Stop:
    if run.ending:
        return Stop(Exit.FAILED if run.climb and not run.climb.reached else Exit.OK)
    if run.delivered or (run.climb and run.climb.in_vain):
        return Close()
    running = sum(progress.active for progress in run.progress.values())
    if run.halt:
        return Wait() if running else Stop(run.halt[0])
    if run.delivering:  # Killed halfway. It is finished first, whatever was approved since.
        return Deliver()
    if ready := _ready(run)[: max(0, _width(run) - running)]:
        return Start(tuple(ready))
    if running:
        return Wait()
    final = run.progress[FINAL]
    if not all(map(run.finished, run.phases)):
        nothing_new = run.base == run.tip
        if not run.partial or (nothing_new and not run.deliveries):
            return _stopped(run, list(run.phases))
        if nothing_new and final.outcome == "done":
            return Stop(Exit.OK)
    if final.outcome == "done":
        return Deliver()
    return Start((FINAL,)) if final.idle else _stopped(run, [FINAL])


def _ready(run: RunState) -> list[str]:
    if run.progress[FINAL].active:  # Of a partial run: its tip must hold still.
        return []
    held_up = _behind(run, lambda phase_id: not run.finished(phase_id))
    unblocked = [
        phase_id
        for phase_id in (run.order if run.settings["wave_execution"] else run.phases)
        if not run.finished(phase_id) and phase_id not in held_up
    ]
    if run.in_place:  # A half-done phase has its edits in the checkout, so no other may start.
        unblocked = [key for key in unblocked if run.progress[key].checkpoint] or unblocked
    return [phase_id for phase_id in unblocked if run.progress[phase_id].idle]


def _behind(run: RunState, holds_up: Callable[[str], bool]) -> set[str]:
    """The phases that need such a phase, if only by way of one that was skipped or is done."""
    found: set[str] = set()
    for phase_id in run.order:  # Which has each phase after those that it needs.
        if any(need in found or holds_up(need) for need in run.needs[phase_id]):
            found.add(phase_id)
    return found


def _width(run: RunState) -> int:
    parallel = run.settings["wave_execution"] and run.settings["phase_isolation"]
    return int(run.settings["max_parallel"]) if parallel and not run.in_place else 1


def spares_wanted(run: RunState) -> tuple[int, int]:
    """The least and the most idle worktrees to have, beside those that phases are using."""
    depth: dict[str, int] = {}
    for phase_id in run.order:
        if not run.finished(phase_id):
            depth[phase_id] = 1 + max((depth.get(key, 0) for key in run.needs[phase_id]), default=0)
    stuck = _behind(run, lambda phase_id: run.progress[phase_id].outcome == "failed")
    to_come = sum(run.progress[key].idle for key in depth.keys() - stuck)
    active = [progress for progress in run.progress.values() if progress.active]
    # While flowplan's own steps are on the critical path, nothing competes with them.
    agents_work = active and all(progress.turn and progress.worktree for progress in active)
    if run.in_place or run.halt or not agents_work:
        return 0, len(run.worktrees)
    widest = max(Counter(depth.values()).values(), default=0)
    return min(to_come, min(widest, _width(run)) - len(active)), to_come


def _stopped(run: RunState, phase_ids: list[str]) -> Stop:
    failed = any(run.progress[phase_id].outcome == "failed" for phase_id in phase_ids)
    return Stop(Exit.FAILED if failed else Exit.PAUSED)


def statuses(run: RunState, alive: bool) -> dict[str, str]:
    """What the user sees. `alive` says whether anything is driving the run."""
    stuck = _behind(run, lambda phase_id: run.progress[phase_id].outcome == "failed")

    def status(phase_id: str, progress: Progress) -> str:
        if progress.outcome or progress.question:
            return progress.outcome or "waiting"
        if progress.active and alive:
            return "running"
        return "blocked" if phase_id in stuck else "pending"

    return {phase_id: status(phase_id, progress) for phase_id, progress in run.progress.items()}


@dataclass(frozen=True)
class Check:
    task: str
    command: str
    queued: bool = False  # Done while holding the merge queue.


@dataclass(frozen=True)
class Audit:
    """Look for conflict markers, lost files and work that was not done."""


@dataclass(frozen=True)
class Settle:
    """Stop raising coverage, and keep the best work that was measured."""

    why: str


@dataclass(frozen=True)
class TakeIn:
    pass


@dataclass(frozen=True)
class Commit:
    pass


@dataclass(frozen=True)
class Merge:
    pass


@dataclass(frozen=True)
class Fail:
    reason: str


@dataclass(frozen=True)
class Rest:
    """The phase has its verdict, waits for a person, or may not have another turn just now."""


PhaseStep = Turn | Question | Check | Audit | Settle | TakeIn | Commit | Merge | Fail | Rest


def next_for_phase(run: RunState, phase_id: str) -> PhaseStep:
    step = _next_step(run, run.phase(phase_id), run.progress[phase_id])
    return Rest() if run.halt and isinstance(step, Turn) else step


def needs_queue(step: PhaseStep) -> bool:
    return isinstance(step, TakeIn | Commit | Merge) or (isinstance(step, Check) and step.queued)


def _next_step(run: RunState, phase: Phase, progress: Progress) -> PhaseStep:
    if progress.outcome or progress.question:
        return Rest()
    if progress.turn:
        return progress.turn
    if run.climb and not run.climb.stopped:
        return _climb(run, run.climb, phase.tasks[0], progress)
    if progress.trouble:
        return _answer(run, phase, progress, progress.trouble)
    if progress.conflicts:
        return Audit()
    unproven = [task for task in phase.tasks if not _proven(run, progress, task)]
    for tasks in turns_of(phase) if phase.id != FINAL else ():
        if todo := [task for task in tasks if task.id not in progress.worked]:
            if todo[0].manual:
                return Question("manual", todo[0].text, todo[0].id)
            return Turn("work", tuple(task.id for task in todo))
        if tasks[-1] in unproven and tasks[-1].id not in progress.cleared:
            return Check(tasks[-1].id, str(tasks[-1].verify))
    if not progress.audited:
        return Audit()
    if progress.base != run.tip:
        return TakeIn()
    if unproven:
        return Check(unproven[0].id, str(unproven[0].verify), queued=True)
    return Commit() if run.commit and not progress.commit else Merge()


def _climb(run: RunState, climb: Climb, task: Task, progress: Progress) -> Check | Settle | Turn:
    if not (climb.judged or progress.trouble):
        return Check(task.id, climb.command)
    if why := climb.reason_to_stop(bool(progress.trouble), int(run.settings["max_verify_retries"])):
        return Settle(why)
    return Turn("repair" if progress.trouble else "work", (task.id,))


def _proven(run: RunState, progress: Progress, task: Task) -> bool:
    result = (task.verify, progress.tree)
    return not task.verify or result in progress.passed or result in run.passed


def turns_of(phase: Phase) -> Iterator[list[Task]]:
    """A turn covers the tasks up to the next check. A task for a person stands alone."""
    tasks: list[Task] = []
    for task in phase.tasks:
        if task.manual and tasks:
            yield tasks
            tasks = []
        tasks.append(task)
        if task.verify or task.manual:
            yield tasks
            tasks = []
    if tasks:
        yield tasks


def _answer(run: RunState, phase: Phase, progress: Progress, trouble: Trouble) -> Turn | Fail:
    everything = tuple(task.id for task in phase.tasks if not task.manual)
    tasks = (trouble.task,) if trouble.task else everything
    retries = int(run.settings["max_verify_retries"])
    if trouble.kind == "rejected":
        return Turn("repair", tasks)
    if trouble.kind == "idle":
        return Turn("work", tasks, trouble.key)
    if trouble.kind == "conflict":
        allowed = progress.spent[trouble.key] < max(1, retries)
        return Turn("conflict", tasks, trouble.key) if allowed else Fail(trouble.summary)
    if progress.reopened and trouble.kind == "check" and phase.id != FINAL:
        own = next(turn for turn in turns_of(phase) if turn[-1].id == trouble.task)
        if not own[-1].manual:  # A new attempt starts from the tasks, and has all its repairs.
            return Turn("work", tuple(task.id for task in own))
    repairs = sum(count for key, count in progress.spent.items() if not key.startswith("conflict "))
    allowance = max(1, retries) if progress.reopened or trouble.kind == "deletion" else retries
    if progress.spent[trouble.key] < allowance and repairs < MAX_REPAIRS:
        return Turn("repair", tasks, trouble.key)
    return Fail(trouble.summary)


def model_for(run: RunState, phase_id: str) -> str | None:
    if not run.settings["model_routing"]:
        return None
    complexity = run.phase(phase_id).complexity
    tier = (complexity > 3) + (complexity > 5) + run.progress[phase_id].tier
    return MODELS[min(tier, len(MODELS) - 1)]
