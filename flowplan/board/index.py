"""A cache of the board's branch, so that a read costs only what has changed since the last."""

import json
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from flowplan.board import formats
from flowplan.board.card import Card, Event
from flowplan.git.data_branch import DataBranch
from flowplan.git.repo import GitError
from flowplan.project.locks import locked

T = TypeVar("T")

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
    broken: list[str]  # Files that cannot be read. They are left as they are.


class Index:
    def __init__(self, folder: Path, branch: DataBranch) -> None:
        # Named for its layout, so that two versions of flowplan can work in one clone.
        layout = zlib.crc32(f"{formats.FORMAT}{formats.STORED}{_SCHEMA}".encode())
        self.path = folder / f"index-{layout:08x}.db"
        self.branch = branch

    def load(self) -> Stored:
        """Catch up with the branch. It never waits for the network or for the board's lock."""
        return self._using(self._load) if self._is_needed() else Stored(None, {}, {}, [])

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

        def select(db: sqlite3.Connection) -> list[Event]:
            if not db.execute("SELECT 1 FROM head").fetchone():
                self._load(db)
            rows = db.execute(f"{query} LIMIT ?", [*given.values(), limit]).fetchall()
            return _decoded([line for (line,) in reversed(rows)])

        return self._using(select) if self._is_needed() else []

    def _is_needed(self) -> bool:
        return self.path.exists() or bool(self.branch.tip())

    def _using(self, work: Callable[[sqlite3.Connection], T]) -> T:
        def attempt() -> T:
            with closing(sqlite3.connect(self.path)) as db, db:
                db.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
                return work(db)

        with locked(self.path.with_name("index.lock")):
            try:
                return attempt()
            # It is damaged, or its commit was collected after the board was rewritten.
            except (sqlite3.DatabaseError, ValueError, TypeError, KeyError, GitError):
                self.path.unlink(missing_ok=True)
                return attempt()

    def _load(self, db: sqlite3.Connection) -> Stored:
        if not (tip := self.branch.tip()):
            db.executescript("DELETE FROM head; DELETE FROM cards; DELETE FROM events;")
            return Stored(None, {}, {}, [])
        indexed, settings = db.execute("SELECT * FROM head").fetchone() or (None, "")
        if indexed != tip:
            settings = self._update(db, indexed, tip)
        rows = db.execute("SELECT * FROM cards").fetchall()
        good = [row for row in rows if row[1]]
        cards = {
            fields["id"]: Card(**fields, body=row[2])
            for fields, row in zip(_decoded([row[1] for row in good]), good, strict=True)
        }
        return Stored(tip, json.loads(settings), cards, [row[0] for row in rows if not row[1]])

    def _update(self, db: sqlite3.Connection, old: str | None, tip: str) -> str:
        branch = self.branch
        changed = (path for path in branch.changed(old, tip) if path.isascii())
        paths = [path for path in changed if path.startswith(("cards/", "board.jsonl"))]
        files = branch.read(tip, [formats.SETTINGS, *paths])
        settings = json.dumps(formats.read_settings(files.get(formats.SETTINGS, b""), branch.name))
        for path in paths:
            db.execute("DELETE FROM cards WHERE path = ?", [path])
            db.execute("DELETE FROM events WHERE path = ?", [path])
            if path in files and path.endswith(".md"):
                db.execute("INSERT INTO cards VALUES (?, ?, ?)", _row(path, files[path]))
            elif path in files and path.endswith(".jsonl"):
                events, whole = formats.read_events(files[path])
                rows = [(path, e["op"], e["at"], "to" in e, json.dumps(e)) for e in events]
                db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
                if not whole:
                    db.execute("INSERT INTO cards VALUES (?, NULL, '')", [path])
        db.execute("DELETE FROM head")
        db.execute("INSERT INTO head VALUES (?, ?)", [tip, settings])
        return settings


def _decoded(texts: list[str]) -> list[dict[str, Any]]:
    """Thrice as fast as one by one."""
    return list(json.loads(f"[{','.join(texts)}]"))


def _row(path: str, content: bytes) -> tuple[str, str | None, str]:
    try:
        card = formats.read_card(content)
    except ValueError:
        return path, None, ""
    in_place = formats.card_path(card.id) == path
    return path, json.dumps(formats.stored_fields(card)) if in_place else None, card.body
