"""The tree of agents, as plain data, and the rules that shape and mark it. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from flowplan.activity.trail import Call

SLOW_SECONDS = 30
SILENT_SECONDS = 120
UNPLACED = "unplaced"  # The group of agents whose parent is not known.
_NO_AGENT = "flowplan"  # The type of a phase that only flowplan or a person is working on.

Status = Literal["running", "waiting", "idle", "done", "failed", "stopped", "interrupted"]
AT_WORK: tuple[Status, ...] = ("running", "waiting")


@dataclass(frozen=True)
class Node:
    id: str
    kind: Literal["conversation", "agent", "run", "group"]
    type: str
    description: str
    status: Status
    started: float
    heard: float  # Its last sign of life.
    parent: str | None = None
    feature: str = ""
    stage: str = ""
    phase: str = ""
    note: str = ""  # What it waits for, why it failed, or what flowplan is doing for it.
    call: Call | None = None  # The one that is running, or waiting for approval.
    recent_calls: tuple[Call, ...] = ()
    calls: int | None = None  # None for an agent that has no transcript.
    tokens: int | None = None
    counted: bool = True  # False while a long transcript is still being added up.
    model: str = ""
    prompt: str = ""
    # These are set by `grow`.
    seconds: float = 0
    marks: tuple[Literal["waiting", "slow", "silent"], ...] = ()
    children: tuple["Node", ...] = ()

    @property
    def needs_attention(self) -> bool:
        return bool(self.marks) or self.status in ("failed", "interrupted")


class Phase(NamedTuple):
    """What flowplan knows of a phase. With no `id`, of a stage that has paused."""

    feature: str
    stage: str
    id: str
    title: str
    status: str
    note: str  # Empty while its agent has the turn.
    run_began: float
    claimed: float
    changed: float


@dataclass(frozen=True)
class Tree:
    at: float
    agents: tuple[Node, ...]

    def walk(self) -> Iterator[Node]:
        stack = list(reversed(self.agents))
        while stack:
            yield (node := stack.pop())
            stack += reversed(node.children)

    @property
    def counts(self) -> dict[str, int]:
        """Agents by status, and by the marks that are not a status."""
        agents = [node for node in self.walk() if node.kind in ("agent", "conversation")]
        marks = (mark for node in agents for mark in node.marks if mark != "waiting")
        return dict(Counter([*(node.status for node in agents), *marks]))

    def as_json(self) -> dict[str, Any]:
        return {"at": self.at, "counts": self.counts, "agents": list(map(asdict, self.agents))}


def headline(tree: Tree, keys: Sequence[str] = ()) -> list[tuple[str, str]]:
    """The counts in words, the most pressing first, each with its key."""
    order = ("waiting", "silent", "slow", "failed", "interrupted", "running", "idle", "done")
    counts, words = tree.counts, {"waiting": "waiting for you"}
    return [(f"{counts[key]} {words.get(key, key)}", key) for key in keys or order if key in counts]


def grow(nodes: Iterable[Node], phases: Sequence[Phase], now: float, since: float) -> Tree:
    """Whatever ended before `since` is left out, unless something below it is shown."""
    known = {node.id: node for node in sorted(nodes, key=lambda node: node.started)}
    for phase in phases:
        if node := _with_phase(phase, list(known.values())):
            known[node.id] = node
    for node in list(known.values()):
        if node.parent is None and node.phase:
            driver = _driver(node, known, phases)
            known |= {driver.id: driver, node.id: replace(node, parent=driver.id)}
    below: dict[str | None, list[Node]] = defaultdict(list)
    for node in known.values():
        below[node.parent if _is_placed(node, known) else UNPLACED].append(node)

    def branches(parent: str | None) -> tuple[Node, ...]:
        grown = (_marked(node, branches(node.id), now) for node in below[parent])
        return tuple(
            node
            for node in grown
            if node.children or node.status in (*AT_WORK, "idle") or node.heard >= since
        )

    top = sorted(branches(None), key=lambda node: (node.status not in AT_WORK, node.started))
    if strays := branches(UNPLACED):
        first = min(node.started for node in strays)
        group = Node(UNPLACED, "group", "", "No known parent", "done", first, first)
        top.append(_marked(group, strays, now))
    return Tree(now, tuple(top))


def with_texts(node: Node, change: Callable[[str], str]) -> Node:
    """With every text that a person, a model or a tool wrote passed through `change`."""

    def changed(call: Call) -> Call:
        return replace(call, tool=change(call.tool), aim=change(call.aim))

    names = ("type", "description", "feature", "phase", "note", "model", "prompt")
    texts: dict[str, Any] = {name: change(getattr(node, name)) for name in names}
    return replace(
        node,
        call=node.call and changed(node.call),
        recent_calls=tuple(map(changed, node.recent_calls)),
        children=tuple(with_texts(child, change) for child in node.children),
        **texts,
    )


def _with_phase(phase: Phase, nodes: list[Node]) -> Node | None:
    """The phase's latest agent, as flowplan sees it. An agent knows nothing of its checks."""
    by_id = {node.id: node for node in nodes}

    def is_its_agent(node: Node) -> bool:
        same = (node.feature, node.stage, node.phase) == phase[:3] and node.kind == "agent"
        helper = node.parent in by_id and by_id[node.parent].kind == "agent"
        return same and not helper and node.heard >= phase.run_began

    agent = next(filter(is_its_agent, reversed(nodes)), None)
    if not agent:
        if phase.status not in (*AT_WORK, "failed"):
            return None
        name, at = "/".join(phase[:3]), phase.claimed
        agent = Node(name, "agent", _NO_AGENT, "", "done", at, at, None, *phase[:3])
    agent = replace(agent, description=phase.title, heard=max(agent.heard, phase.changed))
    match phase.status:
        case "running" if phase.note or agent.status not in AT_WORK:
            return replace(agent, status="running", note=phase.note or "starting", call=None)
        case "waiting" | "failed" | "done" if agent.status != "waiting":
            return replace(agent, status=phase.status, note=phase.note, call=None)
        case "interrupted":
            return replace(agent, status="interrupted", call=None)
        case "pending" | "blocked" if agent.status == "done":
            return replace(agent, status="stopped")
    return agent


def _driver(node: Node, known: dict[str, Node], phases: Sequence[Phase]) -> Node:
    """The conversation that drives this phase's run, or else a node for the run itself."""
    work = node.feature, node.stage
    for other in known.values() if node.type == _NO_AGENT else ():
        is_open = other.kind == "conversation" and other.status in (*AT_WORK, "idle")
        if is_open and (other.feature, other.stage) == work:
            return other
    own = [one.status for one in phases if one[:2] == work and one.id != "final"]
    told = f"{own.count('done')} of {len(own)} phases done" if own else ""
    name, at = f"{node.feature}/run", node.started
    return known.get(name) or Node(name, "run", "run", told, "done", at, at, None, *work)


def _is_placed(node: Node, known: dict[str, Node]) -> bool:
    """Whether its parent is known, and it is not its own ancestor."""
    above, seen = node.parent, set()
    while above in known and above not in seen:
        seen.add(above)
        above = known[above].parent
    return node.parent is None or (node.parent in known and node.id not in seen)


def _marked(node: Node, children: tuple[Node, ...], now: float) -> Node:
    busy = [child for child in children if child.status in AT_WORK]
    under_way = any(child.status == "running" or child.call for child in busy)
    if node.kind in ("run", "group") and children:
        present = {child.status for child in children}
        order: tuple[Status, ...] = (*AT_WORK, "interrupted", "failed", "stopped", "done")
        status = next(status for status in order if status in present)
        node = replace(node, status=status, heard=max(child.heard for child in children))
    elif under_way and node.status in ("running", "idle", "done") and not node.call:
        others = f"waits for {len(busy)} agent{'s' * (len(busy) > 1)}"
        node = replace(node, status="running", note=node.note or others)
    marks: list[Literal["waiting", "slow", "silent"]] = []
    if node.status == "waiting" and node.kind in ("agent", "conversation"):
        marks.append("waiting")
    # Neither is its fault while flowplan runs its checks, or while its own agents work.
    elif node.status == "running" and not (busy or node.note):
        if node.call and now - node.call.started > SLOW_SECONDS:
            marks.append("slow")
        if now - node.heard >= SILENT_SECONDS:
            marks.append("silent")
    seconds = max((now if node.status in AT_WORK else node.heard) - node.started, 0)
    return replace(node, children=children, marks=tuple(marks), seconds=seconds)
