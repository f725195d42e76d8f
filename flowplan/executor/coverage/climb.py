"""How far a run has raised coverage, and when it should stop trying. No I/O."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

MAX_TURNS = 20
_PATIENCE = 2  # Turns in a row that cover no new line.


class Score(NamedTuple):
    covered: int
    total: int

    @property
    def percent(self) -> float:
        """Rounded down, so that a miss never reads as the target."""
        return self.covered * 1000 // self.total / 10


@dataclass
class Climb:
    target: float
    paths: list[str]  # Below the top of the repository. With none, the whole project.
    command: str

    before: Score | None = None
    best: Score | None = None  # Of the work that is kept.
    best_commit: str = ""
    gaps: str = ""  # What that work leaves uncovered, for the agent.
    dropped: str = ""  # Files of the last turn that were put back.
    turns: int = 0
    idle: int = 0  # Turns since coverage last rose.
    judged: bool = False  # Since the last turn.
    stopped: str = ""  # Why there are no more turns.
    problem: str = ""  # Why the last turn, or the base, could not be measured.
    output: str = ""
    in_vain: bool = False  # It stopped with nothing to deliver.

    @property
    def needed(self) -> int:
        """Lines still to cover."""
        assert self.best
        wanted = math.ceil(Decimal(str(self.target)) * self.best.total / 100)
        return max(0, wanted - self.best.covered)

    @property
    def reached(self) -> bool:
        return self.best is not None and not self.needed

    def rises(self, score: Score) -> bool:
        return self.best is None or score.covered > self.best.covered

    def reason_to_stop(self, in_trouble: bool, retries: int) -> str:
        """`in_trouble` if the last turn could not be measured, and so may be repaired."""
        if self.best is None:
            return "coverage cannot be measured"
        if self.reached:
            return "the target is reached"
        if self.turns >= MAX_TURNS:
            return f"a run has at most {MAX_TURNS} turns"
        if in_trouble:
            return "the last tests could not be accepted" if self.idle > retries else ""
        return "coverage stopped rising" if self.idle >= _PATIENCE else ""
