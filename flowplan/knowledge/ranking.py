"""Weighs the evidence that a request is about a source file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise

from flowplan.git.file_kinds import is_test
from flowplan.knowledge import history, words
from flowplan.knowledge.index import CODE, MESSAGES, PATHS, SYMBOLS, Index, Scores
from flowplan.knowledge.languages import language_of

# Fitted by `benchmarks/related.py --tune`, but for the last: its commits seldom name a file.
WEIGHTS = {
    "text": 1.6,  # BM25 of the file's words.
    "coverage": 1.4,  # How many of the request's words it has, however long it is.
    "pairs": 1.7,  # Words that stand side by side in both.
    "identifiers": 1.8,  # What the request writes as code.
    "path": 1.0,
    "symbols": 1.0,
    "commits": 1.4,  # Commits that said the like changed it.
    "companions": 0.9,  # It often changes with the best matches.
    "size": 0.5,
    "recent": 0.5,  # The last few dozen commits changed it.
    "tests": 0.2,  # Tests that match import it.
    "named": 4.0,  # The request gives its name.
}
_TIE_BREAKS = ("companions", "size", "recent")  # They order the files that matched, and add none.
_LONGEST = 50_000  # Characters of a request that are read.
_TERMS = 48
_VOTERS, _SEEDS, _NAMESAKES = 20, 3, 3


def is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test(path)


def terms_of(text: str) -> Scores:
    """The words to look for, with weights. Of a long text, the longer and oft-said ones."""
    said = words.telling(text[:_LONGEST])
    terms = {word: 1 + math.log(count) for word, count in said.items()}
    kept = sorted(terms, key=lambda word: -terms[word] * min(len(word), 12))[:_TERMS]
    return {word: terms[word] for word in kept}


def signals(index: Index, request: str) -> dict[str, Scores]:
    """Each kind of evidence, as a score up to 1 for the source files that have any."""
    code, request, commits = index.code, request[:_LONGEST], history.recent(index)
    sources = {path for path in index.paths(CODE) if not is_test(path)}

    def of_sources(scores: Scores) -> Scores:
        return scaled({path: scores[path] for path in scores.keys() & sources})

    typed = terms_of(request)
    terms = {word: weight * _novelty(index, word) for word, weight in typed.items()}
    text = index.ranked(CODE, terms)
    tests = {path: score for path, score in text.items() if path not in sources}
    ages = {commit: age for age, commit in enumerate(commits)}
    alike = {
        commit: score * (0.3 + _faded(ages[commit], 300))
        for commit, score in index.ranked(MESSAGES, typed).items()
        if commit in commits
    }
    lately = _votes((_faded(ages[one], 25) ** 0.5, paths) for one, paths in commits.items())
    found = {
        "text": text,
        "coverage": index.ranked(CODE, terms, once=True),
        "pairs": index.ranked(CODE, _few(_pairs(request)), once=True),
        "identifiers": index.ranked(CODE, _few(_identifiers(request)), once=True),
        "path": index.ranked(PATHS, terms),
        "symbols": index.ranked(SYMBOLS, terms),
        "commits": _votes((alike[one], commits[one]) for one in best(alike, _VOTERS)),
        "size": {path: math.log1p(code.files[path].size / 2000) for path in text},
        "recent": {path: math.log1p(score**2) for path, score in lately.items()},
        "tests": _votes((tests[one], code.imports(one)) for one in best(tests, _SEEDS)),
        "named": dict.fromkeys(_named(request, sources), 1.0),
    }
    found = {name: of_sources(scores) for name, scores in found.items()}
    together = _votes(
        (math.sqrt(_faded(ages[one], 500) / len(paths) ** 0.5), [*set(paths) - {seed}])
        for seed in ranking(found, WEIGHTS)[:_SEEDS]
        for one, paths in commits.items()
        if seed in paths
    )
    return found | {"companions": of_sources(together)}


def ranking(found: Mapping[str, Scores], weights: Mapping[str, float]) -> list[str]:
    total: Scores = {path: 0 for name in found if name not in _TIE_BREAKS for path in found[name]}
    for name, scores in found.items():
        for path in scores.keys() & total.keys():
            total[path] += weights[name] * scores[path]
    return best(total, len(total))


def scaled(scores: Scores) -> Scores:
    top = max(scores.values(), default=0) or 1
    return {key: score / top for key, score in scores.items()}


def best(scores: Scores, limit: int) -> list[str]:
    return sorted(scores, key=lambda key: (-scores[key], key))[:limit]


def _novelty(index: Index, word: str) -> float:
    """Near 0 for a word that most commits say, such as "fix"; 1 for one that none does."""
    total = index.size(MESSAGES) + 20
    return math.log(total / (index.count(MESSAGES, word) + 10)) / math.log(total / 10)


def _pairs(request: str) -> Iterable[str]:
    pairs = pairwise(words.split(request))
    return (" ".join(pair) for pair in pairs if all(map(words.telling, pair)))


def _identifiers(request: str) -> Iterable[str]:
    quoted = re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", request)))
    compound = [word for word in re.findall(r"\w+", request) if words.parts(word)[1:]]
    return map(words.squashed, quoted + compound)


def _few(terms: Iterable[str]) -> Scores:
    return dict.fromkeys([*dict.fromkeys(terms)][:_TERMS], 1.0)


def _named(request: str, sources: Iterable[str]) -> Iterable[str]:
    """A name such as `index.ts`, which many files have, names none."""
    for name in _few(filter(language_of, re.findall(r"\w[\w./-]*\w", request))):
        # Either may be the longer: a traceback gives whole paths.
        meant = [p for p in sources if f"/{p}".endswith(f"/{name}") or name.endswith(f"/{p}")]
        yield from meant if len(meant) <= _NAMESAKES else ()


def _faded(age: int, half_life: int) -> float:
    return math.pow(0.5, age / half_life)


def _votes(voters: Iterable[tuple[float, list[str]]]) -> Scores:
    """One strong vote outweighs many weak ones, and a voter for many files says less of each."""
    squares: Scores = defaultdict(float)
    for weight, paths in voters:
        for path in paths:
            squares[path] += weight**2 / math.sqrt(len(paths))
    return {path: math.sqrt(square) for path, square in squares.items()}
