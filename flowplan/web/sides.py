"""A conflict's files as the page shows them, and the choices that its form sends back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from flowplan.executor.conflicts import Case
from flowplan.executor.state import FINAL
from flowplan.git import comparing, hunks, trees
from flowplan.git.clashes import LINK, Choice, Clash, HunkChoice, Side, Typed
from flowplan.git.hunks import Hunk
from flowplan.git.repo import listing
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project
from flowplan.project.secrets import MASK, Masker
from flowplan.web.diffs import clipped, masked_lines, name_of, readable, split_at_difference

MOST_HUNKS = 200  # On a page. A file with more than are left is edited whole, or takes a side.
EDITABLE = 2_000_000  # Bytes on a page. Past that, a file takes a side.
SIDE_LINES, PREVIEW_LINES, AROUND = 300, 30, 3
_KINDS = {LINK: "A link", trees.SUBMODULE: "A submodule", "100755": "An executable file"}


class Column(NamedTuple):
    about: str
    lines: list[tuple[str, str, str]]
    more: int


class Stretch(NamedTuple):
    line: int  # Where it starts, with our side of the hunks before it.
    before: list[str]
    columns: list[Column]
    after: list[str]
    draft: str


@dataclass
class File:
    clash: Clash
    name: str
    what: str
    stretches: list[Stretch] = field(default_factory=list)
    columns: list[Column] = field(default_factory=list)  # Of the whole file, if there are no hunks.
    draft: str | None = None


def names(case: Case) -> Hunk:
    if case.phase:
        own = "The final repairs" if case.phase == FINAL else f"Phase {case.phase}"
        return Hunk(own, "Already merged")
    return Hunk("Your commits" if case.kind == "commits" else "Your edits", "The feature")


def shown(project: Project, case: Case, called: Hunk, masker: Masker) -> list[File]:
    private = comparing.private(project, [clash.path for clash in case.merge.files])
    files, room, to_edit = [], MOST_HUNKS, EDITABLE
    for clash in case.merge.files:
        hidden = clash.path in private
        file = File(clash, name_of(project, clash.path), _what(clash, hidden))
        if clash.editable and not hidden and clash.ours.size <= to_edit:
            to_edit -= clash.ours.size
            file.draft = "\n".join(_lines(hunks.marked(clash.pieces, *called), masker)) + "\n"
        if not hidden and 0 < len(clash.hunks) <= room:
            file.stretches = _stretches(clash, masker)
            room -= len(clash.hunks)
        else:
            file.columns = [_whole(clash, s, hidden, masker) for s in (clash.ours, clash.theirs)]
        files.append(file)
    return files


def choice(clash: Clash, read: Callable[[str], str], masker: Masker) -> Choice:
    """`read` gives a field of the form."""

    def pick(name: str) -> HunkChoice | None:
        match read(name):
            case "ours" | "theirs" | "both" as side:
                return side
            case "typed":
                return Typed(_unmasked(clash, read(f"{name}-text"), masker))
        return None

    if (whole := pick(clash.key)) and whole != "both":
        return whole
    return [one for n in range(len(clash.hunks)) if (one := pick(f"{clash.key}-{n}"))]


def _unmasked(clash: Clash, typed: str, masker: Masker) -> str:
    """A line that was shown masked, and is unchanged, gets its secret back."""
    if MASK not in typed:
        return typed
    real: dict[str, set[str]] = {}
    for text in (*clash.sides, hunks.marked(clash.pieces, "", "")):
        lines = hunks.plain(text).split("\n")
        for line, masked in zip(lines, masked_lines(lines, masker), strict=True):
            real.setdefault(masked, set()).add(line)
    lines = typed.split("\n")
    if any(MASK in line and len(real.get(line, ())) != 1 for line in lines):
        raise BadInput(
            f"In {listing([clash.path])}, flowplan cannot tell which secret {MASK} stands for. "
            "Pick a side for those lines, or type the value."
        )
    return "\n".join(min(real[line]) if MASK in line else line for line in lines)


def _what(clash: Clash, hidden: bool) -> str:
    if clash.under_folder:
        return "A file on one side, a folder on the other"
    if not (clash.ours.entry and clash.theirs.entry):
        return "Deleted or moved on one side only" if clash.was_there else "Only on one side"
    what = "Changed on both sides" if clash.was_there else "Added on both sides"
    if hidden:
        return f"{what}. It is ignored, an env file or outside the project, so it is not shown"
    return what + ". Not plain UTF-8, so it cannot be edited here" * bool(
        clash.pieces and not clash.editable
    )


def _stretches(clash: Clash, masker: Masker) -> list[Stretch]:
    # Each side is masked whole, since a secret may reach across the edge of a hunk.
    ours, theirs = (
        [piece if isinstance(piece, str) else piece[side] for piece in clash.pieces]
        for side in (0, 1)
    )
    left, right = _split_like(ours, masker), _split_like(theirs, masker)
    found, line = [], 1
    for at, piece in enumerate(clash.pieces):
        if isinstance(piece, Hunk):
            before, after = (
                left[n] if 0 <= n < len(left) and isinstance(clash.pieces[n], str) else []
                for n in (at - 1, at + 1)
            )
            draft = "".join(f"{text}\n" for text in left[at] + right[at])
            columns = _columns(left[at], right[at], piece)
            found.append(
                Stretch(line, clipped(before[-AROUND:]), columns, clipped(after[:AROUND]), draft)
            )
        line += len(left[at])
    return found


def _split_like(texts: list[str], masker: Masker) -> list[list[str]]:
    lines = iter(_lines("".join(texts), masker))
    return [[next(lines, "") for _ in hunks.lines_of(text)] for text in texts]


def _columns(ours: list[str], theirs: list[str], hunk: Hunk) -> list[Column]:
    columns = [_column("" if lines else "No lines", lines, SIDE_LINES) for lines in (ours, theirs)]
    endings = ["CRLF line endings" if "\r\n" in text else "LF line endings" for text in hunk]
    if endings[0] != endings[1] and all("\n" in text for text in hunk):
        columns = [one._replace(about=said) for one, said in zip(columns, endings, strict=True)]
    if len(ours) == len(theirs):
        left, right = (column.lines for column in columns)
        for at, (one, other) in enumerate(zip(left, right, strict=True)):
            left[at], right[at] = split_at_difference(one[0], other[0])
    return columns


def _whole(clash: Clash, side: Side, hidden: bool, masker: Masker) -> Column:
    if not side.entry:
        return Column("A folder" if clash.under_folder else "No such file", [], 0)
    if side.entry.mode == trees.SUBMODULE:
        return Column(f"A submodule at {side.entry.blob[:12]}", [], 0)
    kind = _KINDS.get(side.entry.mode, "A file")
    if side.text is None:
        kind = "Too large to show" if side.size > comparing.LARGEST_TEXT else "Binary"
    about = f"{kind}, {side.size:,} bytes"
    return _column(about, [] if hidden else _lines(side.text or "", masker), PREVIEW_LINES)


def _column(about: str, lines: list[str], most: int) -> Column:
    return Column(
        about, [(text, "", "") for text in clipped(lines[:most])], max(0, len(lines) - most)
    )


def _lines(text: str, masker: Masker) -> list[str]:
    lines = hunks.plain(readable(text)).removesuffix("\n").split("\n")
    return masked_lines(lines, masker) if text else []
