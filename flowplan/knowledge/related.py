"""Which source files a request is about, and which are like a change."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from flowplan.git.file_kinds import is_test
from flowplan.knowledge import words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.facts import Definition
from flowplan.knowledge.index import CODE, PATHS, SYMBOLS, Index, Scores, consult
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.ranking import WEIGHTS, best, ranking, scaled, signals, terms_of
from flowplan.project.layout import Project

_DEFINITIONS = 3


class Related(NamedTuple):
    path: str
    definitions: list[Definition]  # The few that match best.
    line: int  # The line that matches best.


def related(project: Project, request: str, limit: int = 10) -> list[Related]:
    """Source files, best first. Tests only point at their sources."""

    def work(index: Index) -> list[Related]:
        paths = ranking(signals(index, request), WEIGHTS)[:limit]
        return _described(index, paths, terms_of(request))

    return consult(CodeMap(project), work) if terms_of(request) else []


def similar(project: Project, changed: Mapping[str, str], limit: int = 5) -> list[Related]:
    """Other source files that are like the text added to these, best first.

    Each changed file has its turn, so that one large file does not take every place.
    """
    sources = {path: text for path, text in changed.items() if language_of(path)}
    first = sorted(sources, key=lambda path: (is_test(path), -len(sources[path]), path))[:limit]

    def work(index: Index) -> list[Related]:
        likes = []
        for turn, path in enumerate(first):
            terms = terms_of(sources[path])
            text = scaled(index.ranked(CODE, terms))
            place = scaled(index.ranked(PATHS, terms_of(path.rpartition(".")[0])))
            scores = {
                other: score + place.get(other, 0) / 2
                for other, score in text.items()
                if other not in changed and is_test(other) == is_test(path)
            }
            likes += [(at, turn, one, terms) for at, one in enumerate(best(scores, limit))]
        found: dict[str, Related] = {}
        for _, _, path, terms in sorted(likes):
            if path not in found and len(found) < limit:
                [found[path]] = _described(index, [path], terms)
        return list(found.values())

    return consult(CodeMap(project), work) if first else []


def _described(index: Index, paths: list[str], terms: Scores) -> list[Related]:
    clauses, total, found = [words.phrase(term) for term in terms], index.size(CODE), []

    @cache
    def rarity(word: str) -> float:
        return math.log1p(total / (1 + index.count(CODE, word)))

    def best_lines(path: str, field: str) -> list[int]:
        marked = index.marked(path, field, clauses)
        return sorted(marked, key=lambda line: -math.fsum(map(rarity, marked[line])))

    for path in paths:
        defined = index.definitions(path)
        matched = [defined[line - 1] for line in best_lines(path, SYMBOLS)[:_DEFINITIONS]]
        found.append(Related(path, matched, next(iter(best_lines(path, CODE)), 1)))
    return found
