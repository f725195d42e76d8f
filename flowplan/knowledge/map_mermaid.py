"""The map as a Mermaid flowchart, small enough to read."""

import re
from collections import Counter

from flowplan.knowledge.map_report import Report
from flowplan.knowledge.map_text import TITLES, by_kind, by_place, folded

_MOST_NODES, _MOST_EDGES, _MOST_OF_A_KIND, _MOST_LINES = 30, 60, 12, 6


def map_mermaid(report: Report) -> str:
    rows = report.get("modules") or report.get("files")
    return "\n    ".join(["flowchart LR", *(_structure(rows) if rows else _capabilities(report))])


def _node(key: str, *lines: str) -> str:
    """Whatever Mermaid or HTML could read as markup is written as a character code."""
    plain = (
        re.sub(r"[^\w .,:/-]|\b_|_\b", lambda found: f"#{ord(found[0])};", one) for one in lines
    )
    return f'{key}["{"<br>".join(plain)}"]'


def _capabilities(report: Report) -> list[str]:
    """One box for each file, or for each module of the API, with what it offers."""
    lines = [_node("project", report["path"] or report["project"] or "/")]
    for kind, found in by_kind(report).items():
        lines += [_node(kind, f"{TITLES[kind]} ({len(found)})"), f"project --> {kind}"]
        groups = by_place(found, _MOST_OF_A_KIND)
        largest = sorted(groups, key=lambda name: -len(groups[name]))
        for at, name in enumerate(largest[:_MOST_OF_A_KIND]):
            names = [one["name"] for one in groups[name]]
            rest = [f"and {len(names) - _MOST_LINES} more"] if len(names) > _MOST_LINES else []
            lines.append(
                f"{kind} --> " + _node(f"{kind}{at}", f"in {name}", *names[:_MOST_LINES], *rest)
            )
        if left := sum(len(groups[name]) for name in largest[_MOST_OF_A_KIND:]):
            lines.append(f"{kind} --> " + _node(f"{kind}_rest", f"and {left} more"))
    return lines


def boxes(
    rows: list[Report], most: int
) -> tuple[dict[str, str], Counter[tuple[str, str]], Counter[str]]:
    """The box of each name, the imports from box to box, and how many each box has a part in."""
    pairs = [(row["name"], one, count) for row in rows for one, count in row["imports"].items()]
    names = [row["name"] for row in rows]
    if len(rows) == 1:  # One file is drawn with its neighbours.
        pairs += [(one, names[0], 1) for one in rows[0].get("importers", ())]
        names = list(dict.fromkeys([*names, *(name for pair in pairs for name in pair[:2])]))
    homes = folded(names, most) | ({names[0]: names[0]} if len(rows) == 1 else {})
    weights, busy = Counter[tuple[str, str]](), Counter(dict.fromkeys(homes.values(), 0))
    for source, target, count in pairs:
        if target in homes and homes[source] != homes[target]:
            weights[homes[source], homes[target]] += count
            busy.update({homes[source]: count, homes[target]: count})
    return homes, weights, busy


def _structure(rows: list[Report]) -> list[str]:
    _, weights, busy = boxes(rows, _MOST_NODES)
    keys = {name: f"n{at}" for at, (name, _) in enumerate(busy.most_common(_MOST_NODES))}
    edges = [(pair, count) for pair, count in weights.most_common() if keys.keys() >= set(pair)]
    lines = [_node(key, name) for name, key in keys.items()]
    for (source, target), count in edges[:_MOST_EDGES]:
        lines.append(f"{keys[source]} -->{f'|{count}|' if count > 1 else ''} {keys[target]}")
    left = len(busy) - len(keys), len(weights) - len(edges[:_MOST_EDGES])
    if any(left):
        lines.append(_node("rest", f"Not drawn: {left[0]} boxes and the {left[1]} weakest arrows"))
    return lines
