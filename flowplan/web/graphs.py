"""Lays a directed graph out in layers, for `html/_graph.html` to draw. No I/O."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

WIDTH, HEIGHT = 184, 52  # Of a node.
_LANE = 4  # The room that an edge takes in a layer that it only crosses.
_GAP, _STRIDE, _MARGIN = 14, 48, 6  # Within a layer, between layers, and around it all.
_LETTERS = 24
_SWEEPS = 4


class Node(NamedTuple):
    id: str
    label: str
    detail: str = ""  # The second line.
    status: str = ""  # Such as a phase's. It sets the colour and the mark.
    link: str = ""


class Box(NamedTuple):
    node: Node
    x: int
    y: int
    label: str  # Cut to fit, as is `detail`.
    detail: str


class Edge(NamedTuple):
    source: Node
    target: Node
    path: str
    back: bool  # It closes a cycle, so its arrow is at the start of `path`.


class Graph(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    edges: list[Edge]
    box_size: tuple[int, int] = (WIDTH, HEIGHT)


def layout(nodes: Sequence[Node], edges: Iterable[tuple[str, str]], *, down: bool = False) -> Graph:
    """Edges run from left to right, or `down`. Those that a longer path implies are left out."""
    by_id = {node.id: node for node in nodes}
    wanted = dict.fromkeys((a, b) for a, b in edges if a != b and a in by_id and b in by_id)
    order = _forward_order(list(by_id), wanted)
    place = {key: number for number, key in enumerate(order)}
    back = [(b, a) for a, b in wanted if place[a] > place[b]]
    forward = [edge for edge in wanted if place[edge[0]] < place[edge[1]]]
    depth, needed = _depths(order, forward)
    needed += back  # Both ends of each are on one cycle, so their layers differ.

    layers: list[list[Hashable]] = [[] for _ in range(max(depth.values(), default=-1) + 1)]
    for key in by_id:
        layers[depth[key]].append(key)
    routes: list[list[Hashable]] = []
    for number, (a, b) in enumerate(needed):
        lanes = [(number, layer) for layer in range(depth[a] + 1, depth[b])]
        for lane in lanes:
            layers[lane[1]].append(lane)
        routes.append([a, *lanes, b])
    _untangle(layers, routes)

    long, broad = (HEIGHT, WIDTH) if down else (WIDTH, HEIGHT)
    middle, breadth = _spread(layers, broad)

    def point(along: float, across: float) -> tuple[int, int]:
        x, y = round(along + _MARGIN), round(across + _MARGIN)
        return (y, x) if down else (x, y)

    def path(route: list[Hashable], start: int) -> str:
        at = start * (long + _STRIDE) + long
        steps = [("M", [point(at, middle[route[0]])])]
        for here, there in pairwise(route):
            bend, at = at + _STRIDE / 2, at + _STRIDE
            corners = ((bend, here), (bend, there), (at, there))
            steps.append(("C", [point(along, middle[key]) for along, key in corners]))
            if there != route[-1]:
                steps.append(("L", [point(at := at + long, middle[there])]))
        return "".join(verb + " ".join(f"{x},{y}" for x, y in points) for verb, points in steps)

    boxes = [
        Box(
            node,
            *point(depth[key] * (long + _STRIDE), middle[key] - broad / 2),
            _cut(node.label, _LETTERS - 3 * bool(node.status)),
            _cut(node.detail, _LETTERS + 3 - 3 * bool(node.status)),
        )
        for key, node in by_id.items()
    ]
    first_back = len(needed) - len(back)
    drawn = [
        Edge(by_id[a], by_id[b], path(route, depth[a]), number >= first_back)
        for number, ((a, b), route) in enumerate(zip(needed, routes, strict=True))
    ]
    length = max(0, len(layers) * (long + _STRIDE) - _STRIDE)
    return Graph(*point(length + _MARGIN, breadth + _MARGIN), boxes, drawn)


def _forward_order(keys: list[str], edges: Iterable[tuple[str, str]]) -> list[str]:
    """Only an edge that closes a cycle points backwards in it."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(keys)
    graph.add_edges_from(edges)
    return list(networkx.dfs_postorder_nodes(graph))[::-1]


def _depths(
    order: list[str], edges: list[tuple[str, str]]
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """Each node's layer, and the edges that no longer path implies."""
    before = defaultdict(list)
    for a, b in edges:
        before[b].append(a)
    depth: dict[str, int] = {}
    behind: dict[str, set[str]] = {}
    needed = []
    for key in order:
        depth[key] = max((depth[other] + 1 for other in before[key]), default=0)
        implied = set().union(*(behind[other] for other in before[key]))
        needed += [(other, key) for other in before[key] if other not in implied]
        behind[key] = implied.union(before[key])
    return depth, needed


def _untangle(layers: list[list[Hashable]], routes: list[list[Hashable]]) -> None:
    """Sweep to and fro, moving everything to the mean place of its neighbours."""
    before, after = defaultdict(list), defaultdict(list)
    for route in routes:
        for a, b in pairwise(route):
            before[b].append(a)
            after[a].append(b)
    place = {key: n - len(layer) / 2 for layer in layers for n, key in enumerate(layer)}
    for sweep in range(_SWEEPS + 1):
        near = after if sweep % 2 else before
        for layer in layers[::-1] if sweep % 2 else layers:
            pull = {key: fmean(place[other] for other in near[key] or [key]) for key in layer}
            layer.sort(key=pull.__getitem__)
            place |= {key: n - len(layer) / 2 for n, key in enumerate(layer)}


def _spread(layers: list[list[Hashable]], broad: int) -> tuple[dict[Hashable, float], int]:
    """The middle of everything across its layer, and the breadth of the broadest layer."""
    rooms = [[(broad if isinstance(key, str) else _LANE) + _GAP for key in one] for one in layers]
    breadth = max(map(sum, rooms), default=_GAP) - _GAP
    middle = {}
    for layer, room in zip(layers, rooms, strict=True):
        at = (breadth - sum(room)) / 2
        for key, own in zip(layer, room, strict=True):
            middle[key], at = at + own / 2, at + own
    return middle, breadth


def _cut(text: str, room: int) -> str:
    used = 0
    for number, letter in enumerate(text):
        used += 2 if unicodedata.east_asian_width(letter) in "WF" else 1
        if used > room:
            return text[: number - 1].rstrip() + "…"
    return text
