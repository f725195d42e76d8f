"""Numbered events, the latest of which are kept for a client that comes back."""

import asyncio
import json
import os
import re
from collections import deque
from collections.abc import AsyncIterator, Container, Mapping

from flowplan.web.api.watching import TOPICS

KEPT = 1000
_NUMBER = re.compile(r"[0-9]{1,18}")


class Feed:
    """Only the event loop's thread may publish or follow."""

    def __init__(self) -> None:
        self._server = os.urandom(4).hex()  # So that an earlier server's ids are not ours.
        self._last = 0
        self._kept: deque[tuple[int, str, str]] = deque(maxlen=KEPT)
        self._news = asyncio.Event()

    @property
    def position(self) -> str:
        """A stream that starts after this id misses nothing from now on."""
        return self._id(self._last)

    def publish(self, name: str, data: Mapping[str, object]) -> None:
        self._last += 1
        self._kept.append((self._last, name, json.dumps(data)))
        self._news.set()
        self._news = asyncio.Event()

    async def follow(self, after: str, names: Container[str]) -> AsyncIterator[dict[str, str]]:
        seen = self._number(after) if after else self._last
        if not after:
            yield {"id": self.position, "event": "ready", "data": "{}"}
        while True:
            if not 0 <= self._last - seen <= len(self._kept) or seen < 0:
                seen, lost = self._last, {"topics": TOPICS, "lost": True}
                yield {"id": self.position, "event": "change", "data": json.dumps(lost)}
            elif seen == self._last:
                await self._news.wait()
            else:
                seen, name, data = self._kept[seen - self._last]
                if name in names:
                    yield {"id": self._id(seen), "event": name, "data": data}

    def _id(self, number: int) -> str:
        return f"{self._server}-{number}"

    def _number(self, event_id: str) -> int:
        server, _, number = event_id.partition("-")
        return int(number) if server == self._server and _NUMBER.fullmatch(number) else -1
