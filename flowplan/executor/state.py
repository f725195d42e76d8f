"""What a run knows. It is only ever derived from the run's journal, by `events.apply`."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from flowplan.documents.plan import Phase, Plan, Task
from flowplan.executor.coverage.climb import Climb
from flowplan.project.errors import Exit

FINAL = "final"  # The final checks are run, repaired and merged as one more phase.
FINAL_COMMANDS = ("lint", "build", "test")


@dataclass(frozen=True)
class Turn:
    kind: Literal["work", "repair", "conflict"]
    tasks: tuple[str, ...]
    spends: str | None = None  # The trouble whose allowance it uses up.


@dataclass(frozen=True)
class Trouble:
    """Something that an agent must put right."""

    kind: Literal["check", "conflict", "hook", "deletion", "idle", "rejected"]
    key: str  # Turns are counted for each key. For a check, its command.
    summary: str
    output: str = ""
    task: str | None = None


@dataclass(frozen=True)
class Question:
    kind: Literal["manual", "blocked", "command", "upload"]
    text: str
    task: str | None = None  # None when an agent asked.


@dataclass(frozen=True)
class Errand:
    """A run that another command has built, and keeps the record of."""

    command: str  # What carries it on, as typed after `flowplan`.
    papers: list[str]  # Files that it was built from. An agent's edits to them are dropped.
    apart: bool  # It goes onto a branch of its own, wherever it starts.
    facts: dict[str, Any]  # That command's own.
    goal: dict[str, Any] | None = None  # The coverage that it is to reach: a Climb's first fields.


class Cluster(NamedTuple):
    """Where a run's jobs and refs have gone."""

    address: str
    queue: str
    remote: str
    namespace: str = "default"


@dataclass
class Progress:
    """One phase's position."""

    ref: str
    outcome: Literal["done", "failed", "skipped"] | None = None
    reason: str = ""
    blameless: bool = False  # It failed through no fault of its model.
    active: bool = False  # A driver has it.
    job: str | None = None  # It is with a worker, or queued for one. That outlasts a driver.
    worker: str = ""  # Who has the job, or last had one.

    base: str | None = None  # The run's tip when the phase last took it in.
    checkpoint: str | None = None
    tree: str | None = None
    commit: str | None = None  # The checkpoint, committed through the user's hooks.
    worktree: str | None = None
    editable: bool = False  # Edits in the worktree are an agent's or a person's, not a check's.

    worked: set[str] = field(default_factory=set)
    cleared: set[str] = field(default_factory=set)  # Tasks whose check has passed once.
    passed: set[tuple[str, str]] = field(default_factory=set)  # (command, tree)
    weak: set[str] = field(default_factory=set)  # Checks that passed before the work began.
    probed: bool = False
    audited: bool = False
    conflicts: list[str] = field(default_factory=list)
    before_taking_in: tuple[str, str] | None = None  # Its base and its checkpoint.
    chosen: list[str] = field(default_factory=list)  # Files whose conflict a person has settled.
    changed: bool = False
    undone: str = ""  # Copies of ignored files that the last turn edited, and that were put back.

    turn: Turn | None = None
    trouble: Trouble | None = None
    question: Question | None = None
    remarks: list[str] = field(default_factory=list)  # A person's answers and hints.
    spent: Counter[str] = field(default_factory=Counter)
    reopened: bool = False
    tier: int = 0
    turns: int = 0
    repairs: int = 0
    model: str | None = None
    reports: list[str] = field(default_factory=list)

    @property
    def whereabouts(self) -> str:
        """Empty unless it is away from this machine."""
        if not self.job or self.outcome:
            return ""
        return f"on worker {self.worker}" if self.worker else "waiting for a worker"

    @property
    def idle(self) -> bool:
        return not (self.outcome or self.question or self.active)

    @property
    def stuck_in_conflict(self) -> bool:
        return self.outcome == "failed" and bool(self.trouble and self.trouble.kind == "conflict")


@dataclass(frozen=True)
class Resolution:
    """A conflict that a person has settled."""

    phase: str | None  # None for a blocked delivery.
    paths: list[str]
    saved: str  # The ref that holds those files as they were.


@dataclass(frozen=True)
class SettledEdits:
    """With `commit=true`: uncommitted edits that were in the way, and what is to become of them."""

    before: str
    after: str
    committed: str  # The part of `after` that joins the work.


@dataclass
class RunState:
    id: str
    kind: Literal["plan", "fix", "errand"]
    checkout: str
    start: str  # What the feature's work is compared with.
    base: str  # What the next delivery is compared with. Replays and partial deliveries move it.
    tip: str
    head: str | None  # The user's HEAD, branch and files when the run began.
    branch: str | None
    seen: str
    here: bool
    commit: bool
    in_place: bool
    left_out: list[str]
    began: float = 0
    ignored: list[str] = field(default_factory=list)

    # The approved copy.
    plan: Plan = Plan("", ())
    plan_file: str | None = None  # Below the project's root. A fix run has none.
    plan_text: str = ""
    requirements: dict[str, str] = field(default_factory=dict)
    inherited: list[str] = field(default_factory=list)  # A fix run keeps its plan's checks.
    errand: Errand | None = None
    climb: Climb | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    needs: dict[str, list[str]] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)  # Longest remaining path first.
    phases: dict[str, Phase] = field(default_factory=dict)
    revision: int = 0
    ticked_before: set[tuple[str, str]] = field(default_factory=set)  # (phase title, task text)

    progress: dict[str, Progress] = field(default_factory=dict)
    passed: set[tuple[str, str]] = field(default_factory=set)  # With no stray file to lean on.
    passed_beside: dict[str, str] = field(default_factory=dict)  # A check, and such files.
    # For each (command, tree) that failed on the base too: why a new failure may hide in it.
    known_failures: dict[tuple[str | None, str | None], str] = field(default_factory=dict)
    handed_back: dict[str, None] = field(default_factory=dict)  # An ordered set.
    unrun: set[str] = field(default_factory=set)  # Checks that were handed back whole.
    denied: dict[str, None] = field(default_factory=dict)
    permitted: list[str] = field(default_factory=list)
    worktrees: list[str] = field(default_factory=list)
    notices: dict[str, list[str]] = field(default_factory=dict)

    cluster: Cluster | None = None  # Until its refs there are cleaned up.
    jobs: list[str] = field(default_factory=list)  # Sent and not returned, wanted or not.

    partial: bool = False
    unattended: bool = False  # Under autopilot.
    halt: tuple[int, str] | None = None
    kept_on: tuple[str, str] | None = None  # A branch that holds the work, and its commit.
    kept_from: str = ""  # What that branch is compared with.
    resolutions: list[Resolution] = field(default_factory=list)
    settled_edits: SettledEdits | None = None
    delivering: bool = False
    deliveries: list[tuple[str, str]] = field(default_factory=list)
    delivered: bool = False
    top: str | None = None  # The newest commit made for the user: what publishing pushes.
    ending: Literal["closed", "abandoned", "undone"] | None = None

    @property
    def blocked(self) -> bool:
        """Whether it has stopped because its result could not be delivered."""
        conflict = self.halt and self.halt[0] == Exit.CONFLICT
        return bool(conflict) and self.notices.get("blocked_tip") == [self.tip]

    def command(self, name: str) -> str | None:
        value: str | None = self.settings.get(f"commands.{name}")
        return value

    def phase(self, phase_id: str) -> Phase:
        if phase_id != FINAL:
            return self.phases[phase_id]
        checks = {
            task.verify: task.id
            for phase_id, phase in self.phases.items()
            for task in phase.tasks
            if task.verify and self.progress[phase_id].outcome == "done"
        }
        checks |= {command: f"plan.{n}" for n, command in enumerate(self.inherited, 1)}
        checks |= {command: name for name in FINAL_COMMANDS if (command := self.command(name))}
        tasks = [Task(task_id, "", True, command) for command, task_id in checks.items()]
        tasks.sort(key=lambda task: task.id in FINAL_COMMANDS and 1 + FINAL_COMMANDS.index(task.id))
        return Phase(FINAL, "Final checks", tuple(tasks))

    def phase_of(self, job: str) -> str | None:
        """None if the phase has been edited, skipped or done elsewhere since the job was sent."""
        return next((k for k, p in self.progress.items() if p.job == job and not p.outcome), None)

    def is_final_command(self, command: str) -> bool:
        return any(self.command(name) == command for name in FINAL_COMMANDS)

    def finished(self, phase_id: str) -> bool:
        return self.progress[phase_id].outcome in ("done", "skipped")
