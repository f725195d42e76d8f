"""The tree as lines of styled text, for a terminal of some width. No I/O."""

import textwrap
from collections.abc import Container, Iterator
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from flowplan.activity.trail import Call
from flowplan.activity.tree import Node, Tree, headline

NARROW = 72  # Columns. With fewer there is no room for the figures.
NOBODY = "No agent has worked in this project lately."

Span = tuple[str, str]  # A text, and what it is: a status, a mark, "type", "label", "dim" or "".
Line = list[Span]

_SYMBOLS = {
    "running": "●",
    "waiting": "▲",
    "idle": "○",
    "done": "✓",
    "failed": "✗",
    "stopped": "■",
    "interrupted": "✗",
}
_STATUS_WIDTH = 14


class Row(NamedTuple):
    node: Node
    lines: list[Line]


def text(tree: Tree, width: int) -> str:
    if not tree.agents:
        return NOBODY
    lines = [summary(tree), [], heading(width)]
    lines += [line for row in rows(tree, width) for line in row.lines]
    return "\n".join("".join(part for part, _ in line).rstrip() for line in lines)


def summary(tree: Tree) -> Line:
    return [span for said in headline(tree) for span in ((" · ", "dim"), said)][1:]


def heading(width: int) -> Line:
    status = "STATUS".ljust(_STATUS_WIDTH) if width >= NARROW else "  "
    return _spread([(f"{status}AGENT", "dim")], _figures(width, "TIME", "CALLS", "TOKENS"), width)


def rows(tree: Tree, width: int, expanded: Container[str] = ()) -> Iterator[Row]:
    def branch(node: Node, guide: str, trunk: str, feature: str) -> Iterator[Row]:
        below = trunk + ("│  " if node.children else "   ")
        yield _row(node, tree.at, width, guide, below, node.feature != feature, node.id in expanded)
        for child in node.children:
            fork, stem = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
            yield from branch(child, trunk + fork, trunk + stem, node.feature)

    for node in tree.agents:
        yield from branch(node, "", "", "")


def pressing_rows(tree: Tree, width: int, expanded: Container[str] = ()) -> Iterator[Row]:
    for node in pressing(tree):
        yield _row(node, tree.at, width, "", "", True, node.id in expanded)


def pressing(tree: Tree) -> list[Node]:
    """Only the agents that need attention, and first the ones that wait."""
    nodes = sorted(tree.walk(), key=lambda node: "waiting" not in node.marks)
    return [one for one in nodes if one.needs_attention and one.kind in ("agent", "conversation")]


def place(node: Node) -> str:
    """Its feature, and its stage or phase unless its own description names that."""
    named = node.description.startswith((f"Phase {node.phase}", "Final checks"))
    part = ("" if named else f"phase {node.phase}") if node.phase else node.stage
    return " ".join(filter(None, (node.feature, "" if part == node.description else part)))


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    return (
        f"{hours}h{minutes:02}m"
        if hours
        else f"{minutes}m{seconds:02}s"
        if minutes
        else f"{seconds}s"
    )


def _row(
    node: Node, now: float, width: int, guide: str, below: str, new_feature: bool, expanded: bool
) -> Row:
    symbol = _SYMBOLS[node.status]
    status, margin = (f"{symbol} {node.status}", _STATUS_WIDTH) if width >= NARROW else (symbol, 2)
    label = place(node)
    first: Line = [(status, node.status), (" " * (margin - len(status)) + guide, "dim")]
    first += [(f"{node.type}  ", "type")] if node.type else []
    first += [(f"{label}  ", "label")] if label and (new_feature or node.phase) else []
    more = "" if node.counted else "+"
    figures = _figures(
        width,
        "" if node.kind == "group" else duration(node.seconds),
        "" if node.calls is None else f"{node.calls}{more}",
        "" if node.tokens is None else f"{short(node.tokens)}{more}",
    )
    indent: Line = [(" " * margin, ""), (below, "dim")]
    rest = [line] if (line := doing(node, now)) else []
    rest += _details(node, now, width - margin - len(below)) if expanded else []
    lines = [_spread([*first, (node.description, "")], figures, width)]
    return Row(node, lines + [_clipped([*indent, *line], width) for line in rest])


def doing(node: Node, now: float) -> Line:
    line: Line = []
    if "silent" in node.marks:
        line += [(f"silent for {duration(now - node.heard)}", "silent"), (" · ", "dim")]
    if call := node.call:
        age = duration(now - call.started)
        if "waiting" in node.marks:
            wanted = "an answer" if call.tool == "AskUserQuestion" else "approval"
            line += [(f"needs {wanted}, {age}", "waiting")]
        else:
            line += [(f"slow call, {age}", "slow") if "slow" in node.marks else (age, "dim")]
        return [*line, (" · ", "dim"), *_named(call)]
    if "waiting" in node.marks:
        return [
            (f"needs you, {duration(now - node.heard)}", "waiting"),
            (" · ", "dim"),
            (node.note, ""),
        ]
    return [(node.note, "failed" if node.status == "failed" else "dim")] if node.note else line[:1]


def _details(node: Node, now: float, width: int) -> list[Line]:
    room = max(width - 8, 10)
    facts: dict[str, list[Line]] = {
        "model": [[(node.model, "")]] if node.model else [],
        "prompt": [[(part, "")] for part in textwrap.wrap(node.prompt, room, max_lines=4)],
        "says": [[(part, "")] for part in textwrap.wrap(node.note, room)]
        * (len(node.note) > room - 20),
        "calls": [_recent(call, now, node) for call in node.recent_calls],
    }
    lines = [
        [((name if not index else "").ljust(8), "dim"), *line]
        for name, values in facts.items()
        for index, line in enumerate(values)
    ]
    return lines or [[("Nothing more is known.", "dim")]]


def _recent(call: Call, now: float, node: Node) -> Line:
    ending = "failed" if call.failed else "done" if call.ended else node.status
    took = duration((call.ended or (now if node.call else node.heard)) - call.started)
    return [(_SYMBOLS[ending], ending), (f"{took:>6}  ", "dim"), *_named(call)]


def _named(call: Call) -> Line:
    return [(f"{call.tool} ", "type"), (call.aim, "")]


def short(count: int) -> str:
    for size, unit in ((10**9, "B"), (10**6, "M"), (1000, "k")):
        if count >= size * 0.99995:
            return f"{count / size:.1f}{unit}"
    return str(count)


def _figures(width: int, time: str, calls: str, tokens: str) -> str:
    return f"{time:>8}{calls:>7}{tokens:>9}" if width >= NARROW else f" {time}"


def _spread(left: Line, right: str, width: int) -> Line:
    left = _clipped(left, width - len(right))
    gap = width - len(right) - sum(cell_len(part) for part, _ in left)
    return [*left, (" " * gap + right, "dim")]


def _clipped(line: Line, room: int) -> Line:
    if sum(cell_len(part) for part, _ in line) <= room:
        return line
    kept: Line = []
    for part, kind in line:
        if cell_len(part) >= room:
            return [*kept, (set_cell_size(part, max(room - 1, 0)) + "…", kind)]
        kept.append((part, kind))
        room -= cell_len(part)
    return kept
