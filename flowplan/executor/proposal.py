"""What a person is asked to approve before a run starts or goes on. Making one writes nothing."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from flowplan.documents import features, plan_check, record, waves
from flowplan.documents.plan import Plan, Problem
from flowplan.documents.plan_parser import MAX_BYTES, parse_plan
from flowplan.executor import furnishing, revision, sending, trust
from flowplan.executor.revision import Difference
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL_COMMANDS, Errand
from flowplan.executor.summary import begun_elsewhere
from flowplan.git import checkout
from flowplan.knowledge.plan_imports import import_warnings
from flowplan.project.errors import BadInput
from flowplan.project.files import read_text
from flowplan.project.secrets import mask
from flowplan.project.settings import Settings
from flowplan.project.templates import render


@dataclass
class Proposal:
    run: Run
    settings: Settings
    plan: Plan
    plan_file: str | None = None
    plan_text: str = ""
    requirements: dict[str, str] = field(default_factory=dict)
    inherited: list[str] = field(default_factory=list)
    ticked: set[str] = field(default_factory=set)
    skip: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errand: Errand | None = None
    was_read: bool = False  # A person approved it, as opposed to autopilot or the board.

    def __post_init__(self) -> None:
        project = self.run.project
        self.fresh = not self.run.unfinished
        self.pulled = trust.unconfirmed(project, self.settings)
        self.differences: list[Difference] = []
        if not self.fresh:
            self.differences = revision.differences(self.run.state.plan, self.plan)
            self.differences += self._left_behind()
            self.differences += changed_settings(self.run, self.settings)
        self._position = self._run_position()
        known = [phase.id for phase in self.plan.phases]
        for phase_id in self.skip:
            if phase_id not in known:
                raise BadInput(
                    f"There is no phase {phase_id} to skip. Use one of {', '.join(known)}."
                )
            if self.outcome(phase_id) == "done":
                raise BadInput(
                    f"Phase {phase_id} is merged, so it cannot be skipped. To start again without "
                    f"it, run `flowplan abandon {self.run.feature}` first."
                )

    @cached_property
    def ignored(self) -> list[str]:
        return furnishing.find_ignored(self.run.project, self.settings)

    @property
    def needs(self) -> Literal["nothing", "yes", "person"]:
        if any(difference.needs_person for difference in self.differences):
            return "person"
        # The summary of a failed phase has already shown what depends on it.
        unseen_skip = any(self.outcome(phase_id) is None for phase_id in self.skip)
        return "yes" if self.fresh or self.differences or self.pulled or unseen_skip else "nothing"

    @property
    def stale(self) -> bool:
        """Whether another process has started, revised or ended the run since this was made."""
        return self._position != self._run_position()

    @property
    def apart(self) -> bool:
        return bool(self.errand and self.errand.apart)

    @cached_property
    def to_send(self) -> list[str] | None:
        """The uncommitted files that workers would get. None if the run stays on this machine."""
        settings, run = self.settings, self.run
        if not sending.is_for_workers(settings.flat(), self.errand):
            return None
        if settings.commit or self.apart or settings.worktree_start != "here" or not self.fresh:
            return []
        given = (f":(exclude,literal){path}" for path in self.ignored)
        return sending.personal(run.project, checkout.uncommitted(run.repo, *given))

    def _run_position(self) -> list[tuple[int, str | None]]:
        return [(state.revision, state.ending) for state in self.run.history]

    def outcome(self, phase_id: str) -> str | None:
        """How the phase has ended so far, unless an edit reopens it."""
        was = self._carried.get(phase_id)
        return self.run.state.progress[was["from"]].outcome if was and was["same"] else None

    @cached_property
    def _carried(self) -> dict[str, dict[str, Any]]:
        return {} if self.fresh else revision.carried(self.run.state.plan, self.plan)

    def _left_behind(self) -> list[Difference]:
        """Taking a merged phase out of the plan does not take its work out of the run."""
        kept, state = {was["from"] for was in self._carried.values()}, self.run.state
        return [
            Difference(f"What phase {key} has merged stays, unless you abandon the run", True)
            for key in state.phases
            if key not in kept and state.progress[key].changed
        ]

    def dependents(self, phase_id: str) -> list[str]:
        return waves.dependents(self.plan, phase_id)

    @cached_property
    def _import_warnings(self) -> list[Problem]:
        return import_warnings(self.run.project, self.plan) if self.plan_file else []

    def text(self, *, advised: bool = True) -> str:
        """Advice takes the code map, which may have to be made first."""
        warnings = self._import_warnings if advised else []
        advice = [f"line {one.line}: {one.message}" for one in warnings]
        return mask(render("approval", p=self, advice=advice, **self.terms()), self.run.project)

    def terms(self) -> dict[str, Any]:
        """The order of work, what runs besides the plan's checks, and how the result arrives."""
        commands = self.settings.commands
        began = None if self.fresh else self.run.state
        apart = self.settings.worktree_start != "here" or self.apart
        return {
            "here": began.here if began else not apart,
            "commit": began.commit if began else self.settings.commit,
            "waves": [[self.plan.phase(key) for key in wave] for wave in waves.waves(self.plan)],
            "final": {name: commands.get(name) for name in FINAL_COMMANDS},
            "setup": commands.get("setup"),
            "agent": commands.get("agent") if self.settings.provider != "claude" else None,
        }

    def digest(self) -> str:
        """Changes if anything that was shown does, except advice from the code map."""
        shown = [self.plan_text, self.settings.flat(), self.text(advised=False)]
        return features.fingerprint(json.dumps(shown))

    def as_json(self) -> dict[str, Any]:
        plan = replace(self.plan, problems=(*self.plan.problems, *self._import_warnings))
        report = plan_check.report(plan, self.requirements or None)
        return report | {
            "feature": self.run.feature,
            "needs": self.needs,
            "changes": [difference.text for difference in self.differences],
            "unchecked": [p.id for p in self.plan.phases if not any(t.verify for t in p.tasks)],
            "ignored_files": self.ignored,
            "pulled_settings": self.pulled,
            "skip": {phase_id: self.dependents(phase_id) for phase_id in self.skip},
        }


def propose(run: Run, settings: Settings, skip: Sequence[str] = ()) -> Proposal:
    """For the feature's newest plan, or for its unfinished round of fixes."""
    project = run.project
    if run.unfinished and (run.state.kind != "plan" or run.state.delivered):
        return _as_approved(run, settings, skip)
    document = features.newest(project, run.feature, "plan")
    if document is None:
        return _as_approved(run, settings, skip)  # A stash or a branch switch took the file away.
    text = read_text(document.path, MAX_BYTES)
    plan, needed = parse_plan(text), requirements_of(run)
    problems = plan_check.check_plan(plan, needed)
    if errors := [problem for problem in problems if problem.severity == "error"]:
        where = project.show(document.path)
        raise BadInput(
            f"{where}:{errors[0].line}: {errors[0].message}\n"
            f"Fix the plan; `flowplan check {where}` lists every problem."
        )
    proposal = Proposal(
        run, settings, plan, project.show(document.path), text, needed or {}, skip=list(skip)
    )
    proposal.notes = [f"line {problem.line}: {problem.message}" for problem in problems]
    if proposal.fresh:
        _find_done_work(proposal, document.version)
    return proposal


def requirements_of(run: Run) -> dict[str, str] | None:
    discovery = features.newest(run.project, run.feature, "discovery")
    return plan_check.requirements(read_text(discovery.path)) if discovery else None


def changed_settings(run: Run, settings: Settings) -> list[Difference]:
    chosen = trust.confirmed(run.project)
    return [
        Difference(f"{key}: {was!r} -> {now!r}", True)
        for key, now in settings.flat().items()
        if trust.is_powerful(key) and (was := run.state.settings.get(key)) != now
        if key.startswith("commands.") or chosen.get(key, ...) != now
        if now or key != "temporal_address"  # Coming home from workers needs no leave.
    ]


def _as_approved(run: Run, settings: Settings, skip: Sequence[str]) -> Proposal:
    state = run.state
    copy = (state.plan, state.plan_file, state.plan_text, state.requirements, state.inherited)
    return Proposal(run, settings, *copy, skip=list(skip), errand=state.errand)


def _find_done_work(proposal: Proposal, version: int) -> None:
    run, plan = proposal.run, proposal.plan
    if elsewhere := begun_elsewhere(run, record.history(run.project, run.feature)):
        proposal.notes.append(elsewhere)
        return  # Its ticks stand for work that this clone does not have.
    proposal.ticked = {task.id for phase in plan.phases for task in phase.tasks if task.done}
    for earlier in features.documents(run.project, run.feature):
        if earlier.kind == "plan" and earlier.archived and earlier.version < version:
            delivered = parse_plan(read_text(earlier.path))
            proposal.ticked |= revision.already_delivered(delivered, plan)
