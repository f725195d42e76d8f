"""A window of the timeline as markdown that an agent can read in one go, and back again."""

import re
from bisect import bisect
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from flowplan.debug.events import OURS, Event, folded
from flowplan.project.templates import render

MARK = "<!-- flowplan debug session, format 1 -->"
# Claude Code reads 25,000 tokens and 2,000 lines at once, and logs are dear in tokens.
MOST_BYTES, MOST_LINES, WIDEST = 40_000, 1_500, 1_900
_NEIGHBOURS = 8
_ROW = re.compile(r"^([\d:.]{12}) (info|warning|error) +(\S+) (\w+): (.*)((?:\n  \|.*)*)", re.M)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Row(NamedTuple):
    clock: str
    level: str
    source: str
    kind: str
    text: str
    detail: str


def markdown(name: str, note: str, events: list[Event], partial: bool) -> str:
    """`partial` says that the window began before the oldest event that is still held."""
    began, ended = (datetime.fromtimestamp(events[at].time).astimezone() for at in (0, -1))
    return render(
        "debug_session",
        mark=MARK,
        name=name,
        note=note,
        began=began.isoformat(" ", "seconds"),
        seconds=round((ended - began).total_seconds()),
        levels=Counter(event.level for event in events),
        partial=partial,
        timeline="\n".join(_trimmed(folded(events))),
    )


def rows(text: str) -> list[Row]:
    return [
        Row._make([*head, re.sub(r"\n  \| ?", "\n", detail).removeprefix("\n")])
        for *head, detail in _ROW.findall(text.partition("\n## Timeline\n")[2])
    ]


def _entry(event: Event) -> str:
    """Only an event's first line starts at the margin, so a page cannot forge another's."""
    lines = [f"{event.clock} {event.level:7} {event.source} {event.kind}: {event.text}"]
    lines += [f"  | {line}" for line in re.findall(f".{{1,{WIDEST}}}", event.detail)]
    return _CONTROL.sub("", "\n".join(lines))


def _trimmed(events: list[Event]) -> list[str]:
    entries = list(map(_entry, events))
    kept: set[int] = set()
    size = lines = 0
    for at in _by_worth(events):
        # A gap's line is paid for with each entry that could open one.
        gap = not {at - 1, at + 1} & kept
        cost = len(entries[at].encode()) + 1 + 70 * gap, entries[at].count("\n") + 1 + gap
        if size + cost[0] <= MOST_BYTES and lines + cost[1] <= MOST_LINES:
            size, lines = size + cost[0], lines + cost[1]
            kept.add(at)
    shown, after = [], 0
    for at in (*sorted(kept), len(events)):
        if at > after:
            left_out = f"{at - after:,} left out for room"
            shown.append(_entry(Event(events[after].time, OURS, "note", "info", left_out)))
        shown += entries[at : at + 1]
        after = at + 1
    return shown


def _by_worth(events: list[Event]) -> list[int]:
    """Each distinct error, what lies around those, warnings and pages, then the newest."""
    firsts: dict[tuple[str, str], int] = {}
    for at, event in enumerate(events):
        if event.level == "error":
            firsts.setdefault((event.source, re.sub(r"\d+| \(and .*", "", event.text)), at)
    errors = sorted(firsts.values())

    def rank(at: int) -> tuple[int, int]:
        place = bisect(errors, at)
        near = (abs(at - error) for error in errors[max(0, place - 1) : place + 1])
        distance = min(near, default=_NEIGHBOURS + 1)
        if distance <= _NEIGHBOURS:
            return distance, -at
        telling = events[at].level != "info" or events[at].kind == "navigation"
        return _NEIGHBOURS + (1 if telling else 2), -at

    return sorted(range(len(events)), key=rank)
