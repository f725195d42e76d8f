"""One attempt at a job, in a worker's clone."""

import shutil
import threading
from dataclasses import asdict, replace
from typing import Any

from flowplan.cluster import parcels
from flowplan.cluster.parcels import Job, Report
from flowplan.cluster.shipping import Shipping, ref_of
from flowplan.executor import events, furnishing, rules
from flowplan.executor.installs import layer_of
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import Turn
from flowplan.executor.turns import Turns
from flowplan.executor.workplace import Workplace
from flowplan.executor.worktree import Worktree
from flowplan.project import journal
from flowplan.project.errors import Refused
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.project.settings import load_settings
from flowplan.shell import orphans


class Stopped(Exception):
    pass


class Replica(Run):
    """The run as a worker has it. Its journal, refs and worktree belong to one of its slots."""

    def __init__(self, project: Project, job: Job, slot: str) -> None:
        super().__init__(project, job.feature)
        self.job, self.folder = job, project.state / "worker" / slot
        self.stopping = threading.Event()
        ignored = furnishing.find_ignored(project, load_settings(project))
        self._runs.append(replace(parcels.unpacked(job), id=slot, ignored=ignored))

    def next_for(self, phase_id: str) -> rules.PhaseStep:
        step = super().next_for(phase_id)
        return step if parcels.is_a_workers(step, phase_id) else rules.Rest()

    def note(self, event: str, /, **facts: Any) -> None:
        if self.stopping.is_set():  # A killed agent or check has not failed.
            raise Stopped
        super().note(event, **facts)

    @property
    def spent(self) -> float:
        return self.job.spent + super().spent


class Slot:
    """Room for one job at a time. It keeps its worktree from one job of a run to the next."""

    def __init__(self, project: Project, number: int) -> None:
        self.project, self.name = project, f"worker-{number}"
        self._run_id = ""

    def open(self, job: Job) -> Worktree:
        run = Replica(self.project, job, self.name)
        shutil.rmtree(run.folder, ignore_errors=True)
        place = Worktree(run, run.scratch("worktrees", self.name))
        if self._run_id != job.state["id"] or not place.exists():
            place.remove()
            shutil.rmtree(layer_of(run), ignore_errors=True)
            place.register()
            self._run_id = job.state["id"]
        return place


class Attempt(PhaseWork):
    run: Replica

    def __init__(self, shipping: Shipping, job: Job, number: int, so_far: Report) -> None:
        self.shipping, self.job, self.id = shipping, job, job.phase
        self.report = so_far  # Always what another worker could go on from.
        self.stopping = threading.Event()
        self.is_wanted = True
        self._ref = ref_of(job.state["id"], f"{job.id}/{number}")

    def carry_out(self, slot: Slot) -> Report:
        with orphans.scope(self.job.id):
            self.shipping.fetch(self.job.refs | self.report.refs)
            place = slot.open(self.job)
            assert isinstance(place.run, Replica)
            self.run = place.run
            for entry in self.report.events:
                journal.append(self.run.folder / "journal.jsonl", entry)
            self.run.spend(self.report.spent)
            self.run.stopping = self.stopping
            try:
                self._work(place)
                self._ship()
            except Refused as refusal:
                self._fail(refusal)
        return self.report

    def _work(self, place: Worktree) -> None:
        try:
            if self.enter(place):
                Turns(self.run, None, self._show).carry(self, place)
            place.share_packages()
        except Stopped:
            self.run.stopping = threading.Event()
            self.recover()

    def advance(self, place: Workplace) -> Turn | None:
        if (turn := super().advance(place)) and self.progress.turns:
            self._ship()  # So that losing this worker loses no finished turn.
        return turn

    def stop(self) -> None:
        """From another thread. Repeat it until the attempt has ended."""
        self.stopping.set()
        orphans.end_scope(self.job.id)

    def _ship(self) -> None:
        run, checkpoint, refs = self.run, self.progress.checkpoint, self.report.refs
        known = [*self.job.refs.values(), *refs.values()]
        if checkpoint and checkpoint not in known and self.is_wanted:
            self.shipping.push(refs := {self._ref: checkpoint}, known)
        entries, _ = journal.read_from(run.folder / "journal.jsonl")
        self._tell(
            events=parcels.told(entries),
            refs=refs,
            warnings=run.state.notices.get("warnings", []),
        )

    def _fail(self, refusal: Refused) -> None:
        """The work cannot leave this clone, so the phase goes back to what last did."""
        checkpoint = str(self.progress.checkpoint)
        self.run.keep(name := f"left/{checkpoint[:12]}", checkpoint)
        reason = f"{refusal} The work is in {self.run.ref(name)}, on {self.report.worker}."
        failed = {"v": events.FORMAT, "type": "failed", "phase": self.id, "blameless": True}
        self._tell(events=[*self.report.events, failed | {"reason": reason}])

    def _tell(self, **news: Any) -> None:
        report = replace(self.report, spent=self.run.spent - self.job.spent, **news)
        masked: Any = Masker(self.run.project).mask_all(asdict(report))
        self.report = Report(**masked)

    def _show(self, phase_id: str, activity: str) -> None:
        self.report = replace(self.report, activity=Masker(self.run.project).mask(activity))
