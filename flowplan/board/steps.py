"""What a command that plays cards remembers, and what it can be told to do next."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from flowplan.board import card_plans
from flowplan.board.store import Store
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.ladder.assignment import Assignment
from flowplan.project.errors import Exit
from flowplan.project.templates import render


@dataclass
class Job:
    """One typed command. Plain values, so that a driver can keep it between hooks."""

    verb: str  # play, flash, turn or promote; or work, for one card of it.
    card: str = ""
    name: str = ""  # The actor's, if that is not git's user.
    persona: str = ""
    hint: str = ""
    serial: bool = False
    skip: list[str] = field(default_factory=list)
    budget: float | None = None
    seen: str | None = None  # The version of the card whose checks a person has approved.

    feature: str = ""
    drives: int = 0  # How often it has begun its run.
    asks: int = 0  # How often it has asked for a document.
    taking: list[str] = field(default_factory=list)  # The cards that it claims.
    along: list[str] = field(default_factory=list)  # All of its run's cards.
    warnings: list[str] = field(default_factory=list)

    def assign(self, store: Store, stage: str, name: str, **facts: object) -> Assignment:
        """A scratch document for an agent to write."""
        path = self.document(store, name)
        path.unlink(missing_ok=True)
        self.asks += 1
        output, guidance = store.project.show(path), card_plans.guidance(store)
        prompt = render(f"board/{stage}", output=output, guidance=guidance, **facts)
        return Assignment(stage, self.feature, output, prompt)

    def document(self, store: Store, name: str) -> Path:
        return Run(store.project, self.feature).scratch("notes", name)


class Offer(NamedTuple):
    proposal: Proposal
    approved: bool  # Asking for it was enough.


class Promotion(NamedTuple):
    feature: str
    request: str
    name: str  # The card's.


@dataclass
class Ended:
    text: str
    code: int = Exit.OK
    result: dict[str, Any] = field(default_factory=dict)
