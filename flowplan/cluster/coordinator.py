"""The terminal's driver, with turns and their checks on workers and the merge queue here."""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import asdict

from flowplan.cluster import dispatch
from flowplan.cluster.dispatch import Dispatch
from flowplan.cluster.parcels import Report
from flowplan.cluster.shipping import clean_up
from flowplan.executor import rules, sending
from flowplan.executor.coordinator import Coordinator
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import Question, Turn
from flowplan.executor.workplace import Workplace
from flowplan.project.errors import FlowError
from flowplan.project.settings import Settings


class ClusterCoordinator(Coordinator):
    def __init__(self, run: Run, on_activity: Callable[[str, str], None], yes: bool) -> None:
        super().__init__(run, None, on_activity)
        cluster = dispatch.cluster_for(run.project, Settings.from_flat(run.state.settings))
        self.dispatch, self.yes = Dispatch(run, cluster), yes
        self._here = threading.Lock()  # The merge queue takes one at a time, so one worktree does.
        self._agreed_to = ""
        self._interrupted = self.dispatch.closed

    def drive(self) -> rules.Stop:
        try:
            return super().drive()
        except KeyboardInterrupt:
            with contextlib.suppress(FlowError):  # Then `flowplan cancel` says what is wrong.
                self.dispatch.close()
            raise
        finally:
            clean_up(self.run)

    def see_through(self, work: PhaseWork, earlier: Workplace | None) -> None:
        if earlier and earlier.top.is_relative_to(self.run.project.scratch):
            self.spare.put(earlier)
        sent = None
        while work.progress.active and not self._interrupted.is_set():
            step = self.run.next_for(work.id)
            if job := work.progress.job:
                self._await(work, job, is_new=job == sent)
            elif not isinstance(step, Turn | rules.Rest):
                self._do_own_steps(work)
            elif question := self._unasked():
                work.note("asked", question=asdict(question))
            elif isinstance(step, Turn) and work.can_afford():
                self.dispatch.send(work.id)
                sent = work.progress.job
            else:
                work.note("released")
        if self._interrupted.is_set():
            threading.Event().wait()  # The process is ending, and must start nothing more.

    def _unasked(self) -> Question | None:
        """Only a new base brings more of the user's files."""
        if (base := self.run.state.base) == self._agreed_to:
            return None
        if not (question := sending.unasked(self.run, self.yes)):
            self._agreed_to = base
        return question

    def _await(self, work: PhaseWork, job: str, *, is_new: bool) -> None:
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
