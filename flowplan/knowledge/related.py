"""Which source files a request is about, and which are like a change."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from flowplan.git.file_kinds import is_test
from flowplan.knowledge import history, words
from flowplan.knowledge.codemap import CodeMap, Definition
from flowplan.knowledge.index import (
    CODE,
    MESSAGES,
    PATHS,
    SYMBOLS,
    Index,
    Scores,
    best_lines,
    consult,
)
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.modules import aside_folder
from flowplan.project.layout import Project

# Fitted on the tuning half of benchmarks/related.py.
WEIGHTS = {
    "text": 1.0,
    "path": 0.4,
    "symbols": 0.4,
    "named": 0.4,
    "tests": 0.2,
    "commits": 0.6,
    "neighbours": 0.2,
    "activity": 0.4,
    "central": 0.4,
}
_PRIORS = ("activity", "central")  # They order the files that matched, and add none.
_LONGEST = 50_000  # Characters of a request that are read.
_TERMS = 48
_VOTERS = 20  # How many of the best commits or tests point at files.
_SEEDS = 5
_HALF_LIFE = 500  # Commits.
_DEFINITIONS = 3


class Related(NamedTuple):
    path: str
    definitions: list[Definition]  # The few that match best.
    line: int  # The line that matches best.


def related(project: Project, request: str, limit: int = 10) -> list[Related]:
    """Source files, best first. Tests only point at their sources."""

    def work(index: Index) -> list[Related]:
        best = ranking(signals(index, request), WEIGHTS)[:limit]
        return _described(index, best, terms_of(request))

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
            text = _scaled(index.ranked(CODE, terms))
            place = _scaled(index.ranked(PATHS, terms_of(path.rpartition(".")[0])))
            scores = {
                other: score + place.get(other, 0) / 2
                for other, score in text.items()
                if other not in changed and is_test(other) == is_test(path)
            }
            likes += [(at, turn, one, terms) for at, one in enumerate(_best(scores, limit))]
        found: dict[str, Related] = {}
        for _, _, path, terms in sorted(likes):
            if path not in found and len(found) < limit:
                [found[path]] = _described(index, [path], terms)
        return list(found.values())

    return consult(CodeMap(project), work) if first else []


def terms_of(text: str) -> Scores:
    """The words to look for, with weights. Of a long text, the longer and oft-said ones."""
    said = words.telling(text[:_LONGEST])
    terms = {word: 1 + math.log(count) for word, count in said.items()}
    kept = sorted(terms, key=lambda word: -terms[word] * min(len(word), 12))[:_TERMS]
    return {word: terms[word] for word in kept}


def signals(index: Index, request: str) -> dict[str, Scores]:
    """Each kind of evidence, as a score from 0 to 1 for the source files that have any."""
    terms, code = terms_of(request), index.code
    text, place = index.ranked(CODE, terms), index.ranked(PATHS, terms)
    commits = history.recent(index)
    said = {one: score for one, score in index.ranked(MESSAGES, terms).items() if one in commits}
    tests = {path: score + place.get(path, 0) for path, score in text.items() if is_test(path)}
    seeds = _best(_sources(code, text), _SEEDS)
    ages = (0.5 ** (age / _HALF_LIFE) for age in range(len(commits)))
    activity = _votes(zip(ages, commits.values(), strict=True))
    found = {
        "text": text,
        "path": place,
        "symbols": index.ranked(SYMBOLS, terms),
        "named": _votes((1, paths) for paths in _named(index, request[:_LONGEST])),
        "tests": _votes((tests[one] ** 2, code.imports(one)) for one in _best(tests, _VOTERS)),
        "commits": _votes((said[one] ** 2, commits[one]) for one in _best(said, _VOTERS)),
        "neighbours": _votes((text[one], code.imports(one) + code.importers(one)) for one in seeds),
        "activity": {path: math.log1p(score) for path, score in activity.items()},
        "central": {path: 1.0 for path in text.keys() | place.keys() if not aside_folder(path)},
    }
    return {name: _scaled(_sources(code, scores)) for name, scores in found.items()}


def ranking(found: Mapping[str, Scores], weights: Mapping[str, float]) -> list[str]:
    total: Scores = {path: 0 for name in found if name not in _PRIORS for path in found[name]}
    for name, scores in found.items():
        for path in scores.keys() & total.keys():
            total[path] += weights[name] * scores[path]
    return _best(total, len(total))


def _named(index: Index, request: str) -> Iterable[list[str]]:
    """For each file or identifier that the request spells out, the files that it could mean."""
    spelt = Counter(re.findall(r"\w[\w./-]*\w", request))
    for name in [name for name in spelt if words.split(name)[1:]][:_TERMS]:
        if language_of(name):
            yield [path for path in index.code.files if f"/{path}".endswith(f"/{name}")]
        elif key := words.squashed(last := name.rpartition(".")[2]):
            defined = index.named([key])
            yield [path for path, one in defined if one.name.rpartition(".")[2] == last]


def _votes(voters: Iterable[tuple[float, list[str]]]) -> Scores:
    """A voter that points at many files says less about each."""
    scores: Scores = defaultdict(float)
    for weight, paths in voters:
        for path in paths:
            scores[path] += weight / math.sqrt(len(paths))
    return scores


def is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test(path)


def _sources(code: CodeMap, scores: Scores) -> Scores:
    return {
        path: score
        for path, score in scores.items()
        if path in code.files and code.files[path].kind == "text" and is_source(path)
    }


def _scaled(scores: Scores) -> Scores:
    top = max(scores.values(), default=1)
    return {key: score / top for key, score in scores.items()}


def _best(scores: Scores, limit: int) -> list[str]:
    return sorted(scores, key=lambda key: (-scores[key], key))[:limit]


def _described(index: Index, paths: list[str], terms: Scores) -> list[Related]:
    clauses, found = [words.phrase(term) for term in terms], []
    for path in paths:
        defined = index.definitions(path)
        matched = best_lines(index.marked(path, SYMBOLS, clauses))[:_DEFINITIONS]
        line, *_ = best_lines(index.marked(path, CODE, clauses)) or [1]
        found.append(Related(path, [defined[number - 1] for number in matched], line))
    return found
