"""A conflicted text, as the stretches that both sides share and the hunks between them. No I/O."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

BOM = "\ufeff"
_MARKER = re.compile(r"^\ufeff?((?:[<>|]{7,}(?: [^\r\n]*)?)|={7})[ \t]*\r?$", re.MULTILINE)


class Hunk(NamedTuple):
    ours: str
    theirs: str


Piece = str | Hunk


def lines_of(text: str) -> list[str]:
    """With their endings. Unlike for splitlines(), a form feed is content."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def plain(text: str) -> str:
    """As an editor holds it."""
    return text.removeprefix(BOM).replace("\r\n", "\n")


def leftover_marker(text: str, sides: Iterable[str]) -> str | None:
    """A line that one of the sides has too is content, such as a heading's underline."""
    own = {line for side in sides for line in _MARKER.findall(side)}
    return next((line for line in _MARKER.findall(text) if line not in own), None)


def parse(text: str, sides: Hunk, size: int = 7) -> list[Piece] | None:
    """None unless the markers are whole, and can be read in only one way."""
    pieces: list[Piece] = []
    parts: dict[str, list[str]] = {">": []}
    at = ">"
    marker = re.compile(rf"([<|>])\1{{{size - 1}}} .*\n?|={{{size}}}\r?\n")
    for line in lines_of(text):
        sign = line[0]
        if not marker.fullmatch(line) or (at == ">" and sign == "="):
            parts[at].append(line)
            continue
        if at + sign not in ("><", "<|", "<=", "|=", "=>"):
            return None
        if sign == "<":
            pieces.append("".join(parts[">"]))
        elif sign == ">":
            pieces.append(Hunk("".join(parts["<"]), "".join(parts["="])))
        at, parts[sign] = sign, []
    pieces = [piece for piece in (*pieces, "".join(parts[">"])) if piece]
    if at != ">" or any(isinstance(p, str) and leftover_marker(p, sides) for p in pieces):
        return None
    if pieces and isinstance(last := pieces[-1], Hunk):  # git ends a line before each marker.
        pieces[-1] = Hunk(*map(_ending_like, last, sides))
    return pieces


def marked(pieces: Sequence[Piece], ours: str, theirs: str) -> str:
    """The whole text, with markers that carry these names."""

    def fenced(hunk: Hunk) -> str:
        first, second = map(_whole, hunk)
        return f"<<<<<<< {ours}\n{first}=======\n{second}>>>>>>> {theirs}\n"

    return "".join(plain(piece) if isinstance(piece, str) else fenced(piece) for piece in pieces)


def both(hunk: Hunk, file: str) -> str:
    gap = _usual_ending(file) if hunk.ours and hunk.theirs and not hunk.ours.endswith("\n") else ""
    return hunk.ours + gap + (hunk.theirs.removeprefix(BOM) if hunk.ours else hunk.theirs)


def as_saved(typed: str, replaced: str, file: str) -> str:
    """Typed text, with the BOM, the line endings and the last newline of what it replaces."""
    usual = _usual_ending(file)
    old = lines_of(replaced.removeprefix(BOM))
    new = [line.removesuffix("\n") + usual for line in lines_of(plain(typed))]
    if 0 < file.count("\r\n") < file.count("\n"):  # Mixed: a line that stays keeps its own.
        matcher = SequenceMatcher(None, list(map(plain, old)), list(map(plain, new)))
        for was, now, count in matcher.get_matching_blocks():
            new[now : now + count] = old[was : was + count]
    return BOM * replaced.startswith(BOM) + _ending_like("".join(new), replaced)


def _usual_ending(file: str) -> str:
    return "\r\n" if file.count("\r\n") * 2 > file.count("\n") else "\n"


def _whole(text: str) -> str:
    return plain(text).removesuffix("\n") + "\n" if text else ""


def _ending_like(text: str, model: str) -> str:
    unended = model and not model.endswith("\n")
    return re.sub(r"\r?\n\Z", "", text) if unended else text
