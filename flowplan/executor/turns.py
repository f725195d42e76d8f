"""Carries a phase's turns to the run's provider, on this machine."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from flowplan.activity.ledger import Work
from flowplan.agents.choice import choose, provider_for
from flowplan.agents.presence import Presence
from flowplan.agents.turn import Person, Provider, Request
from flowplan.executor.briefs import prompt_for
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import Turn
from flowplan.executor.workplace import Workplace


class Turns:
    def __init__(
        self, run: Run, person: Person | None, on_activity: Callable[[str, str], None]
    ) -> None:
        self.run = run
        self.person = person
        self.on_activity = on_activity
        self.shared_session: str | None = None

    @cached_property
    def provider(self) -> Provider:
        return provider_for(self.run.project, choose(self.run.state.settings))

    def carry(self, work: PhaseWork, place: Workplace) -> None:
        isolated = self.run.state.settings["phase_isolation"]
        session, briefed = None if isolated else self.shared_session, False
        job = Work(self.run.feature, "execute-plan", work.id)
        agent = Presence(self.run.project, job, self.run.state.settings["provider"])
        while turn := work.advance(place):
            remembered = briefed and session and self.provider.remembers
            whole = prompt_for(self.run, work.id, turn, with_brief=True) if remembered else ""
            prompt = work.begin_turn(turn, with_brief=not remembered, by_provider=True)
            request = self._request(work, place, turn, prompt, session)
            reply = agent.take_turn(self.provider, replace(request, whole_prompt=whole))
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
