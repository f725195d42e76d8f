"""A card as an agent is to get it: the work that is open, and the words around that. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from flowplan.board import todo
from flowplan.board.card import Card
from flowplan.board.editing import MOST_CHARACTERS, version
from flowplan.documents import features, markdown
from flowplan.documents.markdown import Line
from flowplan.documents.verify_commands import join_checks
from flowplan.project.errors import BadInput

WHOLE = "card"  # The key of the one chore of a card that has no BOT list.
_EMPTY_SECTION = re.compile(r"^## (?:BOT|HUMAN)\s*+(?:#### COMMENTS\s*+)?(?=^##? |\Z)", re.M)
_DORMANT = ("ACTIONS", todo.DISCARDED)


class Chore(NamedTuple):
    key: str
    text: str
    details: str = ""
    verify: str | None = None


@dataclass(frozen=True)
class Reading:
    card: Card
    chores: list[Chore]
    context: str  # Without those chores, the front matter, dormant sections and HTML comments.
    asked_for: str  # Changes if what a card with no BOT list asks for does.
    version: str  # Of the text that it was read from.


def read(card: Card, text: str) -> Reading:
    parsed, document = todo.parse(text), markdown.scan(text.replace("\0", ""))  # git refuses a NUL.
    live = dict(_live_lines(parsed, document.lines))
    for problem in document.tag_problems:
        if problem.severity == "error" and problem.line - 1 in live:
            raise BadInput(f"{card.file or card.name}:{problem.line}: {problem.message}")

    def lines_of(item: todo.Item) -> list[Line]:
        return [live.pop(n)[1] for n in range(item.line, item.end) if n in live]

    of_items = [(item, lines_of(item)) for item in parsed.open(todo.BOT)]
    in_items = {n for item in parsed.items for n in range(item.line, item.end)}
    own = {n: line for n, (section, line) in live.items() if section != todo.HUMAN}
    listed = any(item.section in (todo.BOT, todo.DISCARDED) for item in parsed.items)
    chores = [
        Chore(item.key, _words(lines[0]) or item.text, markdown.text_of(lines[1:]), _check(lines))
        for item, lines in of_items
        if lines and not (card.source and item.key in card.settled)
    ]
    if not (listed or card.source):
        chores, in_items = [Chore(WHOLE, card.title)], set()
    # As in a plan, a check that is under no item runs after the last.
    if chores and (loose := _check([line for n, line in own.items() if n not in in_items])):
        both = join_checks(list(filter(None, [chores[-1].verify, loose])))
        chores[-1] = chores[-1]._replace(verify=both)
    context = _EMPTY_SECTION.sub("", markdown.text_of(line for _, line in live.values())).strip()
    asked_for = features.fingerprint(card.title + markdown.text_of(own.values()))
    return Reading(card, chores, context[:MOST_CHARACTERS], asked_for, version(text))


def _live_lines(parsed: todo.Todo, lines: list[Line]) -> Iterator[tuple[int, tuple[str, Line]]]:
    """By index, each with its section."""
    section, start = "", parsed.front.stop + parsed.front.start  # Past the closing fence, if any.
    for line in lines:
        if line.level in (1, 2) and line.text.lstrip().startswith("#"):
            section = line.title.strip("*_: ").upper()
        if line.number > start and section not in _DORMANT:
            yield line.number - 1, (section, line)


def _words(line: Line) -> str:
    return " ".join(line.text[line.box.end() if line.box else 0 :].split())


def _check(lines: list[Line]) -> str | None:
    return join_checks([check.command for line in lines for check in line.checks if check.command])
