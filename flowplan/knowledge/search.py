"""Search, by name and by what a file says. Results are plain data, with secrets masked."""

import math
import os
import re
from bisect import insort
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from flowplan.documents.brain import NOT_PAGES
from flowplan.documents.features import documents
from flowplan.git.file_kinds import is_test
from flowplan.git.shown import is_secret
from flowplan.knowledge import words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.index import CODE, PROSE, Index, consult
from flowplan.knowledge.inventory import LARGEST, File, content_hash, read, read_bytes
from flowplan.knowledge.names import Sought
from flowplan.knowledge.ranking import scaled
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project
from flowplan.project.secrets import MASK, Masker

Data = dict[str, Any]

_LONGEST, _MOST_WORDS = 1000, 40
_POOL = 20  # Files past the limit that may yet rise, by having all the words on one line.
_TEST_WEIGHT, _PROSE_WEIGHT = 0.7, 0.95
_LINES = 3
_WIDTH, _LEAD = 160, 40


def search(
    project: Project,
    query: str,
    cards: Sequence[Data] = (),
    *,
    by: str = "",
    under: str = "",
    limit: int = 10,
    code: CodeMap | None = None,
) -> Data:
    """`by` is `name`, `text` or, for both, empty. `cards` are as the board lists them."""
    if not query.strip():
        raise BadInput("Say what to search for.")
    typed = " ".join(query[:_LONGEST].split()[:_MOST_WORDS])
    notices = []
    if typed != " ".join(query.split()):
        notices.append(f"Only the first {_MOST_WORDS} words or {_LONGEST:,} characters count.")
    if not words.squashed(typed):
        notices.append("Search reads letters and digits. For punctuation, use `git grep -F`.")
    code, masker = code or CodeMap(project), Masker(project)
    files = code.files | _unshared(project, code.files)
    inside = _folder(project, under, files)

    def work(index: Index) -> Data:
        names, text, every_word = [], [], True
        if by != "text":
            names = _by_name(index, Sought(typed), files, cards, inside, limit + 1)
        if by != "name":
            index.refresh(PROSE, files)
            text = _by_text(index, words.clauses(typed), " AND ", inside, limit)
            if not text and not re.search(words.QUOTED, typed):
                loose = words.clauses(" ".join(filter(words.telling, typed.split())))
                text = _by_text(index, loose, " OR ", inside, limit)
                every_word = not text
        return {
            "names": [hit | {"name": masker.mask(hit["name"])[:_WIDTH]} for hit in names[:limit]],
            "text": [_quoted(project, masker, *hit) for hit in text[:limit]],
            "every_word": every_word,
            "more": len(names) > limit or len(text) > limit,
        }

    found = consult(code, work)
    hits = found["names"] + found["text"]
    stale = _stale_notes(code) if any(hit["path"].startswith("flow/") for hit in hits) else ()
    for hit in hits:
        hit["stale"] = hit["path"] in stale
    return found | {"notices": notices}


def _stale_notes(code: CodeMap) -> Container[str]:
    from flowplan.knowledge.module_notes import outdated

    return outdated(code.project, code.files)


def _folder(project: Project, under: str, files: Iterable[str]) -> str:
    """What `path + "/"` starts with, for the paths to search."""
    if (place := (project.root / under).resolve()) == project.root:
        return ""
    inside = f"{project.show(place)}/"
    if not any(f"{path}/".startswith(inside) for path in files):
        raise BadInput(f"{under} holds none of the project's files. Check the path.")
    return inside


def _unshared(project: Project, listed: Mapping[str, File]) -> dict[str, File]:
    """flowplan's own documents are searched even where git is told to ignore them."""
    found = {}
    root = f"{project.root}/"
    walked = ((at.removeprefix(root), names) for at, _, names in os.walk(project.flow))
    for name in (f"{at}/{one}" for at, names in walked for one in names if one.endswith(".md")):
        if name in listed or name == "flow/STATE.md" or not name.isprintable():
            continue
        if name.startswith(f"flow/{NOT_PAGES}/"):
            continue
        path = project.root / name
        if path.resolve() == path and path.is_file() and path.stat().st_size <= LARGEST:
            content = read_bytes(str(path))
            found[name] = File(name, content_hash(content), len(content), "text")
    return found


def _by_name(
    index: Index,
    sought: Sought,
    files: Iterable[str],
    cards: Sequence[Data],
    inside: str,
    most: int,
) -> list[Data]:
    def candidates() -> Iterator[tuple[int | None, Data]]:
        features = _features(index.code.project, tuple(files))
        for feature in sought.among(features):
            yield sought.distance(feature), _hit("feature", feature, features[feature])
        for path, one in index.named(sought.pieces):
            distance = sought.distance(one.name, one.name.rpartition(".")[2])
            yield distance, _hit(one.kind, one.name, path, one.line)
        for path in sought.among(files):
            name = path.rpartition("/")[2]
            distance = sought.distance(path, name, name.partition(".")[0])
            if distance is not None and not is_secret(path):
                yield distance, _hit("file", name, path)
        yield from _cards(sought, cards, most)

    ranked = [
        (
            (distance + 2 * is_test(hit["path"]), len(hit["name"]), len(hit["path"]), hit["path"]),
            hit,
        )
        for distance, hit in (candidates() if sought.pieces else ())
        if distance is not None and f"{hit['path']}/".startswith(inside)
    ]
    return [hit for _, hit in sorted(ranked, key=lambda pair: pair[0])]


def _cards(sought: Sought, cards: Sequence[Data], most: int) -> Iterator[tuple[int, Data]]:
    """Only the nearest, since a word may be in thousands of titles."""
    whole, piece, bounds = sought.whole, sought.pieces[0], []
    for at, card in enumerate(cards):
        name, title = words.squashed(card["name"]), words.squashed(card["title"])
        if piece in (both := name + title):
            # The least distance that it could have. Most cards then need no closer look.
            begins = title.startswith(whole) or name.startswith(whole)
            least = 0 if whole in (name, title, both) else 1 if begins else 2
            bounds.append((least, len(card["title"]), at))
    near: list[tuple[int, int, int]] = []
    for bound in sorted(bounds):
        if len(near) >= most and near[most - 1] < bound:
            break
        name, title, kind = (cards[bound[2]][key] for key in ("name", "title", "kind"))
        distance = sought.distance(f"{name} {title}", name, title)
        if distance is not None and kind != "feature":
            insort(near, (distance, *bound[1:]))
    for distance, _, at in near[:most]:
        card = cards[at]
        about = {"id": card["id"], "card": card["name"], "status": card["status"]}
        yield distance, _hit("card", card["title"], "") | about


@lru_cache(maxsize=1)
def _features(project: Project, files: tuple[str, ...]) -> dict[str, str]:
    """Each one's newest document. They change only when `files` do."""
    newest = {one.feature: one.path for one in documents(project)}
    return {feature: project.show(path) for feature, path in newest.items()}


def _hit(kind: str, name: str, path: str, line: int | None = None) -> Data:
    return {"kind": kind, "name": name, "path": path, "line": line}


def _by_text(
    index: Index, clauses: list[str], joint: str, inside: str, limit: int
) -> list[tuple[str, dict[int, set[str]]]]:
    """The best files, each with its matching lines."""
    if not clauses:
        return []
    # Scores from two tables do not compare, so each is taken as a share of its table's best.
    pool = []
    for field, weight in ((CODE, 1), (PROSE, _PROSE_WEIGHT)):
        scores, wanted = {}, limit + _POOL
        for path, score in index.matching(field, joint.join(clauses)).items():
            if wanted and f"{path}/".startswith(inside):
                scores[path] = score * (_TEST_WEIGHT if is_test(path) else 1)
                wanted -= not is_test(path)  # No later file can overtake these.
        pool += [(score * weight, path, field) for path, score in scaled(scores).items()]
    ranked = []
    for score, path, field in sorted(pool, key=lambda one: (-one[0], one[1]))[: limit + _POOL]:
        marked: dict[int, set[str]] = {}
        for clause in clauses:
            for line, matched in index.marked(path, field, [clause]).items():
                marked.setdefault(line, set()).add(max(sorted(matched), key=len))
        together = max(map(len, marked.values()), default=0) / len(clauses)
        ranked.append((-score - together, path, marked))
    return [(path, marked) for _, path, marked in sorted(ranked)]


def _quoted(project: Project, masker: Masker, path: str, marked: dict[int, set[str]]) -> Data:
    text = read(project, path)
    lines, whole, shown = text.split("\n"), masker.mask(text), []
    best = [number for number in _best_lines(marked) if number <= len(lines)][:_LINES]
    for number in sorted(number for number in best if len(marked[number]) == len(marked[best[0]])):
        line = masker.mask(lines[number - 1]).strip()
        # One line of a longer secret, such as a private key, shows only in the whole file.
        shown.append(
            {"line": number, "text": _cut(line, marked[number]) if line in whole else MASK}
        )
    return {"path": path, "lines": shown, "matching_lines": len(marked)}


def _best_lines(marked: Mapping[int, set[str]]) -> list[int]:
    """First the lines that match the most words, and the words that the file says least."""
    said = Counter(word for found in marked.values() for word in found)
    return sorted(marked, key=lambda line: -math.fsum(1 + 1 / said[word] for word in marked[line]))


def _cut(line: str, matched: set[str]) -> str:
    """The part of a long line where the match is."""
    first = re.search("|".join(map(re.escape, matched)), line, re.IGNORECASE)
    start = max(0, min((first.start() if first else 0) - _LEAD, len(line) - _WIDTH))
    return "…" * bool(start) + line[start : start + _WIDTH] + "…" * bool(line[start + _WIDTH :])
