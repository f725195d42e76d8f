"""What the timeline is made of, and what a server's lines mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

BROWSER, OURS = "browser", "flowplan"  # Any other source is a server's name.

_TRACEBACK = "Traceback (most recent call last):"
_ERROR = re.compile(
    r"\b(ERROR|FATAL|CRITICAL|SEVERE)\b|(?<![\w/-])(\w{0,60}(Error|Exception)|error|panic)(:| \[)"
    r"""|\[error\]|level["=: ]+(error|fatal)|Traceback \(most|\bpanicked at\b"""
)
_WARNING = re.compile(r"\bWARN(ING)?\b|[Ww]arning:|\[warn(ing)?\]")
_ASSET_SERVED = re.compile(
    r"\bGET \S+\.([cm]?js|css|map|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf)\b\S*"
    r"""( HTTP/[\d.]+"?)? (200|304)\b"""
)


@dataclass
class Event:
    time: float
    source: str
    kind: str  # output, console, exception, navigation, request, asset or note.
    level: str  # info, warning or error.
    text: str
    detail: str = ""  # A stack, or a failed request's response.

    @property
    def clock(self) -> str:
        return datetime.fromtimestamp(self.time).time().isoformat("milliseconds")


def from_line(time: float, server: str, line: str) -> Event:
    if _ASSET_SERVED.search(line):
        return Event(time, server, "asset", "info", line)
    level = "error" if _ERROR.search(line) else "warning" if _WARNING.search(line) else "info"
    return Event(time, server, "output", level, line)


def absorb(event: Event, line: str) -> bool:
    """Add the line to the error before it, if it belongs to that one's stack."""
    if event.level != "error" or not line.strip():
        return False
    if line[0].isspace():
        event.detail += f"\n{line}" if event.detail else line
    elif event.text.endswith(_TRACEBACK) and event.detail:  # Python names the error last.
        event.text, event.detail = line, f"{event.text}\n{event.detail}"
    else:
        return False
    return True


def folded(events: Iterable[Event]) -> list[Event]:
    """A stretch of static files that loaded, or of one message repeated, becomes one event."""

    def likeness(event: Event) -> object:
        return event.kind == "asset" or (event.source, event.level, event.text, event.detail)

    kept = []
    for _, stretch in groupby(events, likeness):
        first, *rest = stretch
        if rest:
            more = "more for static files" if first.kind == "asset" else "more like it"
            first = replace(first, text=f"{first.text} (and {len(rest):,} {more})")
        kept.append(first)
    return kept
