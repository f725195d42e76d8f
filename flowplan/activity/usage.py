"""What each of the model's messages used, from the rows of a transcript."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from flowplan.project.journal import Entry

MARK = b'"usage"'  # In every row that `message_of` accepts.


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
    hour_writes: int = 0  # How many of the cache writes last an hour, not five minutes.
    searches: int = 0
    speed: str = ""
    tier: str = ""
    region: str = ""


def add_up(many: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*many, strict=True)))


def message_of(row: Entry) -> Message | None:
    """None for other kinds of row, for Claude Code's own notices, and for what is misshapen."""
    try:
        message = row["message"]
        used, model = message["usage"], message["model"]
        if row["type"] != "assistant" or model == "<synthetic>":
            return None
        tokens = Tokens(
            _count(used, "input_tokens"),
            _count(used, "output_tokens"),
            _count(used, "cache_creation_input_tokens"),
            _count(used, "cache_read_input_tokens"),
        )
        return Message(
            str(message["id"]),
            datetime.fromisoformat(row["timestamp"]).timestamp(),
            str(model),
            tokens,
            min(
                _count(used.get("cache_creation"), "ephemeral_1h_input_tokens"), tokens.cache_write
            ),
            _count(used.get("server_tool_use"), "web_search_requests"),
            *(str(used.get(key) or "") for key in ("speed", "service_tier", "inference_geo")),
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return None


def messages(rows: Iterable[Entry]) -> dict[str, Message]:
    """By id. Each block of a message has a row that repeats the usage, and the last is complete."""
    return {message.id: message for row in rows if (message := message_of(row))}


def _count(counts: Entry | None, key: str) -> int:
    return max(int(counts.get(key) or 0), 0) if counts else 0
