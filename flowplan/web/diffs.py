"""A diff between two commits or trees, ready for the macro in `html/_diff.html`."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from flowplan.git import comparing, trees
from flowplan.git.comparing import Changed
from flowplan.git.repo import Repo
from flowplan.project.errors import NotFound
from flowplan.project.layout import Project
from flowplan.project.secrets import MASK, Masker

MOST_FILES = 300
FILE_LINES, PAGE_LINES = 400, 2000  # Changed lines. A file past either gets a link to itself.
ALONE_LINES = 10_000  # Rows of a file that is shown by itself.
WIDEST = 1000
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"100644": "file", "100755": "executable", "120000": "link", trees.SUBMODULE: "submodule"}


class Line(NamedTuple):
    kind: str  # add, del, same, hunk or note
    old: int | None
    new: int | None
    parts: tuple[str, str, str]  # The middle one is what differs from the line's counterpart.


@dataclass
class File:
    path: str  # From the project's root.
    old_path: str
    change: Changed
    lines: list[Line] = field(default_factory=list)
    folded: bool = False
    cut: int = 0

    @property
    def mode(self) -> str:
        old, new = _KINDS.get(self.change.old_mode), _KINDS.get(self.change.mode)
        if old and new and old != new:
            return f"{old} → {new}"
        return "" if (new or old) == "file" else str(new or old)


@dataclass
class Diff:
    files: list[File]
    count: int  # With those that are not listed.
    added: int
    removed: int
    withheld: int  # Ignored files and env files.
    alone: bool


def between(
    project: Project,
    old: str | None,
    new: str,
    *,
    only: str | None = None,
    below: Sequence[str] = (),
    lines: bool = True,
) -> Diff:
    """With no `old`, everything is new. `only` and `below` are paths from the project's root."""
    repo = Repo(project.checkout)
    before, after = _tree(repo, old) if old else trees.empty(repo), _tree(repo, new)
    found = comparing.changed(repo, before, after, [str(project.prefix)])
    hidden = comparing.private(project, [p for one in found for p in {one.path, one.old_path}])
    files = [
        File(name_of(project, one.path), name_of(project, one.old_path), one)
        for one in found
        if hidden.isdisjoint((one.path, one.old_path))
    ]
    withheld = len(found) - len(files)
    files.sort(
        key=lambda file: file.path.startswith("flow/")
    )  # The paperwork comes after the code.
    if below:
        folders = tuple(f"{path}/" for path in below)
        files = [f for f in files if any(f"{p}/".startswith(folders) for p in (f.path, f.old_path))]
    listed = [file for file in files if file.path == only] if only else files[:MOST_FILES]
    if only and not listed:
        raise NotFound("This diff has no such file. Go back to the whole diff.")
    if lines:
        wanted = listed if only else _within_bounds(listed)
        patches = comparing.patches(repo, before, after, [file.change for file in wanted])
        masker = Masker(project)
        for file in wanted:
            rows = _lines(patches[file.change.path], masker)
            file.lines, file.cut = rows[:ALONE_LINES], max(0, len(rows) - ALONE_LINES)
    added, removed = sum(f.change.added for f in files), sum(f.change.removed for f in files)
    return Diff(listed, len(files), added, removed, withheld, bool(only))


def name_of(project: Project, path: str) -> str:
    """A path of the checkout, as a page shows it."""
    return readable(path.removeprefix(f"{project.prefix}/"))


def readable(text: str) -> str:
    """What git printed need not be UTF-8, but a page must."""
    return os.fsencode(text).decode(errors="replace")


def masked_lines(lines: list[str], masker: Masker) -> list[str]:
    """A secret may span lines. Each keeps its place, so that the numbers stay right."""
    masked = masker.mask("\n".join(lines)).split("\n")
    if len(masked) == len(lines):
        return masked
    untouched = set(masked)
    return [line if line in untouched else MASK for line in lines]


def clipped(lines: list[str]) -> list[str]:
    return [line if len(line) <= WIDEST else f"{line[:WIDEST]}…" for line in lines]


def _tree(repo: Repo, name: str) -> str:
    tree = repo.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{tree}}")
    if not tree or ":" in name:
        raise NotFound("git no longer has one side of this diff.")
    return tree


def _within_bounds(files: list[File]) -> list[File]:
    room = PAGE_LINES
    for file in files:
        size = file.change.added + file.change.removed
        file.folded = size > min(FILE_LINES, room)
        room -= 0 if file.folded else size
    return [file for file in files if not file.folded]


def _lines(patch: str, masker: Masker) -> list[Line]:
    rows: list[tuple[str, int | None, int | None]] = []
    texts, old, new, inside = [], 0, 0, False
    for line in readable(patch).split("\n"):
        sign, text = line[:1], line[1:]
        if hunk := _HUNK.match(line):
            old, new, inside, text = int(hunk[1]), int(hunk[2]), True, line
            rows.append(("hunk", None, None))
        elif not (inside := inside and sign in ("+", "-", " ", "\\")):
            continue
        elif sign == "\\":
            rows.append(("note", None, None))
            text = "No newline at the end"
        else:
            kind = {"+": "add", "-": "del", " ": "same"}[sign]
            rows.append((kind, None if sign == "+" else old, None if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
        texts.append(text)
    if not rows:
        return []
    shown = clipped(masked_lines(texts, masker))
    return _marked([Line(*row, (text, "", "")) for row, text in zip(rows, shown, strict=True)])


def _marked(lines: list[Line]) -> list[Line]:
    """Where lines were replaced one for one, single out the part of each that differs."""
    runs = [list(run) for _, run in groupby(lines, lambda line: line.kind)]
    for gone, come in pairwise(runs):
        if (gone[0].kind, come[0].kind) == ("del", "add") and len(gone) == len(come):
            for at, (one, other) in enumerate(zip(gone, come, strict=True)):
                was, now = split_at_difference(one.parts[0], other.parts[0])
                gone[at], come[at] = one._replace(parts=was), other._replace(parts=now)
    return [line for run in runs for line in run]


def split_at_difference(one: str, other: str) -> list[tuple[str, str, str]]:
    """Each line as what both begin with, its own words, and what both end with."""
    first, second = (re.findall(r"\w+|\W", text) for text in (one, other))
    start = len(os.path.commonprefix([first, second]))
    end = len(os.path.commonprefix([first[start:][::-1], second[start:][::-1]]))
    if not "".join(first[:start] + first[len(first) - end :]).strip():
        return [(one, "", ""), (other, "", "")]
    return [
        (
            "".join(words[:start]),
            "".join(words[start : len(words) - end]).replace("\r", "␍"),
            "".join(words[len(words) - end :]),
        )
        for words in (first, second)
    ]
