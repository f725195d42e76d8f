"""Carries one agent's turns to its provider, and lets `watch` and `cost` know of them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from flowplan.activity import cards, ledger, reported
from flowplan.activity.excerpts import excerpt
from flowplan.activity.ledger import Work
from flowplan.activity.trail import Call
from flowplan.agents.turn import Person, Provider, Reply, Request
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker


class Presence:
    def __init__(self, project: Project, work: Work, provider_name: str) -> None:
        self.project = project
        self.work = work
        self.card = cards.Card(*work, provider_name)
        self.masker = Masker(project)
        cards.prune(project)

    def take_turn(self, provider: Provider, request: Request) -> Reply:
        project, card = self.project, self.card
        self.masker = Masker(project)
        card.prompt = card.prompt or self._shown(request.prompt)
        card.model, card.ended = request.model or "", None
        cards.save(project, card)
        reply = provider.take_turn(
            replace(
                request,
                person=request.person and _Asked(self, request.person),
                on_session=self._session_began,
                on_output=lambda: cards.touch(project, card),
                on_call=self._called,
            )
        )
        if card.sessions:  # The user may carry the conversation on by hand.
            ledger.note(project, None, session=card.sessions[-1])
            if card.provider == "acp" and reply.cost_usd:
                reported.note(project, self.work, card.sessions[-1], reply.model, reply.cost_usd)
        card.model = reply.model or card.model
        card.ended, card.error = time.time(), self._shown(str(reply.error)) if reply.error else ""
        cards.save(project, card)
        return reply

    @contextmanager
    def asking(self, question: str) -> Iterator[None]:
        self.card.asking = self._shown(question)
        cards.save(self.project, self.card)
        try:
            yield
        finally:
            self.card.asking = ""
            cards.save(self.project, self.card)

    def _session_began(self, session: str) -> None:
        ledger.note(self.project, self.work, session=session)
        if session not in self.card.sessions:
            self.card.sessions.append(session)
            cards.save(self.project, self.card)

    def _called(self, key: str, call: Call) -> None:
        self.card.add_call(key, replace(call, aim=self._shown(call.aim)))
        cards.save(self.project, self.card)

    def _shown(self, text: str) -> str:
        return excerpt(text, self.masker)


@dataclass
class _Asked:
    """A person whose every question shows the agent as waiting."""

    presence: Presence
    person: Person

    def confirm(self, question: str) -> bool:
        with self.presence.asking(question):
            return self.person.confirm(question)

    def ask(self, question: str, options: list[str]) -> str:
        with self.presence.asking(question):
            return self.person.ask(question, options)
