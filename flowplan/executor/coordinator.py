"""The terminal's driver: a thread for each running phase, carrying turns to a provider."""

import queue
import threading
from collections.abc import Callable

from flowplan.agents.turn import Person
from flowplan.executor import finishing, paperwork, rules
from flowplan.executor.in_place import Checkout
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.spares import Spares
from flowplan.executor.turns import Turns
from flowplan.executor.workplace import Workplace
from flowplan.project.errors import FlowError

_LOOK_AGAIN = 0.5  # Another terminal may have answered a waiting phase.


class Coordinator:
    def __init__(
        self, run: Run, person: Person | None, on_activity: Callable[[str, str], None]
    ) -> None:
        self.run = run
        self.on_activity = on_activity
        self.turns = Turns(run, person, on_activity)
        self.spare = Spares(run)
        self.ended: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def drive(self) -> rules.Stop:
        threads = 0
        while True:
            if not (threads or isinstance(self.run.next(), rules.Start)):
                self.spare.settle()  # Before the run's worktrees are swept.
            # A thread still tidying up after its verdict holds a workplace, so it counts.
            step = self.run.next() if threads else finishing.next_work(self.run)
            if isinstance(step, rules.Stop) and not threads:
                return step
            active = sum(progress.active for progress in self.run.state.progress.values())
            if isinstance(step, rules.Start) and active == threads:
                for phase_id in step.phases:
                    self.run.note("claimed", phase=phase_id)
                    # Daemons, so that Ctrl-C ends the process and the watcher ends the agents.
                    threading.Thread(
                        target=self._thread, args=[phase_id], name=phase_id, daemon=True
                    ).start()
                    threads += 1
            threads -= self._wait_for_one()

    def _wait_for_one(self) -> bool:
        try:
            error = self.ended.get(timeout=_LOOK_AGAIN)
        except queue.Empty:
            self.spare.tend()
            return False
        if error:
            raise error
        return True

    def _thread(self, phase_id: str) -> None:
        try:
            self._work(PhaseWork(self.run, phase_id))
        except BaseException as error:
            self.ended.put(error)
        else:
            self.ended.put(None)

    def _work(self, work: PhaseWork) -> None:
        try:
            place = work.recover()
            if not work.progress.outcome:
                self.see_through(work, place)
            paperwork.after_phase(self.run, work.id)
        except FlowError as error:  # Such as git failing: the other phases finish their turns.
            self.run.halt(error)
            work.note("released")

    def see_through(self, work: PhaseWork, earlier: Workplace | None) -> None:
        place = self.workplace(earlier)
        if work.enter(place):
            self.turns.carry(work, place)
        if work.progress.outcome == "done":
            self.spare.put(place)

    def workplace(self, earlier: Workplace | None) -> Workplace:
        if self.run.state.in_place:
            return Checkout(self.run)
        if earlier and earlier.top.is_relative_to(self.run.project.scratch):
            return earlier
        return self.spare.take()
