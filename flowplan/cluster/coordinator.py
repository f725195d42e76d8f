"""The terminal's driver, with turns and their checks on workers and the merge queue here."""

import threading
from collections.abc import Callable
from dataclasses import asdict

from flowplan.cluster import dispatch
from flowplan.cluster.dispatch import Dispatch
from flowplan.cluster.parcels import Report
from flowplan.executor import rules, sending
from flowplan.executor.coordinator import Coordinator
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import Turn
from flowplan.executor.workplace import Workplace
from flowplan.project.errors import FlowError
from flowplan.project.settings import Settings


class ClusterCoordinator(Coordinator):
    def __init__(self, run: Run, on_activity: Callable[[str, str], None], yes: bool) -> None:
        super().__init__(run, None, on_activity)
        cluster = dispatch.cluster_for(run.project, Settings.from_flat(run.state.settings))
        if run.state.cluster != cluster:
            dispatch.recall_all(run)
        self.dispatch, self.yes = Dispatch(run, cluster), yes
        self._here = threading.Lock()  # The merge queue takes one at a time, so one worktree does.
        self._interrupted = threading.Event()

    def drive(self) -> rules.Stop:
        run = self.run
        self.dispatch.recall([job for job in run.state.jobs if not run.state.phase_of(job)])
        try:
            return super().drive()
        except KeyboardInterrupt:
            self._interrupted.set()
            self.dispatch.recall(list(run.state.jobs))
            raise
        finally:
            try:
                self.dispatch.clean()
            except FlowError as error:
                run.warn(
                    f"Refs under refs/flowplan/{run.state.id}/ are left on the remote. {error}"
                )

    def see_through(self, work: PhaseWork, earlier: Workplace | None) -> None:
        if earlier and earlier.top.is_relative_to(self.run.project.scratch):
            self.spare.put(earlier)
        while work.progress.active and not self._interrupted.is_set():
            step = self.run.next_for(work.id)
            if work.progress.job:
                self._await(work, is_new=False)
            elif not isinstance(step, Turn | rules.Rest):
                self._do_own_steps(work)
            elif question := sending.unasked(self.run, self.yes):
                work.note("asked", question=asdict(question))
            elif isinstance(step, Turn) and work.can_afford():
                self.dispatch.send(work.id)
                self._await(work, is_new=True)
            else:
                work.note("released")
        if self._interrupted.is_set():
            threading.Event().wait()  # The process is ending, and must start nothing more.

    def _await(self, work: PhaseWork, *, is_new: bool) -> None:
        job = str(work.progress.job)

        def show(report: Report) -> None:
            if work.progress.job == job and report.worker != work.progress.worker:
                work.note("placed", worker=report.worker)
            self.on_activity(work.id, report.activity)

        report, error = self.dispatch.jobs.follow(job, show)
        self.dispatch.take_in(job, report)
        if report.cancelled and is_new and not self._interrupted.is_set():
            error = FlowError(
                f"Phase {work.id} was cancelled in Temporal. Run this again to go on."
            )
        if error:
            raise error

    def _do_own_steps(self, work: PhaseWork) -> None:
        with self._here:
            place = self.workplace(None)
            if work.enter(place) and work.advance(place):
                work.note("left")
            if not work.progress.worktree:
                self.spare.put(place)
