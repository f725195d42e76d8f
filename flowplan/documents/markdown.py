"""Markdown as lines that know what they are: heading, checkbox, fenced code or plain text.

markdown-it finds the fences and headings. Comments and <verify> tags are then cut out of the
source itself, because a command must come through byte for byte and is not markdown.
"""

import re
import textwrap
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from flowplan.documents.plan import Problem

if TYPE_CHECKING:
    from markdown_it.token import Token

CHECKBOX = re.compile(
    r"\s*+(?:(?:[-*+]|\d{1,9}[.)])\s*+){1,3}"
    r"\[(?P<box>[^\S\n]{0,2}(?P<mark>[-xX~/>!?✓✔✅]?)\ufe0f?[^\S\n]{0,2})\](?!\((?!(?i:manual)\)))"
)
DONE_MARKS = frozenset("xX✓✔✅")
OPEN_VERIFY = re.compile(r"<verify\s{0,3}>", re.I)
_CLOSE_VERIFY = re.compile(r"</verify\s{0,3}>", re.I)
_INLINE = re.compile(r"\\[`<\\]|`+|<!--|</?verify\s{0,3}>|<verify(?=[\s/])", re.I)
_QUOTED_CHECK = re.compile(r"[-*\s]*+`<verify>[^`]+</verify>`\s*", re.I)
_CHECK_LINE = re.compile(r"\n[-* \t]*+<verify|</verify>[ \t]*+\n", re.I)
_FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?=[\w\"'-]+ ?:)(?:.*\n){1,200}?(?:---|\.\.\.)[ \t]*$", re.M
)
# Markdown sees no heading in `###Phase 2` or in an indented one, but its author did.
LOOSE_PHASE = re.compile(r"\s*+(#{1,6})(?!#)\W{0,12}(?:final\s+phase\b|phase\s*+(?:\d|\w\b))", re.I)
_MAX_NESTING = 40


class Check(NamedTuple):
    line: int
    command: str


@dataclass(slots=True)
class Line:
    number: int
    text: str  # Without comments and <verify>s.
    fenced: bool = False
    cut: bool = False  # Something was taken out of it.
    level: int = 0  # Of a heading.
    box: re.Match[str] | None = None
    checks: tuple[Check, ...] = ()

    @property
    def title(self) -> str:
        text = self.text.strip().lstrip("#").strip()
        bare = text.rstrip("#")
        return bare.rstrip() if bare.endswith(" ") else text

    @property
    def indent(self) -> int:
        return len(self.text[: len(self.text) - len(self.text.lstrip())].expandtabs(4))


@dataclass(frozen=True)
class Fence:
    line: int
    marker: str
    language: str
    body: list[str]
    closed: bool

    @property
    def is_markdown(self) -> bool:
        return self.language.lower() in ("markdown", "md")

    @cached_property
    def holds_an_opener(self) -> bool:
        """Whether a fence starts inside it that is long enough for its end to close this one."""
        inner = (text.strip() for text in self.body)
        return any(text.startswith(self.marker) and text.strip("`~") for text in inner)


@dataclass(frozen=True)
class Document:
    lines: list[Line]
    fences: list[Fence]
    problems: list[Problem]  # Of the whole file.
    tag_problems: list[Problem]  # These matter only where a check could be meant.


def scan(text: str) -> Document:
    text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    front = _FRONT_MATTER.match(text)
    if front and not any(CHECKBOX.match(row) or row[:2] == "##" for row in front[0].split("\n")):
        text = "\n" * front[0].count("\n") + text[front.end() :]
    source, text = text, text.replace("\u00a0", " ")  # Commands come from the source.
    rows = text.split("\n")
    lines = [Line(number, row) for number, row in enumerate(rows, 1)]
    fences: list[Fence] = []
    problems: list[Problem] = []
    for token in _blocks(text):
        start, end = token.map or (0, 0)
        if token.type == "heading_open":
            _mark_heading(lines, start, end, int(token.tag[1]))
        elif token.type == "list_item_open":
            problems.append(Problem(start + 1, "error", "This list nests too deeply. Flatten it."))
        else:
            body = token.content.removesuffix("\n").split("\n") if token.content else []
            closed = end - start == len(body) + 2
            fences.append(Fence(start + 1, token.markup, token.info.strip(), body, closed))
            for line in lines[start:end]:
                line.fenced = True
    for line in lines:
        if not line.fenced and not line.level:
            line.box = CHECKBOX.match(line.text)
            if loose := LOOSE_PHASE.match(line.text):
                # An indented `# Phase 2` is a comment in indented code.
                line.level = len(loose[1]) if len(loose[1]) > 1 or not line.indent else 0
    cutter = _Cutter(source, rows, lines)
    kept = cutter.cut()
    for line in kept:
        if not line.fenced and not line.text.isascii():
            line.text = unicodedata.normalize("NFC", line.text.replace("\u00a0", " "))
    shown = {line.number for line in kept}
    fences = [fence for fence in fences if fence.line in shown or not fence.closed]
    return Document(kept, fences, problems, cutter.problems)


def text_of(lines: Iterable[Line]) -> str:
    """The lines as a block, without the indentation they share and the blank lines around them."""
    rows = (line.text.rstrip() for line in lines if not line.cut or line.text.strip())
    return textwrap.dedent("\n".join(rows)).strip("\n")


def section_end(lines: list[Line], start: int) -> int:
    """The index of the next heading at the level of the one at `start`, or above it."""
    later = range(start + 1, len(lines))
    return next((at for at in later if 0 < lines[at].level <= lines[start].level), len(lines))


class _Wanted(list["Token"]):
    """Keeps the few tokens that matter: a file of 2 MB can make millions."""

    def append(self, token: "Token") -> None:
        if (
            token.type == "fence"
            or (token.type == "heading_open" and token.level == 0)
            or (token.type == "list_item_open" and token.level == _MAX_NESTING - 1)
        ):
            super().append(token)


def _blocks(text: str) -> list["Token"]:
    from markdown_it import MarkdownIt

    # HTML blocks would swallow the tasks after a tag; quotes and link definitions are quadratic.
    parser = MarkdownIt("zero", {"maxNesting": _MAX_NESTING})
    parser.enable(["code", "fence", "hr", "list", "heading", "lheading"])
    tokens = _Wanted()
    parser.block.parse(text if text.endswith("\n") else text + "\n", parser, {}, tokens)
    return tokens


def _mark_heading(lines: list[Line], start: int, end: int, level: int) -> None:
    first, last = lines[start], lines[end - 1]
    if first is last:
        first.level = level
        return
    # Dashes under a line are nearly always meant as a rule, unless they are as long as the line.
    underline = last.text.strip()
    meant = level == 1 or abs(len(underline) - len(first.title)) < 3
    if (
        end - start == 2
        and "<" not in first.text
        and (meant or LOOSE_PHASE.match(f"# {first.text}"))
    ):
        first.level, last.text, last.cut = level, "", True


class _Cutter:
    """Takes comments and <verify>s out of the lines, in one pass that skips code spans."""

    def __init__(self, text: str, rows: list[str], lines: list[Line]) -> None:
        self.text, self.lines = text, lines
        self.starts = [0, *accumulate(len(row) + 1 for row in rows)]
        self.problems: list[Problem] = []
        self.span_end = 0  # Of the last code span, which may have begun on an earlier line.
        self.opens = [found.start() for found in OPEN_VERIFY.finditer(text)]
        self.closes = [found.start() for found in _CLOSE_VERIFY.finditer(text)]
        self.comments = [found.start() for found in re.finditer("<!--", text)]
        self.comment_ends = [found.start() for found in re.finditer("-->", text)]
        self.ticks: dict[int, list[int]] = {}
        for run in re.finditer("`+", text):
            self.ticks.setdefault(len(run[0]), []).append(run.start())
        self.work = [
            start
            for start, line in zip(self.starts, lines, strict=False)
            if line.box or (line.level > 1 and LOOSE_PHASE.match(line.text))
        ]
        self.breaks = [
            start
            for start, line in zip(self.starts, lines, strict=False)
            if line.box or line.level or line.fenced or not line.text.strip()
        ]

    def cut(self) -> list[Line]:
        kept, row = [], 0
        while row < len(self.lines):
            line = self.lines[row]
            kept.append(line)
            plain = line.fenced or ("<" not in line.text and "`" not in line.text)
            row = row + 1 if plain else self._cut_line(row) + 1
        return kept

    def _cut_line(self, row: int) -> int:
        """Returns the last row used: what follows a tag that spans rows joins its first row."""
        line = self.lines[row]
        if _QUOTED_CHECK.fullmatch(line.text):
            message = "A <verify> inside backticks is not run. Remove the backticks to run it."
            self.problems.append(Problem(line.number, "warning", message))
        pieces, checks = [], []
        first_column = self.starts[row] + len(line.text) - len(line.text.lstrip())
        indent = line.indent + (2 if line.box else 0)
        kept_from, at = self.starts[row], max(self.starts[row], self.span_end)
        while found := _INLINE.search(self.text, at, self.starts[row + 1] - 1):
            at, end = found.end(), None
            if found[0].startswith("`"):
                at = self.span_end = self._span_end(row, at, len(found[0]))
            elif found[0] == "<!--":
                end = self._comment_end(row, at, starts_line=found.start() == first_column)
            elif found[0].lower() == "<verify":
                self._error(row, "This tag cannot be read. Write <verify>COMMAND</verify>.")
            elif found[0].startswith("</"):
                self._error(row, "This </verify> has no <verify> before it. Add one, or remove it.")
            elif found[0].startswith("<") and (close := self._verify_end(row, at)) is not None:
                checks.append(Check(row + 1, _command(self.text[at:close], indent)))
                end = self.text.index(">", close) + 1
            if end is not None:
                pieces.append(self.text[kept_from : found.start()])
                kept_from = at = end
                row = bisect_left(self.starts, end + 1) - 1
        if pieces:
            first, *rest = *pieces, self.text[kept_from : self.starts[row + 1] - 1]
            line.text = " ".join([first.rstrip() or first, *filter(None, map(str.strip, rest))])
            line.cut, line.checks = True, tuple(checks)
        return row

    def _span_end(self, row: int, at: int, width: int) -> int:
        """Past the code span that opens before `at`; or `at`, if the backticks open none."""
        closer = self._next(self.ticks.get(width, []), at)
        if closer < (row_end := self.starts[row + 1] - 1):
            return closer + width
        if closer >= self._next(self.breaks, at):
            return at
        # A span may wrap, but a stray backtick must not swallow a check or a comment. So one that
        # holds either needs a closer that ends a word, and a check on its own line is never in it.
        after = self.text[closer + width : closer + width + 1]
        closes = not self.text[closer - 1].isspace() and not after.isalnum()
        opens = at < row_end and not self.text[at].isspace()
        in_check = self._next(self.opens, at) < closer and (
            self._next(self.closes, closer) < self._next(self.opens, closer)
            or _CHECK_LINE.search(self.text, at, closer)
        )
        return closer + width if opens and closes and not in_check else at

    def _comment_end(self, row: int, at: int, starts_line: bool) -> int | None:
        end = self._next(self.comment_ends, at - 2)
        limit = len(self.text) if starts_line else self._next(self.breaks, at)
        if end >= limit:
            return None
        if self._next(self.work, at) < self._next(self.comments, at) < end:
            message = "This comment runs on to the end of a later one, and hides work. Add -->."
            self.problems.append(Problem(row + 1, "warning", message))
        return end + 3

    def _verify_end(self, row: int, at: int) -> int | None:
        close, inner = self._next(self.closes, at), self._next(self.opens, at)
        if inner < close < self.starts[row + 1] - 1:
            # A command may search for the tag itself, in quotes.
            before = self.text[at:inner]
            if before.count('"') % 2 or (before.count("'") % 2 and " '" in before):
                return close
        if close < min(inner, self._next(self.work, at)):
            return close
        self._error(row, "This <verify> is not closed. Add </verify>, or put the tag in backticks.")
        return None

    def _next(self, places: list[int], at: int) -> int:
        index = bisect_left(places, at)
        return places[index] if index < len(places) else len(self.text)

    def _error(self, row: int, message: str) -> None:
        if not self.problems or self.problems[-1].line != row + 1:
            self.problems.append(Problem(row + 1, "error", message))


def _command(inner: str, indent: int) -> str:
    """What is between the tags, less the indentation that only places it under its task."""
    first, _, rest = inner.partition("\n")
    if first.strip():
        margin = re.compile(rf"^(?: {{1,{indent}}}|\t)" if indent else "^", re.M)
        placed = all(margin.match(row) for row in rest.split("\n") if row.strip())
        command = f"{first}\n{margin.sub('', rest) if placed else rest}".strip()
    else:
        command = textwrap.dedent(rest).strip()
    # As shell, a command that is all in backticks would run its own output.
    wrapped = re.fullmatch(r"```+\w*+\n(.*)\n\s*+```+|`([^`]+)`", command, re.S)
    return textwrap.dedent(wrapped[1] or wrapped[2] or "").strip() if wrapped else command
