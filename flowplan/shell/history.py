"""The history of every command that flowplan has run in this clone.

A record's output grows in a file that its process holds locked, and moves into the database when
the command ends. A `running` record whose file is not locked has lost its process.
"""

import fcntl
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from flowplan.project.errors import BadInput, FlowError, NotFound
from flowplan.project.layout import Project
from flowplan.project.locks import is_locked, locked

FORMAT = 1
KEPT_BYTES = 256 << 20
STATUSES = ("running", "completed", "failed", "interrupted")
SOURCES = ("cli", "mcp", "web", "check", "final", "setup", "agent")
FILTERS = ("status", "source", "session", "client", "feature")

_SCHEMA = f"""
BEGIN;
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT, status TEXT, label TEXT, command TEXT, folder TEXT,
    source TEXT, client TEXT COLLATE NOCASE, session TEXT, feature TEXT, phase TEXT,
    started REAL, seconds REAL, code INTEGER
);
CREATE TABLE outputs (id INTEGER PRIMARY KEY, output BLOB);
{"".join(f"CREATE INDEX by_{name} ON records ({name});" for name in FILTERS)}
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_POLL = 0.1


class Record(NamedTuple):
    id: int
    status: str
    label: str
    command: str
    folder: str
    source: str
    client: str
    session: str
    feature: str
    phase: str
    started: float
    seconds: float | None  # None while it runs.
    code: int | None  # None unless it exited by itself.

    @property
    def elapsed(self) -> float:
        return time.time() - self.started if self.seconds is None else self.seconds

    def facts(self) -> dict[str, object]:
        began = datetime.fromtimestamp(self.started).astimezone()
        started = began.isoformat(timespec="seconds")
        return self._asdict() | {"started": started, "seconds": round(self.elapsed, 3)}


class History:
    def __init__(self, project: Project) -> None:
        self.folder = project.state / "history"

    def find(self, limit: int = 20, **filters: str | None) -> list[Record]:
        """Newest first. The keys are FILTERS, and None matches anything."""
        wanted = {name: filters[name] for name in FILTERS if filters.get(name) is not None}
        for name, choices in (("status", STATUSES), ("source", SOURCES)):
            if wanted.get(name, choices[0]) not in choices:
                raise BadInput(f"{wanted[name]!r} is not a {name}. Use {', '.join(choices)}.")
        where = " AND ".join([*(f"{name} = ?" for name in wanted), "1"])
        return self._select(f"{where} ORDER BY id DESC LIMIT ?", *wanted.values(), limit)

    def get(self, number: int) -> Record:
        if found := self._select("id = ?", str(number)):
            return found[0]
        raise NotFound(f"No run has the id {number}, or it was pruned. `flowplan logs` lists them.")

    def output(self, number: int) -> str:
        """All of it so far."""
        return b"".join(self.read(number, follow=False)).decode(errors="replace")

    def read(self, number: int, *, follow: bool) -> Iterator[bytes]:
        """With `follow`, until the run ends."""
        self.get(number)
        with self._open() as db:
            stored = db.execute("SELECT output FROM outputs WHERE id = ?", [number]).fetchone()
            file = None if stored else self._file(number).open("rb")
        if not file:
            yield stored[0]
            return
        with file:
            while follow and is_locked(file):
                if chunk := file.read():
                    yield chunk
                else:
                    time.sleep(_POLL)
            yield file.read()

    def begin(self, **facts: str) -> tuple[int, BinaryIO]:
        """A `running` record, and the file for its output."""
        row = facts | {"status": "running", "started": time.time()}
        with self._open() as db:
            insert = f"INSERT INTO records ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
            number = db.execute(insert, list(row.values())).lastrowid or 0
            file = self._file(number).open("wb", buffering=0)
            fcntl.flock(file, fcntl.LOCK_EX)
        return number, file

    def end(self, number: int, status: str, code: int | None) -> None:
        with self._open() as db:
            self._store(db, number, status, code, time.time())
            _prune(db, number)

    def _select(self, where: str, *values: object) -> list[Record]:
        if not self.folder.exists():  # Looking writes nothing to a project that has run nothing.
            return []
        with self._open() as db:
            self._settle(db)
            return [
                Record(*row) for row in db.execute(f"SELECT * FROM records WHERE {where}", values)
            ]

    def _settle(self, db: sqlite3.Connection) -> None:
        for (number,) in db.execute("SELECT id FROM records WHERE status = 'running'").fetchall():
            with self._file(number).open("a+b") as file:
                if not is_locked(file):
                    last_heard = self._file(number).stat().st_mtime
                    self._store(db, number, "interrupted", None, last_heard)

    def _store(
        self, db: sqlite3.Connection, number: int, status: str, code: int | None, ended: float
    ) -> None:
        db.execute("INSERT INTO outputs VALUES (?, ?)", [number, self._file(number).read_bytes()])
        db.execute(
            "UPDATE records SET status = ?, code = ?, seconds = max(0, ? - started) WHERE id = ?",
            [status, code, ended, number],
        )
        db.commit()
        self._file(number).unlink()

    def _file(self, number: int) -> Path:
        return self.folder / f"{number}.log"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        try:
            # Our own lock, since it also covers the files and waits without polling.
            with (
                locked(self.folder / "lock"),
                closing(sqlite3.connect(self.folder / "history.db")) as db,
                db,
            ):
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise BadInput("The history was written by a newer flowplan. Upgrade it.")
                db.execute("PRAGMA synchronous = NORMAL")
                if not version:
                    db.executescript(_SCHEMA)
                yield db
        except sqlite3.DatabaseError as error:
            raise FlowError(
                f"The run history cannot be used: {error}.\n"
                f"Free some disk space, or delete {self.folder} to start a new history."
            ) from None


def _prune(db: sqlite3.Connection, newest: int) -> None:
    """Drop the oldest records until the rest fit. SQLite reuses the room that they leave."""
    used = (
        "SELECT (page_count - freelist_count) * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    oldest = "SELECT id FROM outputs WHERE id != ? ORDER BY id LIMIT 1"
    while db.execute(used).fetchone()[0] > KEPT_BYTES:
        if not (row := db.execute(oldest, [newest]).fetchone()):
            return
        db.execute("DELETE FROM records WHERE id = ?", row)
        db.execute("DELETE FROM outputs WHERE id = ?", row)
