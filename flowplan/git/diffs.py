"""Reads the patches that `git diff` and `git log -p` print."""

import codecs
import re
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["added", "modified", "deleted", "renamed"]

_STARTS = ("diff --git ", "diff --cc ", "diff --combined ")
_HEADER = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|mode|index|(?:dis)?similarity index"
    r"|(?:rename|copy) (?:from|to)|---|\+\+\+|Binary files|GIT binary) (.*)"
)
_HUNK = re.compile(r"@@+ ((?:-\d+(?:,\d+)? )+)\+(\d+)(?:,(\d+))? @@")
_BINARY_DATA = re.compile(r"(literal|delta) \d+|[A-Za-z]\S{5,}|")
_QUOTED = r'"(?:\\.|[^"\\])*"'


@dataclass
class FileDiff:
    path: str
    old_path: str = ""  # The same as `path`, unless the file was renamed or copied.
    status: Status = "modified"
    binary: bool = False
    added: list[tuple[int, str]] = field(default_factory=list)  # Numbered as in the new file.
    removed: list[str] = field(default_factory=list)
    text: str = ""  # This file's own part of the patch.
    context: list[tuple[int, str]] = field(default_factory=list)  # Unchanged lines that it shows.

    def shown(self) -> list[tuple[int, str]]:
        """As much of the new file as the patch reveals, in order."""
        return sorted(self.added + self.context)


def parse_diff(text: str) -> list[FileDiff]:
    """One entry for each file in each commit. Anything between the patches is passed over."""
    # Not splitlines(): a form feed or a lone carriage return is content.
    lines = text.removesuffix("\n").split("\n")
    left = deque(lines)
    files = []
    while left:
        start = len(lines) - len(left)
        if (line := left.popleft()).startswith(_STARTS):
            file = _read_headers(line, left)
            while left and (hunk := _HUNK.match(left[0])):
                left.popleft()
                _read_hunk(file, hunk, left)
            file.text = "\n".join(lines[start : len(lines) - len(left)]) + "\n"
            files.append(file)
    return files


def _read_headers(first: str, left: deque[str]) -> FileDiff:
    headers = {}
    while left and (header := _HEADER.match(left[0])):
        headers[header[1]] = header[2]
        left.popleft()
    while "GIT binary" in headers and left and _BINARY_DATA.fullmatch(left[0]):
        left.popleft()

    old, new = _names(first)
    file = FileDiff(new, old, binary="Binary files" in headers or "GIT binary" in headers)
    for verb in ("rename", "copy"):
        if f"{verb} to" in headers:
            file.path = _unquote(headers[f"{verb} to"])
            file.old_path = _unquote(headers.get(f"{verb} from", old))
    if "rename to" in headers:
        file.status = "renamed"
    elif "new file mode" in headers or "copy to" in headers:
        file.status = "added"
    elif "deleted file mode" in headers:
        file.status = "deleted"
    return file


def _names(first: str) -> tuple[str, str]:
    """The two paths of a `diff` line, which git does not quote merely for holding spaces."""
    _, kind, names = first.split(" ", 2)
    if kind != "--git":
        return _unquote(names), _unquote(names)
    middle = len(names) // 2
    halves = [(names[:middle], names[middle + 1 :])]
    for pattern in (f"({_QUOTED}) (.+)", f"(.+) ({_QUOTED})", "(.+?) (b/.+)"):
        if match := re.fullmatch(pattern, names):
            halves.append((match[1], match[2]))
    old, new = map(_unquote, halves[0])
    if old == new:  # diff.noprefix
        return old, new
    pairs = [(_unprefixed(old), _unprefixed(new)) for old, new in halves]
    return pairs[0] if pairs[0][0] == pairs[0][1] else pairs[-1]


def _unprefixed(name: str) -> str:
    return _unquote(name).split("/", 1)[-1]


def _unquote(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    raw = name[1:-1].encode(errors="surrogateescape")
    try:
        raw = codecs.decode(raw, "unicode_escape").encode("latin-1")
    except UnicodeError:  # Not git's quoting after all.
        return name
    return raw.decode(errors="surrogateescape")


def _read_hunk(file: FileDiff, hunk: re.Match[str], left: deque[str]) -> None:
    """Go by the hunk's own line counts, since content can look like any header."""
    # A merge's patch has one column of signs, and one count, for each parent.
    old_counts = [int(span.partition(",")[2] or 1) for span in hunk[1].split()]
    width = len(old_counts)
    number = int(hunk[2])
    end = number + int(hunk[3] or 1)
    while left:
        if left[0].startswith("\\"):  # "\ No newline at end of file", in any language.
            left.popleft()
            continue
        signs, content = left[0][:width].ljust(width), left[0][width:]
        if (number >= end and max(old_counts) <= 0) or signs.strip("+- "):
            return
        left.popleft()
        gone = "-" in signs
        for parent, sign in enumerate(signs):
            old_counts[parent] -= sign == ("-" if gone else " ")
        if signs == "-" * width:
            file.removed.append(content)
        elif not gone:
            (file.added if signs == "+" * width else file.context).append((number, content))
            number += 1
