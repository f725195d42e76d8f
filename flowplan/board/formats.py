"""The board's files: what each is called, and how it is written and read."""

import json
import re
import zlib
from dataclasses import fields
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from flowplan.board.card import PRIORITIES, Card, Event
from flowplan.project import journal
from flowplan.project.errors import BadInput

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
SETTINGS = "board.json"
_BLANK = Card("", "")
STORED = [field.name for field in fields(Card) if field.name not in ("body", "outside")]
_FRONT = re.compile(r"\ufeff?---\r?\n(.*?\n)---(?:\r?\n|\Z)", re.DOTALL)
_NUMBERS = ("v", "last", "wip", "wip_each")
_LAST_TIME = 1e11  # Past it, no date can be shown.
_EVENT_TYPES = {"op": str, "card": str, "at": int | float, "actor": str, "kind": str}


def card_path(card_id: str) -> str:
    """Spread over folders, so that a write makes small trees."""
    return f"cards/{zlib.crc32(card_id.encode()) % 256:02x}/{quote(card_id, safe='')}.md"


def timeline_path(card_id: str) -> str:
    return card_path(card_id).removesuffix(".md") + ".jsonl" if card_id else "board.jsonl"


def stored_fields(card: Card) -> dict[str, Any]:
    values = {name: getattr(card, name) for name in STORED}
    return {name: value for name, value in values.items() if value != getattr(_BLANK, name)}


def card_bytes(card: Card, earlier: bytes = b"") -> bytes:
    """Front matter with a JSON value on each line, which is also YAML, and then the body.

    Fields of the `earlier` file that only a later flowplan knows are kept.
    """
    values = stored_fields(card) | unknown_fields(earlier)
    lines = "".join(f"{name}: {_json(value)}\n" for name, value in values.items())
    return f"---\n{lines}---\n{card.body}".encode()


def unknown_fields(content: bytes) -> dict[str, Any]:
    values = _split(content)[0] if content else {}
    return {name: value for name, value in values.items() if name not in STORED}


def read_card(content: bytes) -> Card:
    """Raises ValueError for a file that someone has broken by hand."""
    values, body = _split(content)
    known = {name: value for name, value in values.items() if name in STORED}
    # Only checked, since pydantic's own copy would lack any new keys of a claim or a handoff.
    _validator().validate_json(_json(known).encode(), strict=True)
    card = Card(**known, body=body)
    dated = not card.due or date.fromisoformat(card.due).isoformat() == card.due
    timed = all(0 <= at < _LAST_TIME for at in (card.created, card.updated))
    if not (card.id and card.title and card.priority in PRIORITIES and dated and timed):
        raise ValueError("A field is out of range.")
    return card


def _split(content: bytes) -> tuple[dict[str, Any], str]:
    text = content.decode()
    if not (front := _FRONT.match(text)):
        raise ValueError("No front matter.")
    pairs = (line.split(":", 1) for line in front[1].split("\n") if line.strip())
    return {name.strip(): json.loads(value) for name, value in pairs}, text[front.end() :]


def settings_bytes(settings: dict[str, Any]) -> bytes:
    return (_json({"v": FORMAT} | settings) + "\n").encode()


def read_settings(content: bytes, branch: str) -> dict[str, Any]:
    found = journal.parse([content])
    if found:
        journal.require_known(found[0], FORMAT, "The board")
    settings = found[0] if found else {}
    if "v" not in settings or not all(isinstance(settings.get(key, 0), int) for key in _NUMBERS):
        raise BadInput(
            f"Branch {branch} has no readable {SETTINGS}, so it is not a board. "
            "Mend or rename it, or choose another with `flowplan config board_branch=NAME`."
        )
    return settings


def event_bytes(event: Event) -> bytes:
    return (_json(event) + "\n").encode()


def read_events(content: bytes) -> tuple[list[Event], bool]:
    """The lines that can be read, and whether that is all of them."""
    lines = [line for line in content.splitlines() if line.strip()]
    events = [event for event in journal.parse(lines) if _is_event(event)]
    return events, len(events) == len(lines)


def _is_event(event: Event) -> bool:
    named = event.get("to", [])
    return (
        all(isinstance(event.get(key), kind) for key, kind in _EVENT_TYPES.items())
        and isinstance(named, list)
        and all(isinstance(text, str) for text in (event.get("text", ""), *named))
        and event["op"].isascii()
        and 0 <= event["at"] < _LAST_TIME
    )


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@cache
def _validator() -> "TypeAdapter[Card]":
    from pydantic import TypeAdapter

    return TypeAdapter(Card)
