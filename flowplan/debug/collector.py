"""Gathers the servers' and the browser's events, and scrubs them on their way to the disk."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from flowplan.debug import events
from flowplan.debug.events import OURS, Event
from flowplan.debug.scrubbing import Scrubber, blot
from flowplan.debug.timeline import Timeline
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.shell.recording import Recording, plain

HOLD = 0.5  # Seconds. A server logs a new cookie before the browser has it.
MOST_WAITING = 20_000
_LONGEST_TEXT, _LONGEST_DETAIL = 1_000, 6_000
_LONGEST_SCRUBBED = 70_000  # Cut long before what is kept, so that no secret is kept by half.


@dataclass
class _Held:
    event: Event
    log: Recording | None = None  # A server's record, and the lines as it printed them.
    lines: list[str] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)


class Collector:
    def __init__(self, project: Project, show: Callable[[Event], None]) -> None:
        self.scrubber = Scrubber(Masker(project))
        self._timeline, self._show = Timeline(project), show
        self._waiting: deque[_Held] = deque()
        self._latest: dict[Recording, _Held | None] = {}  # By open record: where a stack may go on.
        self._dropped = 0
        self._adding, self._writing = threading.RLock(), threading.Lock()

    def add(self, event: Event) -> None:
        self._hold(_Held(event))

    def note(self, text: str, level: str = "info") -> None:
        self.add(Event(time.time(), OURS, "note", level, text))

    def add_output(self, server: str, log: Recording, text: str) -> None:
        """As `Caller.divert`."""
        if not text:
            time.sleep(HOLD)
            self.write(everything=True)
            with self._adding:
                self._latest.pop(log, None)
            return
        now = time.time()
        self.scrubber.others.add(log.masker)
        lines = log.masker.mask(plain(text)).splitlines()  # Whole, since a private key spans lines.
        with self._adding:
            for line in lines:
                last = self._latest.get(log)
                if last and len(last.lines) < 500 and events.absorb(last.event, line):
                    last.lines.append(line)
                else:
                    held = _Held(events.from_line(now, server, line), log, [line])
                    self._latest[log] = held if self._hold(held) else None

    def _hold(self, held: _Held) -> bool:
        with self._adding:
            if len(self._waiting) >= MOST_WAITING * (2 if held.event.level == "error" else 1):
                self._dropped += 1
                return False
            self._waiting.append(held)
            return True

    def write(self, *, everything: bool = False) -> None:
        """Pass on what has waited long enough."""
        with self._writing:
            with self._adding:
                due, logs = self._take(everything), list(self._latest)
            if fresh := self.scrubber.take_fresh():
                for path in (*self._timeline.files, *(log.path for log in logs)):
                    blot(path, fresh)
            for log in logs:
                if lines := [line for held in due if held.log is log for line in held.lines]:
                    log.keep(self.scrubber.scrub("\n".join(lines)) + "\n")
            clean = [self._cleaned(held.event) for held in due if held.event.text.strip()]
            if clean:
                self._timeline.add(clean)
            for event in clean:
                self._show(event)

    def _take(self, everything: bool) -> list[_Held]:
        due, before = [], time.monotonic() - HOLD
        while self._waiting and (everything or self._waiting[0].since <= before):
            due.append(held := self._waiting.popleft())
            if held.log and self._latest.get(held.log) is held:
                self._latest[held.log] = None
        if dropped := self._dropped:
            self._dropped = 0
            self.note(f"{dropped:,} lines came too fast to keep.", "warning")
        return due

    def _cleaned(self, event: Event) -> Event:
        # A console's message may have many lines. They are scrubbed as one, for a key's sake.
        first, _, rest = self.scrubber.scrub(event.text[:_LONGEST_SCRUBBED]).strip().partition("\n")
        detail = event.detail and self.scrubber.scrub(event.detail[:_LONGEST_SCRUBBED])
        event.text = _shortened(first, _LONGEST_TEXT)
        event.detail = _shortened(f"{rest}\n{detail}".strip("\n"), _LONGEST_DETAIL)
        return event


def _shortened(text: str, most: int) -> str:
    """A stack has its cause at one end or the other."""
    text = text.encode(errors="replace").decode()
    return text if len(text) <= most else f"{text[: most // 2]} [... cut ...] {text[-most // 2 :]}"
