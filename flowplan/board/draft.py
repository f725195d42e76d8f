"""The board as it stands at one moment, and the changes that operations make to it. No I/O."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from flowplan.board.card import Actor, Card, Event, Outside, column
from flowplan.project.errors import BadInput, NotFound

_SHORTEST_PREFIX = 3


@dataclass
class Draft:
    settings: dict[str, Any]  # `last`, the highest number given, and the WIP limits.
    cards: dict[str, Card]
    actor: Actor
    now: float
    has_landed: Callable[[str], bool]  # Whether an operation's id is on the board already.
    op: str = ""
    landing: bool = True  # False while writes are only queued, and so can be given no number.

    changed: dict[str, Card] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def include(self, outsiders: Iterable[Outside]) -> None:
        for one in outsiders:
            if card := self.cards.get(one.id):
                card.title, card.outside = one.title, one
            else:
                self.cards[one.id] = Card(
                    one.id, one.title, created=one.created, source=one.source, outside=one
                )

    def column(self, card: Card) -> str:
        return column(card, self.cards, self.now)

    def live(self) -> list[Card]:
        return [card for card in self.cards.values() if not card.archived]

    def find(self, text: str) -> Card:
        """By whole id, `#num`, a TODO.md card's folder or path, a feature, or an id's start."""
        text = text.strip()
        slug = text.removesuffix("TODO.md").rpartition(".flowdeck/")[2].strip("/")
        for key in (text, slug.replace("/", "--"), f"feature:{text}"):
            if key in self.cards:
                return self.cards[key]
        found = []
        if (digits := text.removeprefix("#")).isdecimal():
            found = [card for card in self.cards.values() if card.num and str(card.num) == digits]
        # In a monorepo, the id of a file or a feature starts with its project's folder.
        ending = f":{slug.replace('/', '--')}"
        found = found or [c for c in self.cards.values() if c.outside and c.id.endswith(ending)]
        folded = ending[1:].casefold()
        found = found or [c for c in self.cards.values() if c.source and c.id.casefold() == folded]
        if not found and len(text) >= _SHORTEST_PREFIX:
            found = [card for card in self.cards.values() if card.id.startswith(text)]
        if len(found) > 1:
            some = ", ".join(card.id for card in found[:5])
            raise BadInput(f"{text!r} fits {len(found)} cards, such as {some}. Type more of it.")
        if not found:
            raise NotFound(f"There is no card {text!r}. `flowplan board list` shows them.")
        return found[0]

    def put(self, card: Card, kind: str, **facts: Any) -> Card:
        """Store the card's new form, with a line on its timeline."""
        card = self.keep(replace(card, updated=self.now))
        self.note(card.id, kind, **facts)
        return card

    def keep(self, card: Card) -> Card:
        # A file or a feature goes by its name. A number that no one sees could only be mistyped.
        if self.landing and not (card.num or card.source):
            self.settings["last"] = self.settings.get("last", 0) + 1
            card = replace(card, num=self.settings["last"])
        self.cards[card.id] = self.changed[card.id] = card
        return card

    def note(self, card_id: str, kind: str, **facts: Any) -> None:
        """With no card, it goes on the board's own timeline."""
        line = {"op": self.op, "card": card_id, "at": self.now, "actor": self.actor.name}
        said = {key: value for key, value in facts.items() if value not in (None, "", [])}
        self.events.append(line | {"kind": kind} | said)
