"""What a provider is given for one turn, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from flowplan.activity.trail import Call
from flowplan.agents.bounds import Bounds

BUDGET_SPENT = "The budget is spent. Raise it with `flowplan config budget_usd=N`, then run again."


class Person(Protocol):
    """Someone at the terminal. Safe to call from any thread."""

    def confirm(self, question: str) -> bool: ...

    def ask(self, question: str, options: list[str]) -> str:
        """One of the options, or the person's own words."""


@dataclass(frozen=True)
class Request:
    prompt: str
    folder: Path
    bounds: Bounds
    model: str | None  # None leaves the choice to the provider.
    env: dict[str, str]  # Added to the environment: FLOWPLAN_* and the worktree's PATH.
    session: str | None = None  # An earlier reply's, to carry that conversation on.
    person: Person | None = None
    budget_usd: float | None = None  # What is left to spend.
    on_activity: Callable[[str], None] = lambda activity: None  # "Edit app.py", for live progress.
    on_session: Callable[[str], None] = lambda session: None  # The conversation's id, at its start.
    on_output: Callable[[], None] = lambda: None  # A sign of life from an agent with no transcript.
    on_call: Callable[[str, Call], None] = lambda key, call: None  # Its tool calls, as they change.
    whole_prompt: str = ""  # With the brief, in case the session turns out to be lost.


@dataclass
class Reply:
    text: str = ""
    session: str | None = None
    cost_usd: float = 0.0  # Of this turn alone.
    model: str = ""  # The one that worked, from an agent that names it and has no transcript.
    handed_back: list[str] = field(default_factory=list)  # Database commands for the user to run.
    denied: list[str] = field(default_factory=list)  # Needed a permission that nobody gave.
    held: str | None = None  # An irreversible command that waits for a person.
    # Set when the turn did not finish. The reply still tells what it cost.
    error: Exception | None = None

    @property
    def question(self) -> str | None:
        last = self.text.rstrip().rpartition("\n")[2].strip().lstrip("*`")
        if not last.startswith("BLOCKED:"):
            return None
        return last.removeprefix("BLOCKED:").strip("* ") or "The agent gave no reason."


class Provider(Protocol):
    remembers: bool  # False: every prompt must carry the whole brief.

    def take_turn(self, request: Request) -> Reply:
        """Blocks until the turn ends. Several threads may call it at once."""


def quoted_cause(text: str) -> str:
    """What an agent's program said, short enough for an error's first line."""
    return " ".join(text.split())[:400]
