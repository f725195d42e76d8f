"""Follows one agent's transcript as it grows. However long that is, each look is short."""

import contextlib
import time
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

from flowplan.activity import usage
from flowplan.activity.trail import Trail
from flowplan.activity.transcripts import Reader
from flowplan.project.files import read_json, write_json

_FORMAT = 1
_WINDOW = 1 << 20  # Bytes at the end that nearly always tell what an agent is doing.
_OPENING_ROWS = 50
_REMEMBERED = 16  # Messages whose rows may still be repeated.


@dataclass
class Count:
    offset: int = 0
    calls: int = 0
    tokens: int = 0
    latest: dict[str, int] = field(default_factory=dict)  # What each message has added to `tokens`.


class Follower:
    """An agent that outlives `/clear` has a file in each conversation, so it may have several."""

    def __init__(self, cache: Path) -> None:
        self.trail = Trail()
        self.touched = 0.0
        self._cache = cache
        self._read: dict[Path, int] = {}
        self._sizes: dict[Path, int] = {}
        self._counts: dict[Path, Count] = {}
        self._saved: dict[Path, int] = {}

    @property
    def calls(self) -> int:
        return sum(count.calls for count in self._counts.values())

    @property
    def tokens(self) -> int:
        return sum(count.tokens for count in self._counts.values())

    def catch_up(self, paths: list[Path]) -> None:
        """Oldest first."""
        for path in paths:
            with contextlib.suppress(OSError):
                found = path.stat()
                self.touched = max(self.touched, found.st_mtime)
                if found.st_size != self._sizes.get(path):
                    self._sizes[path] = found.st_size
                    self._follow(path, found.st_size)

    def _follow(self, path: Path, size: int) -> None:
        reader = Reader(path, self._read.get(path, 0))
        if size - reader.offset > _WINDOW:
            for row in islice(reader.rows(), _OPENING_ROWS):
                self.trail.add(row)
                if self.trail.first_prompt:
                    break
            if (end := _last_replies(path, size)) > reader.offset:
                reader.offset, self.trail.last_prompt = end, ""
                self.trail.calls.clear()
        for row in reader.rows():
            self.trail.add(row)
        self._read[path] = reader.offset

    def count(self, deadline: float) -> bool:
        """Add up calls and tokens until `time.monotonic()` is past it. True if all are counted."""
        behind = False
        for path, read in self._read.items():
            count = self._counts.get(path) or self._recall(path)
            if count.offset > self._sizes[path] and count.offset > read:  # It was rewritten.
                count = Count()
            self._counts[path] = count
            # A short one does not wait its turn behind a long one.
            until = deadline if read - count.offset > _WINDOW else float("inf")
            with contextlib.suppress(OSError):
                if count.offset < read and time.monotonic() < until:
                    _advance(path, count, until)
                    self._remember(path, count)
            behind |= count.offset < read
        return not behind

    def _recall(self, path: Path) -> Count:
        if self._sizes[path] <= _WINDOW:
            return Count()
        kept = read_json(self._cache_of(path))
        count = Count(**kept) if kept.pop("v", None) == _FORMAT else Count()
        self._saved[path] = count.offset
        return count

    def _remember(self, path: Path, count: Count) -> None:
        """So that the next `watch` starts from here."""
        if abs(count.offset - self._saved.get(path, 0)) > _WINDOW:
            self._saved[path] = count.offset
            write_json(self._cache_of(path), {"v": _FORMAT, **asdict(count)})

    def _cache_of(self, path: Path) -> Path:
        return self._cache / f"{'-'.join(path.parts[-3:])[-150:].removesuffix('.jsonl')}.json"


def _last_replies(path: Path, size: int) -> int:
    """An offset near the end with a reply after it. One tool result can fill the window."""
    window = _WINDOW
    while window < size:
        if any(
            row.get("type") == "assistant" for row in Reader(path, size - window).rows(usage.MARK)
        ):
            return size - window
        window *= 4
    return 0


def _advance(path: Path, count: Count, deadline: float) -> None:
    reader = Reader(path, count.offset)
    for row in reader.rows(usage.MARK):
        if message := usage.message_of(row):
            count.tokens += message.tokens.total - count.latest.pop(message.id, 0)
            count.latest[message.id] = message.tokens.total
            if len(count.latest) > _REMEMBERED:
                del count.latest[next(iter(count.latest))]
            with contextlib.suppress(KeyError, TypeError):
                count.calls += sum(part["type"] == "tool_use" for part in row["message"]["content"])
        if time.monotonic() > deadline:
            break
    count.offset = reader.offset
