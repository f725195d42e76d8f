"""What each of the model's messages used, from the rows of a transcript."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from flowplan.project.journal import Entry

MARK = b'"usage"'  # In every row that `message_of` accepts.
TURN_MARK = b'"turnOrigin"'  # In the row that begins a turn.


class Tokens(NamedTuple):
    input: int = 0  # Neither read from the cache nor written to it.
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output


class Message(NamedTuple):
    id: str
    at: float  # Seconds since the epoch.
    model: str
    tokens: Tokens
    session: str = ""  # The one that asked. A forked conversation repeats other sessions' messages.
    hour_writes: int = 0  # How many of the cache writes last an hour, not five minutes.
    searches: int = 0
    speed: str = ""
    tier: str = ""
    region: str = ""
    prompt_id: str = ""  # What the user last typed, if `messages` was given that row.


def add_up(many: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*many, strict=True)))


def message_of(row: Entry) -> Message | None:
    """None for other kinds of row, for Claude Code's own notices, and for what is misshapen."""
    return next(iter(_billed(row)), None)


def messages(rows: Iterable[Entry]) -> dict[str, Message]:
    """By id. Each block of a message has a row of its own, and every row repeats the usage."""
    found: dict[str, Message] = {}
    prompt_id = ""
    for row in rows:
        if row.get("turnOrigin") not in (None, "task_notification"):
            prompt_id = str(row.get("promptId") or "")
        for message in _billed(row, prompt_id):
            known = found.get(message.id)
            # The count grows as the reply streams in, so a smaller one is only a copy.
            if not known or message.tokens.total >= known.tokens.total:
                found[message.id] = message
    return found


def _billed(row: Entry, prompt_id: str = "") -> list[Message]:
    """The row's message, then any advice from another model, whose tokens are counted apart."""
    try:
        message = row["message"]
        key, model, used = message["id"], message["model"], message["usage"]
        if row["type"] != "assistant" or model == "<synthetic>":
            return []
        found = [_message(row, key, model, used, prompt_id)]
        for number, step in enumerate(used.get("iterations") or ()):
            if step.get("type") == "advisor_message":
                advice = _message(row, f"{key}/{number}", step["model"], step, prompt_id)
                found.append(advice._replace(region=found[0].region))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return []
    return found


def _message(row: Entry, key: object, model: object, used: Entry, prompt_id: str) -> Message:
    written = _count(used, "cache_creation_input_tokens")
    return Message(
        id=str(key),
        at=datetime.fromisoformat(row["timestamp"]).timestamp(),
        model=str(model),
        tokens=Tokens(
            _count(used, "input_tokens"),
            _count(used, "output_tokens"),
            written,
            _count(used, "cache_read_input_tokens"),
        ),
        session=str(row.get("requestSessionId") or row.get("sessionId") or ""),
        hour_writes=min(_count(used.get("cache_creation"), "ephemeral_1h_input_tokens"), written),
        searches=_count(used.get("server_tool_use"), "web_search_requests"),
        speed=str(used.get("speed") or ""),
        tier=str(used.get("service_tier") or ""),
        region=str(used.get("inference_geo") or ""),
        prompt_id=prompt_id,
    )


def _count(counts: Entry | None, key: str) -> int:
    return max(int(counts.get(key) or 0), 0) if counts else 0
