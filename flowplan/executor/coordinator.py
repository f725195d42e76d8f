"""The terminal's driver: a thread for each running phase, carrying turns to a provider."""

import queue
import threading
from collections.abc import Callable

from flowplan.activity.ledger import Work
from flowplan.agents.choice import provider_for
from flowplan.agents.presence import Presence
from flowplan.agents.turn import Person, Request
from flowplan.executor import finishing, paperwork, rules
from flowplan.executor.in_place import Checkout
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import Turn
from flowplan.executor.workplace import Workplace
from flowplan.executor.worktree import Worktree
from flowplan.project.errors import FlowError

_LOOK_AGAIN = 0.5  # Another terminal may have answered a waiting phase.


class Coordinator:
    def __init__(
        self, run: Run, person: Person | None, on_activity: Callable[[str, str], None]
    ) -> None:
        self.run = run
        self.person = person
        self.on_activity = on_activity
        self.provider = provider_for(
            run.project, run.state.settings["provider"], run.state.command("agent")
        )
        self.spare: queue.SimpleQueue[Workplace] = queue.SimpleQueue()
        self.ended: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        self.shared_session: str | None = None

    def drive(self) -> rules.Stop:
        threads = 0
        while True:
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
                place = self._workplace(place)
                if work.enter(place):
                    self._carry_turns(work, place)
                if work.progress.outcome == "done":
                    self.spare.put(place)
            paperwork.after_phase(self.run, work.id)
        except FlowError as error:  # Such as git failing: the other phases finish their turns.
            self.run.halt(error)
            work.note("released")

    def _workplace(self, earlier: Workplace | None) -> Workplace:
        if self.run.state.in_place:
            return Checkout(self.run)
        if earlier and earlier.top.is_relative_to(self.run.project.scratch):
            return earlier
        try:
            return self.spare.get_nowait()
        except queue.Empty:
            return Worktree.create(self.run)

    def _carry_turns(self, work: PhaseWork, place: Workplace) -> None:
        isolated = self.run.state.settings["phase_isolation"]
        session, briefed = None if isolated else self.shared_session, False
        job = Work(self.run.feature, "execute-plan", work.id)
        agent = Presence(self.run.project, job, self.run.state.settings["provider"])
        while turn := work.advance(place):
            remembered = briefed and session and self.provider.remembers
            prompt = work.begin_turn(turn, with_brief=not remembered)
            reply = agent.take_turn(
                self.provider, self._request(work, place, turn, prompt, session)
            )
            session = self.shared_session = reply.session
            briefed = True
            work.end_turn(place, reply)

    def _request(
        self, work: PhaseWork, place: Workplace, turn: Turn, prompt: str, session: str | None
    ) -> Request:
        model = work.progress.model
        env = {
            "FLOWPLAN_STAGE": "execute-plan",
            "FLOWPLAN_FEATURE": self.run.feature,
            "FLOWPLAN_PHASE": work.id,
            "FLOWPLAN_TASKS": " ".join(turn.tasks),
            "FLOWPLAN_TURN": turn.kind,
            "FLOWPLAN_MODEL": model or "",
        }
        budget = self.run.state.settings["budget_usd"]
        return Request(
            prompt,
            place.root,
            work.bounds(place),
            model,
            place.env | env,
            session,
            self.person,
            budget and max(budget - self.run.spent, 0.01),
            lambda activity: self.on_activity(work.id, activity),
        )
