"""One attempt at a job, in a worker's clone."""

import threading
from dataclasses import asdict, replace
from typing import Any

from flowplan.agents.turn import Reply
from flowplan.cluster import parcels
from flowplan.cluster.parcels import Job, Report
from flowplan.cluster.shipping import Shipping, Unfit, ref_of
from flowplan.cluster.slots import Replica, Slot, Stopped
from flowplan.executor import events
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.turns import Turns
from flowplan.executor.workplace import Workplace
from flowplan.executor.worktree import Worktree
from flowplan.project import journal
from flowplan.project.secrets import Masker
from flowplan.shell import orphans


class Attempt(PhaseWork):
    run: Replica

    def __init__(self, shipping: Shipping, job: Job, number: int, so_far: Report) -> None:
        self.shipping, self.job, self.id = shipping, job, job.phase
        self.report = so_far  # Always what another worker could go on from.
        self.stopping = threading.Event()
        self.is_wanted = True
        self._ref = ref_of(job.state["id"], f"{job.id}/{number}")
        self._pushed: str | None = None

    def carry_out(self, slot: Slot) -> Report:
        with orphans.scope(self.job.id):
            self.shipping.fetch(self.job.refs | self.report.refs)
            self.run, place = slot.open(self.job)
            for entry in self.report.events:
                journal.append(self.run.folder / "journal.jsonl", entry)
            self.run.spend(self.report.spent)
            try:
                self._work(place)
                self._ship()
            except Unfit as refusal:
                self._fail(refusal)
            finally:
                self._keep_unshipped()
                if self.run.state.notices.get("submodule_edits"):
                    slot.set_aside()
        return self.report

    def _work(self, place: Worktree) -> None:
        self.run.stopping = self.stopping
        try:
            if self.enter(place):
                Turns(self.run, None, self._show).carry(self, place)
            place.share_packages()
        except Stopped:
            self.run.stopping = threading.Event()
            self.recover()

    def end_turn(self, place: Workplace, reply: Reply) -> None:
        super().end_turn(place, reply)
        self._ship()  # So that losing this worker loses no finished turn.

    def stop(self) -> None:
        """From another thread. Repeat it until the attempt has ended."""
        self.stopping.set()
        orphans.end_scope(self.job.id)

    @property
    def _known(self) -> list[str]:
        return [*self.job.refs.values(), *self.report.refs.values()]

    @property
    def _unshipped(self) -> str | None:
        return None if self.progress.checkpoint in self._known else self.progress.checkpoint

    def _ship(self) -> None:
        refs = self.report.refs
        if checkpoint := self._unshipped:
            if not self.is_wanted:
                return
            self._pushed = self.shipping.extend(self._ref, self._pushed, checkpoint, self._known)
            refs = {self._ref: checkpoint}
        entries, _ = journal.read_from(self.run.folder / "journal.jsonl")
        warnings = self.run.state.notices.get("warnings", [])
        self._tell(events=parcels.told(entries), refs=refs, warnings=warnings)

    def _keep_unshipped(self) -> str | None:
        if not (checkpoint := self._unshipped):
            return None
        self.run.keep(name := f"left/{checkpoint[:12]}", checkpoint)
        return self.run.ref(name)

    def _fail(self, refusal: Unfit) -> None:
        """The work cannot leave this clone, so the phase goes back to what last did."""
        reason = f"{refusal} The work is in {self._keep_unshipped()}, on {self.report.worker}."
        failed = {"v": events.FORMAT, "type": "failed", "phase": self.id, "blameless": True}
        self._tell(events=[*self.report.events, failed | {"reason": reason}])

    def _tell(self, **news: Any) -> None:
        report = replace(self.report, spent=self.run.spent - self.job.spent, **news)
        masked: Any = Masker(self.run.project).mask_all(asdict(report))
        self.report = Report(**masked)

    def _show(self, phase_id: str, activity: str) -> None:
        self.report = replace(self.report, activity=Masker(self.run.project).mask(activity))
