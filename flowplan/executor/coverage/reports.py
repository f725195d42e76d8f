"""Reads Cobertura and lcov, and scores a report against the lines of an earlier one. No I/O."""

import posixpath
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree

Lines = dict[str, dict[int, bool]]  # For each file, its measurable lines and whether each ran.


class Entry(NamedTuple):
    names: list[str]  # What the report may mean by it: a path below each of its source folders.
    lines: dict[int, bool]


class Gap(NamedTuple):
    path: str
    missed: int
    total: int
    spans: list[str]  # "12-18"


def parse(data: bytes) -> list[Entry]:
    """Raises ValueError. Totals that a report states are never read."""
    if data.decode("utf-8-sig", "replace").lstrip().startswith("<"):
        return list(_cobertura(data))
    return list(_lcov(data.decode("utf-8-sig", "surrogateescape")))


def _cobertura(data: bytes) -> Iterator[Entry]:
    try:
        root = ElementTree.fromstring(data)
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    sources = [(source.text or "").strip() for source in root.iter("source")]
    for file in root.iter("class"):
        name, lines = file.get("filename", ""), dict[int, bool]()
        for line in file.iterfind("lines/line"):
            _add(lines, line.get("number", ""), line.get("hits", "0"))
        yield Entry([posixpath.join(source, name) for source in (*sources, "")], lines)


def _lcov(text: str) -> Iterator[Entry]:
    entry = None
    for line in text.splitlines():
        key, _, value = line.strip().partition(":")
        if key == "SF":
            entry = Entry([value], {})
        elif key == "DA" and entry:
            number, hits, *_ = value.split(",")
            _add(entry.lines, number, hits)
        elif key == "end_of_record" and entry:
            yield entry
            entry = None
    if entry:
        raise ValueError("it is cut short")


def _add(lines: dict[int, bool], number: str, hits: str) -> None:
    lines[int(number)] = lines.get(int(number), False) or float(hits) > 0


def merged(entries: Iterable[tuple[str | None, Entry]]) -> Lines:
    """A file may come in several classes, or in several reports."""
    found: Lines = {}
    for path, entry in entries:
        if path and entry.lines:
            lines = found.setdefault(path, {})
            lines |= {n: ran or lines.get(n, False) for n, ran in entry.lines.items()}
    return found


def locate(entry: Entry, folders: list[str], top: str, tracked: Container[str]) -> str | None:
    """The repository's file that an entry is about. `folders` are where its name may start."""
    for folder in folders:
        for name in entry.names:
            if (path := posixpath.relpath(posixpath.join(folder, name), top)) in tracked:
                return path
    # Measured in a container, which had the repository somewhere else.
    for name in entry.names:
        if posixpath.isabs(name) and not name.startswith(f"{top}/"):
            parts = name.split("/")
            for at in range(2, len(parts)):
                if (path := "/".join(parts[at:])) in tracked:
                    return path
    return None


def against(base: Lines, now: Lines) -> Lines:
    """The base's own lines. One that the later report leaves out, for any reason, did not run."""
    return {
        path: {number: now.get(path, {}).get(number, False) for number in lines}
        for path, lines in base.items()
    }


def count(lines: Lines) -> tuple[int, int]:
    """How many ran, and of how many."""
    return sum(sum(each.values()) for each in lines.values()), sum(map(len, lines.values()))


def gaps(lines: Lines) -> list[Gap]:
    """The files with the most to gain come first."""
    found = [
        Gap(path, missed, len(each), list(_spans(each)))
        for path, each in lines.items()
        if (missed := len(each) - sum(each.values()))
    ]
    return sorted(found, key=lambda gap: (-gap.missed, gap.path))


def _spans(lines: dict[int, bool]) -> Iterator[str]:
    """A blank line or a comment does not end a span."""
    missed: list[int] = []
    for number, ran in [*sorted(lines.items()), (0, True)]:
        if not ran:
            missed.append(number)
        elif missed:
            yield f"{missed[0]}-{missed[-1]}" if missed[1:] else str(missed[0])
            missed = []
