"""A cache of the board's branch, so that a read costs only what has changed since the last."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from flowplan.board import formats
from flowplan.board.card import Card, Event
from flowplan.git.data_branch import DataBranch
from flowplan.project.locks import locked

_SCHEMA = """
CREATE TABLE IF NOT EXISTS head (tip TEXT, settings TEXT);
CREATE TABLE IF NOT EXISTS cards (path TEXT PRIMARY KEY, fields TEXT, body TEXT);
CREATE TABLE IF NOT EXISTS events (path TEXT, op TEXT, at REAL, names INTEGER, line TEXT);
CREATE INDEX IF NOT EXISTS by_path ON events (path);
CREATE INDEX IF NOT EXISTS by_op ON events (op);
CREATE INDEX IF NOT EXISTS by_time ON events (at);
"""


class Stored(NamedTuple):
    tip: str | None
    settings: dict[str, Any]
    cards: dict[str, Card]
    broken: list[str]  # Files that cannot be read as cards. They are left as they are.


class Index:
    def __init__(self, folder: Path, branch: DataBranch) -> None:
        self.path = folder / f"index-{formats.FORMAT}.db"
        self.branch = branch

    def load(self) -> Stored:
        """Catch up with the branch. It never waits for the network or for a writer."""
        try:
            return self._load()
        except sqlite3.DatabaseError:
            self.path.unlink(missing_ok=True)
            return self._load()

    def events(
        self,
        *,
        card: str | None = None,
        op: str | None = None,
        since: float | None = None,
        naming: bool | None = None,
        limit: int = -1,
    ) -> list[Event]:
        """The newest `limit` that match, oldest first, as of the last `load`."""
        path = None if card is None else formats.timeline_path(card)
        tests = {"path = ?": path, "op = ?": op, "at >= ?": since, "names = ?": naming}
        given = {test: value for test, value in tests.items() if value is not None}
        # A card's own lines stand in the order in which they landed, whatever the clocks said.
        order = "rowid DESC" if path else "at DESC, rowid DESC"
        query = f"SELECT line FROM events WHERE {' AND '.join([*given, '1'])} ORDER BY {order}"
        with self._open() as db:
            rows = db.execute(f"{query} LIMIT ?", [*given.values(), limit]).fetchall()
        return [json.loads(line) for (line,) in reversed(rows)]

    def _load(self) -> Stored:
        with self._open() as db:
            if not (tip := self.branch.tip()):
                db.executescript("DELETE FROM head; DELETE FROM cards; DELETE FROM events;")
                return Stored(None, {}, {}, [])
            indexed, settings = db.execute("SELECT * FROM head").fetchone() or (None, "")
            if indexed != tip:
                settings = self._update(db, indexed, tip)
            rows = db.execute("SELECT * FROM cards").fetchall()
        good = [row for row in rows if row[1]]
        values = json.loads(
            f"[{','.join(row[1] for row in good)}]"
        )  # Thrice as fast as one by one.
        cards = {
            fields["id"]: Card(**fields, body=row[2])
            for fields, row in zip(values, good, strict=True)
        }
        return Stored(tip, json.loads(settings), cards, [row[0] for row in rows if not row[1]])

    def _update(self, db: sqlite3.Connection, old: str | None, tip: str) -> str:
        branch = self.branch
        if old and not branch.repo.resolve(old):  # Collected, after the board was rewritten.
            old = None
        if not old:
            db.executescript("DELETE FROM head; DELETE FROM cards; DELETE FROM events;")
        changed = branch.changed(old, tip)
        paths = [path for path in changed if path.startswith(("cards/", "board.jsonl"))]
        files = branch.read(tip, [formats.SETTINGS, *paths])
        settings = json.dumps(formats.read_settings(files.get(formats.SETTINGS, b""), branch.name))
        for path in paths:
            db.execute("DELETE FROM cards WHERE path = ?", [path])
            db.execute("DELETE FROM events WHERE path = ?", [path])
            if path in files and path.endswith(".md"):
                db.execute("INSERT INTO cards VALUES (?, ?, ?)", _row(path, files[path]))
            elif path in files:
                rows = [
                    (path, event["op"], event["at"], "to" in event, json.dumps(event))
                    for event in formats.read_events(files[path])
                ]
                db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
        db.execute("DELETE FROM head")
        db.execute("INSERT INTO head VALUES (?, ?)", [tip, settings])
        return settings

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with locked(self.path.with_suffix(".lock")), closing(sqlite3.connect(self.path)) as db, db:
            db.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
            yield db


def _row(path: str, content: bytes) -> tuple[str, str | None, str]:
    try:
        card = formats.read_card(content)
    except ValueError:
        return path, None, ""
    in_place = formats.card_path(card.id) == path and card.id and card.title
    return path, json.dumps(formats.stored_fields(card)) if in_place else None, card.body
