"""A card, who acts on it, and which column it stands in. No I/O."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from typing_extensions import TypedDict

COLUMNS = ("todo", "doing", "blocked", "review", "done")
PRIORITIES = ("P0", "P1", "P2", "P3")

# One line of a timeline: op, card, at, actor and kind, often `text`, and `to` for whom it names.
Event = dict[str, Any]


class Actor(NamedTuple):
    name: str
    seat: str  # Tells apart the checkouts that share one name.
    email: str = ""  # Empty for an agent, so that its owner's mentions are not its own.
    persona: str = ""

    def is_named(self, name: str) -> bool:
        known = (self.name, self.email, self.email.partition("@")[0])
        return bool(name) and handle(name) in map(handle, known)


@lru_cache(1024)
def handle(name: str) -> str:
    """A name as it is typed after `@to:`."""
    return "-".join(name.removeprefix("@").casefold().split())


def mentions(text: str) -> list[str]:
    found = re.findall(r"(?<!\w)@to:(\w(?:[\w.@+'-]*\w)?)", text)
    return list(dict.fromkeys(map(handle, found)))


class Claim(TypedDict):
    op: str
    actor: str
    seat: str
    persona: str
    files: list[str]
    since: float
    lease: float  # Seconds that each sign of life adds.
    until: float


class Handoff(TypedDict):
    by: str
    to: str
    context: str
    questions: list[str]
    next_step: str


class Outside(NamedTuple):
    """What a TODO.md file or a feature in this checkout says of itself. It is never stored."""

    id: str
    source: str  # The file's path from the top of the checkout, or FEATURE.
    title: str
    column: str
    created: float = 0
    depends: tuple[str, ...] = ()  # Cards' ids.
    open_items: tuple[str, ...] = ()  # The keys of its unticked BOT items.
    blocked_for: str = ""  # Why a feature stands in Blocked.


FEATURE = "feature"


@dataclass
class Card:
    id: str
    title: str
    num: int = 0  # Given by the first write that lands, unless it has a source.
    kind: Literal["task", "decision"] = "task"
    state: Literal["open", "review", "done"] = "open"
    archived: bool = False
    author: str = ""
    created: float = 0
    updated: float = 0

    priority: str = "P2"
    area: str = ""
    due: str = ""  # YYYY-MM-DD
    milestone: str = ""
    assignee: str = ""
    blocked_by: list[str] = field(default_factory=list)
    blocked_for: str = ""  # A reason that is no card.

    claim: Claim | None = None
    handoff: Handoff | None = None
    reviewer: str = ""
    summary: str = ""  # Why it was closed, approved or rejected.
    verdict: Literal["", "approved", "rejected"] = ""
    parent: str = ""  # The card that a decision is for.
    links: dict[str, str] = field(default_factory=dict)  # branch, pr, pr_state, issue, feature...

    # A card with a source keeps its text there. The board has the rest.
    source: str = ""
    settled: list[str] = field(default_factory=list)  # The items that its review or close covered.
    body: str = ""
    outside: Outside | None = None

    @property
    def name(self) -> str:
        return f"#{self.num}" if self.num and not self.source else self.id

    @property
    def typed(self) -> str:
        """Its name as a word of a shell command."""
        return str(self.num) if self.num and not self.source else shlex.quote(self.id)

    @property
    def feature(self) -> str:
        """The slug of the feature that it was promoted to, if any."""
        return self.links.get(FEATURE, "").rpartition(":")[2]

    @property
    def file(self) -> str:
        """Its TODO.md, if this checkout has one. Never a path that the board's branch names."""
        return self.outside.source if self.outside and self.outside.source != FEATURE else ""

    @property
    def progress(self) -> str:
        """Its state, except that a new item in a file reopens it."""
        reopened = self.outside and not set(self.outside.open_items) <= set(self.settled)
        return "open" if reopened else self.state

    def holder(self, now: float) -> Claim | None:
        return self.claim if self.claim and self.claim["until"] > now else None

    def is_claimed_by(self, actor: Actor) -> bool:
        """True even past the lease, until someone else takes the card."""
        claim = self.claim
        return bool(claim and (claim["actor"], claim["seat"]) == (actor.name, actor.seat))


def is_finished(card: Card) -> bool:
    ticked = card.outside and card.outside.column == "done" and card.state == "open"
    return card.progress == "done" or bool(ticked and not card.claim)


def needs(card: Card) -> list[str]:
    return [*card.blocked_by, *(card.outside.depends if card.outside else ())]


def blockers(card: Card, cards: Mapping[str, Card]) -> list[Card]:
    return [
        other
        for key in needs(card)
        if (other := cards.get(key))
        if not (other.archived or is_finished(other) or _promoted_to(other, cards) == "done")
    ]


def feature_id(card: Card) -> str:
    """The id of the feature that a promoted card became."""
    project, colon, slug = card.links[FEATURE].rpartition(":")  # In a monorepo it names both.
    return f"{project}{colon}{FEATURE}:{slug}"


def blocked_for(card: Card, cards: Mapping[str, Card]) -> str:
    """Its own reason, or that of the feature that it is or became."""
    follows = FEATURE in card.links and not is_finished(card)
    feature = cards.get(feature_id(card), card) if follows else card
    return card.blocked_for or (feature.outside.blocked_for if feature.outside else "")


def _promoted_to(card: Card, cards: Mapping[str, Card]) -> str:
    """The column of the feature that the card became, which may be in someone else's checkout."""
    if FEATURE not in card.links:
        return ""
    feature = cards.get(feature_id(card))
    return feature.outside.column if feature and feature.outside else "doing"


def column(card: Card, cards: Mapping[str, Card], now: float) -> str:
    if card.source == FEATURE and card.outside:
        return card.outside.column
    if is_finished(card):
        return "done"
    if followed := _promoted_to(card, cards):
        return followed
    if card.progress == "review":
        return "review"
    if card.blocked_for or blockers(card, cards):
        return "blocked"
    if card.holder(now):
        return "doing"
    return card.outside.column if card.outside else "todo"


def rank(card: Card) -> tuple[str, float, int, str]:
    """Sorts the best card first."""
    return card.priority, card.created, card.num, card.id
