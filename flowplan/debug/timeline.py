"""The timeline on disk: two files of JSON lines, of which the older is dropped for room."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from flowplan.debug.events import Event, folded
from flowplan.project import journal
from flowplan.project.layout import Project

FORMAT = 1
FILE_BYTES = 4_000_000


def folder(project: Project) -> Path:
    return project.state / "debug"


def in_order(newest_first: Iterable[Event]) -> list[Event]:
    """Lines that were read at once share a time, and keep their order."""
    return sorted(newest_first, key=lambda event: -event.time)[::-1]


class Timeline:
    def __init__(self, project: Project) -> None:
        self.files = (folder(project) / "events.jsonl", folder(project) / "earlier.jsonl")

    def add(self, events: list[Event]) -> None:
        """Only for the one `flowplan dev` that is running."""
        current, earlier = self.files
        lines = "".join(f"\n{json.dumps({'v': FORMAT} | vars(event))}" for event in events)
        current.parent.mkdir(0o700, parents=True, exist_ok=True)
        if current.exists() and current.stat().st_size > FILE_BYTES:
            current.replace(earlier)
        with current.open("a") as file:  # The newline comes first, to end a line that a kill tore.
            file.write(lines)

    def newest_first(self) -> Iterator[Event]:
        """In the order of writing, which is within a moment of the clock's."""
        for path in self.files:
            with suppress(FileNotFoundError):
                for line in reversed(path.read_bytes().splitlines()):
                    for entry in journal.parse([line]):
                        journal.require_known(entry, FORMAT, path)
                        del entry["v"]
                        yield Event(**entry)

    def latest(self, most: int, words: str = "", problems: bool = False) -> list[Event]:
        """Folded, and with all the words."""
        wanted = words.lower().split()

        def matches(event: Event) -> bool:
            if problems and event.level == "info":
                return False
            said = f"{event.source} {event.kind} {event.text} {event.detail}".lower()
            return all(word in said for word in wanted)

        # One load of a page may be thousands of static files, which fold into a line.
        return folded(in_order(islice(filter(matches, self.newest_first()), 10 * most)))[-most:]
