"""Spares a report from reading unchanged transcripts again. It keeps none of their words."""

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from flowplan.activity import usage
from flowplan.activity.transcripts import Reader
from flowplan.activity.usage import Message, Tokens
from flowplan.project.layout import user_folder

FORMAT = 1  # Raise it when `usage` comes to read a row differently.


def read_all(paths: list[Path]) -> list[list[Message]]:
    """The messages in each of these transcripts."""
    file = user_folder("cache") / f"usage-{FORMAT}.sqlite"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
            return list(_through(database, paths))
    except (OSError, sqlite3.Error):  # Read-only, full or damaged. The next report starts anew.
        with contextlib.suppress(OSError):
            file.unlink()
        return [_read(path) for path in paths]


def _through(database: sqlite3.Connection, paths: list[Path]) -> Iterator[list[Message]]:
    database.execute("PRAGMA synchronous = OFF")
    database.execute("CREATE TABLE IF NOT EXISTS seen (path PRIMARY KEY, stamp, messages)")
    for (key,) in database.execute("SELECT path FROM seen").fetchall():
        if not os.path.exists(key):
            database.execute("DELETE FROM seen WHERE path = ?", [key])
    for path in paths:
        status = path.stat()
        seen = bytes(path), f"{status.st_size} {status.st_mtime_ns}"
        query = "SELECT messages FROM seen WHERE path = ? AND stamp = ?"
        if kept := database.execute(query, seen).fetchall():
            rows = json.loads(kept[0][0])
            yield [Message(a, b, c, Tokens(*counts), *rest) for a, b, c, counts, *rest in rows]
        else:
            messages = _read(path)
            database.execute("REPLACE INTO seen VALUES (?, ?, ?)", [*seen, json.dumps(messages)])
            yield messages


def _read(path: Path) -> list[Message]:
    return list(usage.messages(Reader(path).rows(usage.MARK, usage.TURN_MARK)).values())
