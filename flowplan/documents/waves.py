"""The order of a plan's phases. Each function expects a plan without a cycle."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from flowplan.documents.plan import Phase, Plan

if TYPE_CHECKING:
    import networkx

_TESTS = re.compile(r"\btest(?:s|ing)?\b", re.I)


def is_about_tests(phase: Phase) -> bool:
    return bool(_TESTS.search(phase.title))


def dependencies(plan: Plan) -> dict[str, tuple[str, ...]]:
    """What each phase waits for. A last phase of tests waits for all that do not wait for it."""
    needs = {phase.id: phase.depends_on for phase in plan.phases}
    if plan.phases and is_about_tests(last := plan.phases[-1]):
        after = {last.id, *dependents(plan, last.id)}
        needs[last.id] = tuple(phase_id for phase_id in needs if phase_id not in after)
    return needs


def waves(plan: Plan) -> list[list[str]]:
    import networkx

    place = {phase.id: at for at, phase in enumerate(plan.phases)}
    generations = networkx.topological_generations(_graph(plan))
    return [sorted(wave, key=place.__getitem__) for wave in generations]


def remaining_path(plan: Plan) -> dict[str, int]:
    """The weight of the heaviest chain from each phase to the end, itself included."""
    import networkx

    graph = _graph(plan)
    remaining = {phase.id: _weight(phase) for phase in plan.phases}
    for phase_id in reversed(list(networkx.topological_sort(graph))):
        remaining[phase_id] += max((remaining[later] for later in graph[phase_id]), default=0)
    return remaining


def critical_path(plan: Plan) -> list[str]:
    """The heaviest chain of phases; of equal ones, the first in the file."""
    remaining, graph = remaining_path(plan), _graph(plan)
    path, choices = [], list(remaining)
    while choices:
        path.append(max(choices, key=remaining.__getitem__))
        choices = list(graph[path[-1]])
    return path


def speedup(plan: Plan) -> float:
    """How many times faster than one phase at a time, with no limit on agents."""
    longest = max(remaining_path(plan).values(), default=0)
    return sum(map(_weight, plan.phases)) / longest if longest else 1.0


def dependents(plan: Plan, phase_id: str) -> list[str]:
    """Every phase that builds on this one, by declared dependencies alone."""
    needed_by: dict[str, list[str]] = {phase.id: [] for phase in plan.phases}
    for phase in plan.phases:
        for needed in phase.depends_on:
            needed_by[needed].append(phase.id)
    return _reachable(needed_by, phase_id)


def ancestors(plan: Plan, phase_id: str) -> list[str]:
    """Every phase that this one waits for, the tests phase's implied ones included."""
    return _reachable(dependencies(plan), phase_id)


def _reachable(edges: Mapping[str, Iterable[str]], start: str) -> list[str]:
    seen, waiting = {start}, [start]
    while waiting:
        new = set(edges[waiting.pop()]) - seen
        seen |= new
        waiting += new
    return [phase_id for phase_id in edges if phase_id in seen and phase_id != start]


def _weight(phase: Phase) -> int:
    return max(1, phase.complexity)  # Even a trivial phase takes a turn.


def _graph(plan: Plan) -> "networkx.DiGraph[str]":
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    needs = dependencies(plan)
    graph.add_nodes_from(needs)
    graph.add_edges_from((needed, phase_id) for phase_id in needs for needed in needs[phase_id])
    return graph
