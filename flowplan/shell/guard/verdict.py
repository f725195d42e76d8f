"""The guard's four answers."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Action = Literal["pass", "ask", "hand_back", "deny"]

# A person can wave "ask" through, so it must never hide a database command on the same line.
_MILDEST_FIRST = ("pass", "ask", "hand_back", "deny")


class Verdict(NamedTuple):
    action: Action
    reason: str


PASS = Verdict("pass", "")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: _MILDEST_FIRST.index(verdict.action), default=PASS)


def ask(cause: str) -> Verdict:
    return Verdict("ask", f"{cause}, so a person must allow it first.")
