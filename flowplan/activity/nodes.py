"""Each kind of agent as a node of the tree, from what was found out about it. No I/O."""

from dataclasses import replace
from typing import Any, NamedTuple

from flowplan.activity.cards import Card
from flowplan.activity.ledger import Work
from flowplan.activity.processes import Claude
from flowplan.activity.trail import RECENT_CALLS, Call, Trail
from flowplan.activity.tree import AT_WORK, UNPLACED, Node, Status
from flowplan.project.journal import Entry

_ENDINGS: dict[str, Status] = {"done": "done", "failed": "failed", "stopped": "stopped"}


class Seen(NamedTuple):
    """What a transcript tells."""

    trail: Trail
    touched: float  # When it was last written.
    calls: int
    tokens: int
    counted: bool


def conversation(session: str, seen: Seen, claude: Claude | None, work: Work | None) -> Node:
    trail = seen.trail
    status: Status = "running"
    if not claude:
        status = _ENDINGS.get(trail.ending, "interrupted")
    elif claude.status == "idle" or trail.ending:  # It is "busy" while anything it started runs.
        status = "failed" if trail.ending == "failed" else "idle"
    prompt = trail.last_prompt or trail.first_prompt
    started = max(trail.started, claude.started if claude else 0)
    heard = max(trail.heard, started, claude.since if claude else 0)
    node = Node(
        session, "conversation", "Claude Code", trail.title or prompt, status, started, heard
    )
    return _told(replace(node, prompt=prompt, **_labels(work)), seen)


def sub_agent(
    agent: str, session: str, meta: Entry, seen: Seen, claude: Claude | None, work: Work | None
) -> Node:
    trail = seen.trail
    status: Status = "running"
    if meta.get("stoppedByUser"):
        status = "stopped"
    elif meta.get("finished"):
        status = _ENDINGS.get(trail.ending, "done")
    elif not claude or seen.touched < claude.started:  # `--continue` brings no agent back.
        status = _ENDINGS.get(trail.ending, "interrupted")
    elif trail.ending and (claude.status == "idle" or not meta):
        status = _ENDINGS[trail.ending]
    node = Node(
        agent,
        "agent",
        str(meta.get("agentType") or "agent"),
        str(meta.get("description") or trail.first_prompt),
        status,
        trail.started or seen.touched,
        trail.heard or seen.touched,
        str(meta.get("parentAgentId") or session) if meta else UNPLACED,
        prompt=trail.first_prompt,
        model=str(meta.get("model") or ""),
        **_labels(work),
    )
    return _told(node, seen)


def own_agent(card: Card, heard: float, alive: bool, seen: Seen | None) -> Node:
    status: Status = "failed" if card.error else "done"
    if card.ended is None or card.asking:
        status = "interrupted" if not alive else "waiting" if card.asking else "running"
    node = Node(
        card.id,
        "agent",
        card.provider,
        f"Phase {card.phase}" if card.phase else card.stage,
        status,
        card.started,
        max(heard, seen.trail.heard if seen else 0),
        note={"waiting": card.asking, "failed": card.error}.get(status, ""),
        model=card.model,
        prompt=card.prompt,
        **_labels(Work(card.feature, card.stage, card.phase)),
    )
    if seen:
        return _told(node, seen)
    calls = tuple(Call(**call) for call in card.calls.values())
    node = replace(node, recent_calls=calls, calls=card.call_count or None)
    return replace(node, call=next(iter(open_calls(node)), None))


def open_calls(node: Node) -> list[Call]:
    at_work = node.status in AT_WORK
    return [call for call in node.recent_calls if at_work and call.ended is None]


def at_dialog(nodes: list[Node], claude: Claude, held: dict[str, Call]) -> list[Node]:
    """The nodes of one Claude Code that shows a dialog. If no call explains it, its own waits."""
    if held:
        return [
            replace(node, status="waiting", call=held[node.id]) if node.id in held else node
            for node in nodes
        ]
    return [
        replace(node, status="waiting", note=claude.waiting_for, call=None)
        if node.kind == "conversation"
        else node
        for node in nodes
    ]


def _labels(work: Work | None) -> dict[str, Any]:
    return work._asdict() if work else {}


def _told(node: Node, seen: Seen) -> Node:
    trail = seen.trail
    calls = list(trail.calls.values())
    shown = [c for c in calls[:-RECENT_CALLS] if c.ended is None] + calls[-RECENT_CALLS:]
    node = replace(
        node,
        note=node.note or (trail.error if node.status == "failed" else ""),
        recent_calls=tuple(shown),
        calls=seen.calls,
        tokens=seen.tokens,
        counted=seen.counted,
        model=trail.model or node.model,
    )
    return replace(node, call=next(iter(open_calls(node)), None))
