"""What a scan finds, and whether the board has it already. No I/O.

A card's id is `<source>-<what><spot>`: two hashes, neither of a line number or of anything that
differs between clones. So the board itself is the record of what was filed or dismissed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from flowplan.board.card import Card
from flowplan.documents.features import fingerprint

CHECKS = ("lint", "build", "test")
_HALF = 6
_KEY = re.compile(rf"(todo|review|agent|{'|'.join(CHECKS)})-[0-9a-f]{{{2 * _HALF}}}")
_ALIKE = 0.8


class Problem(NamedTuple):
    source: str  # todo, review, agent, or one of CHECKS
    what: str  # Says which problem it is, wherever it may be.
    spot: str  # Tells it apart from the same thing elsewhere.
    file: str  # From the top of the checkout. The project's folder, if it is in no one file.
    title: str
    priority: str
    body: str

    @property
    def key(self) -> str:
        return f"{self.source}-{fingerprint(self.what)[:_HALF]}{fingerprint(self.spot)[:_HALF]}"


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def source_of(card: Card) -> str:
    """Empty for a card that no scan filed."""
    return found[1] if (found := _KEY.fullmatch(card.id)) else ""


def match(
    problems: Iterable[Problem], cards: dict[str, Card], exists: Callable[[str], bool]
) -> list[tuple[Problem, Card | None]]:
    """Each problem once, with its card if it has one."""
    unique = {problem.key: problem for problem in problems}
    # Cards whose problem was not seen as it was filed. Under "", those whose file has gone.
    spare: dict[str, list[Card]] = defaultdict(list)
    for card in cards.values():
        if source_of(card) and card.id not in unique and (file := card.links.get("file")):
            spare[file if exists(file) else ""].append(card)

    def card_for(problem: Problem) -> Card | None:
        for pool, fits in ((spare[problem.file], _is_reworded), (spare[""], _has_moved)):
            if card := next((card for card in pool if fits(problem, card)), None):
                pool.remove(card)
                return card
        return None

    return [(one, cards.get(key) or card_for(one)) for key, one in unique.items()]


def _has_moved(problem: Problem, card: Card) -> bool:
    same_line = problem.source == "agent" == source_of(card) and (
        card.id[-_HALF:] == problem.key[-_HALF:]
    )
    return same_line or card.id[:-_HALF] == problem.key[:-_HALF]


def _is_reworded(problem: Problem, card: Card) -> bool:
    if _has_moved(problem, card):
        return True
    # A test's name is exact. And a comment that is like one which was dealt with is a new one.
    if {problem.source, source_of(card)} & set(CHECKS) or (
        problem.source == "todo" and card.state == "done" and not card.archived
    ):
        return False
    return SequenceMatcher(None, words(problem.title), words(card.title)).ratio() >= _ALIKE
