"""What answers hold, for the OpenAPI description. They are the commands' --json, and may grow."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from flowplan.board.card import Claim, Handoff
from flowplan.board.deck_states import State
from flowplan.ladder import glance

Column = Literal["todo", "doing", "blocked", "review", "done"]
Stage = Literal["discovery", "create-plan", "execute-plan", "review-code", "done"]
RunStatus = Literal["running", "completed", "failed", "interrupted"]


class Error(TypedDict):
    """`code` is the exit code that the command line would give."""

    error: str
    code: int


class Health(TypedDict):
    ok: bool
    version: str


class Git(TypedDict):
    """`changed` counts the uncommitted files."""

    branch: str | None
    head: str | None
    changed: int


class Status(TypedDict):
    """`running` has the ids of the runs that are going."""

    state: Literal["idle", "bot-running"]
    active_card: str | None
    active_cards: list[str]
    running: list[int]
    columns: dict[str, int]
    git: Git


class Page(TypedDict):
    """`next` is the `offset` of the next page, if there is one."""

    next: int | None


class Card(TypedDict):
    id: str
    name: str
    num: int | None
    title: str
    status: Column
    state: State
    kind: str
    priority: str
    area: str
    due: str
    milestone: str
    assignee: str
    claimed_by: str
    blocked_by: list[str]
    blocked_for: str
    source: str
    links: dict[str, str]
    archived: bool
    local_only: NotRequired[bool]
    withheld: NotRequired[str]


class Item(TypedDict):
    number: int
    section: str
    text: str
    done: bool


class WholeCard(Card):
    author: str
    created: float
    updated: float
    claim: Claim | None
    handoff: Handoff | None
    reviewer: str
    summary: str
    verdict: str
    parent: str
    blocks: list[str]
    body: str
    items: list[Item]
    timeline: list[dict[str, Any]]
    warnings: NotRequired[list[str]]


class Cards(Page):
    """`offline` says that the remote was asked and gave no answer; `synced`, when it last did."""

    cards: list[Card]
    total: int
    shared: bool
    offline: bool
    synced: float | None
    queued: int
    notices: list[str]


class Deck(Cards):
    """`raw` has the text of this page's cards, by id."""

    raw: dict[str, str]
    agent_context: str


class Launched(TypedDict):
    """`run` is the id of the command that now runs in the background."""

    run: int
    feature: str
    card_id: NotRequired[str]


class Cancelled(TypedDict):
    feature: str
    message: str


class Listed(TypedDict):
    feature: str
    next: Stage
    in_flight: bool
    title: str
    state: glance.State


class Features(Page):
    features: list[Listed]
    total: int


class Proof(TypedDict):
    found: bool
    looked_for: str
    strength: Literal["presence", "content"]


class Phase(TypedDict):
    id: str
    title: str
    status: Literal["pending", "running", "waiting", "done", "skipped", "failed", "blocked"]
    checked: bool
    reason: NotRequired[str]
    question: NotRequired[str]
    worker: NotRequired[str | None]
    where: NotRequired[str]


class Ask(TypedDict):
    kind: str
    phase: str
    text: str
    seen: str


class Feature(TypedDict):
    feature: str
    next: Stage
    command: str | None
    proofs: dict[str, Proof]
    phases: list[Phase]
    note: str | None
    asks: list[Ask]


class Run(TypedDict):
    id: int
    status: RunStatus
    label: str
    command: str
    folder: str
    source: str
    client: str
    session: str
    feature: str
    phase: str
    started: str
    seconds: float
    code: int | None


class RunWithOutput(Run):
    output: str


class Runs(Page):
    runs: list[Run]
