"""The board's files: what each is called, and how it is written and read."""

import json
import zlib
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from flowplan.board.card import Card, Event
from flowplan.project import journal
from flowplan.project.errors import BadInput

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
SETTINGS = "board.json"
_BLANK = Card("", "")
_STORED = [field.name for field in fields(Card) if field.name not in ("body", "outside")]
_EVENT_TYPES = {"op": str, "card": str, "at": int | float, "actor": str, "kind": str}


def card_path(card_id: str) -> str:
    """Spread over folders, so that a write makes small trees."""
    return f"cards/{zlib.crc32(card_id.encode()) % 256:02x}/{quote(card_id, safe='')}.md"


def timeline_path(card_id: str) -> str:
    return card_path(card_id).removesuffix(".md") + ".jsonl" if card_id else "board.jsonl"


def stored_fields(card: Card) -> dict[str, Any]:
    values = {name: getattr(card, name) for name in _STORED}
    return {name: value for name, value in values.items() if value != getattr(_BLANK, name)}


def card_bytes(card: Card) -> bytes:
    """Front matter with a JSON value on each line, which is also YAML, and then the body."""
    lines = "".join(f"{name}: {_json(value)}\n" for name, value in stored_fields(card).items())
    return f"---\n{lines}---\n{card.body}".encode()


def read_card(content: bytes) -> Card:
    """Raises ValueError for a file that someone has broken by hand."""
    front, _, body = content.decode().removeprefix("---\n").partition("\n---\n")
    pairs = (line.split(": ", 1) for line in front.split("\n"))
    values = {name: json.loads(value) for name, value in pairs}
    return _validator().validate_python(values | {"body": body, "outside": None})


def settings_bytes(settings: dict[str, Any]) -> bytes:
    return (_json({"v": FORMAT} | settings) + "\n").encode()


def read_settings(content: bytes, branch: str) -> dict[str, Any]:
    found = journal.parse([content])
    if found:
        journal.require_known(found[0], FORMAT, "The board")
    if not (found and "v" in found[0] and all(isinstance(n, int) for n in found[0].values())):
        raise BadInput(
            f"Branch {branch} has no readable {SETTINGS}, so it is not a board. "
            "Mend or rename it, or choose another with `flowplan config board_branch=NAME`."
        )
    return found[0]


def event_bytes(event: Event) -> bytes:
    return (_json(event) + "\n").encode()


def read_events(content: bytes) -> list[Event]:
    return [
        event
        for event in journal.parse(content.splitlines())
        if all(isinstance(event.get(key), kind) for key, kind in _EVENT_TYPES.items())
    ]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@cache
def _validator() -> "TypeAdapter[Card]":
    from pydantic import TypeAdapter

    return TypeAdapter(Card)
