"""The full-text index. Every use first brings it up to date with the files as they are."""

import math
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from functools import lru_cache
from itertools import accumulate
from typing import TypeVar

from flowplan.git.shown import is_secret
from flowplan.knowledge import cache, words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.facts import Definition
from flowplan.knowledge.inventory import File, content_hash, read_bytes
from flowplan.knowledge.languages import language_of
from flowplan.project.files import ignored_folder
from flowplan.project.locks import locked

T = TypeVar("T")
Scores = dict[str, float]

# A table for each field, so that a long body does not count against a file's path. Code is
# apart from the rest, so that ranking it need not wait for documents and translations.
PATHS, SYMBOLS, CODE, PROSE, MESSAGES = "paths", "symbols", "code", "prose", "messages"
_FIELDS = (PATHS, SYMBOLS, CODE, PROSE)
_TOKENIZER = "tokenize = 'porter unicode61 remove_diacritics 2'"
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, hash TEXT, field TEXT);
CREATE TABLE IF NOT EXISTS names (file INTEGER, name TEXT, kind TEXT, line INTEGER, key TEXT);
CREATE INDEX IF NOT EXISTS by_file ON names (file);
CREATE TABLE IF NOT EXISTS commits (id INTEGER PRIMARY KEY, hash TEXT UNIQUE, paths TEXT);
""" + "".join(
    f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5 (words, {_TOKENIZER});"
    for table in (*_FIELDS, MESSAGES)
)
_VERSION = 1  # Raise it when `words` changes what is stored.
_BATCH = 500  # Files to a transaction: what a kill can cost.
_NOTE_STAMP = re.compile(r"<!-- flowplan-note \{.*\} -->")
_OPEN, _CLOSE = "<", ">"  # The index holds no punctuation.
_LONG = 100_000  # Characters.
_PIECE = re.compile(r".{1,4000}\n|.{1,4000} |.{1,4000}", re.DOTALL)
_PIECES = f"fts5 (words, first UNINDEXED, {_TOKENIZER})"


class Index:
    def __init__(self, db: sqlite3.Connection, code: CodeMap) -> None:
        self.db, self.code = db, code
        self._in_pieces = ""

    def refresh(self, field: str, files: Mapping[str, File]) -> None:
        """Make these the files of `CODE` or `PROSE`. Only what changed is read."""
        wanted = {
            path: file.hash
            for path, file in files.items()
            if _field_of(path) == field and file.kind == "text"
        }
        held = self.db.execute("SELECT id, path, hash FROM files WHERE field = ?", [field])
        for number, path, hash in held.fetchall():
            if wanted.get(path) == hash:
                del wanted[path]
            else:
                self._remove(number)
        for count, path in enumerate(wanted, 1):
            self._add(path, field)
            if count % _BATCH == 0:
                self.db.commit()
        self.db.commit()

    def matching(self, field: str, query: str) -> Scores:
        """FTS5's score for each file that matches a query, the best first."""
        rows = self.db.execute(
            f"SELECT path, -rank FROM {field} JOIN files ON id = {field}.rowid "
            f"WHERE {field} MATCH ? ORDER BY 2 DESC, path",
            [query],
        )
        return dict(rows.fetchall())

    def ranked(self, field: str, terms: Mapping[str, float], *, once: bool = False) -> Scores:
        """BM25 for weighted words or phrases, by path; for `MESSAGES`, by commit.

        With `once` a term counts by its rarity alone, however often a file has it.
        """
        keys = "id, hash FROM commits" if field == MESSAGES else "id, path FROM files"
        names = dict(self.db.execute(f"SELECT {keys}").fetchall())
        total, scores = self.size(field), Scores()
        select = f"SELECT rowid, {1 if once else '-rank'} FROM {field} WHERE {field} MATCH ?"
        for term, weight in terms.items():
            rows = self.db.execute(select, [words.phrase(term)]).fetchall()
            odds = (total - len(rows) + 0.5) / (len(rows) + 0.5)
            weight *= math.log1p(odds)
            # FTS5's own measure of rarity is taken out again. It all but ignores a word that half
            # the files hold, and in a small project that can be the very word that matters.
            if not once:
                weight /= math.log(odds) if odds > 1 else 1e-6
            for number, score in rows:
                scores[names[number]] = scores.get(names[number], 0) + weight * score
        return scores

    def marked(self, path: str, field: str, clauses: Iterable[str]) -> dict[int, set[str]]:
        """Each line of a file's field that matches any of the queries, with what matched there."""
        own, query = "rowid = (SELECT id FROM files WHERE path = ?)", " OR ".join(clauses)
        (text,) = self.db.execute(f"SELECT words FROM {field} WHERE {own}", [path]).fetchone() or [
            ""
        ]
        if len(text) > _LONG:
            rows = self._marked_in_pieces(text, query)
        else:
            select = f"SELECT 1, highlight({field}, 0, ?, ?) FROM {field} WHERE {field} MATCH ?"
            rows = self.db.execute(f"{select} AND {own}", [_OPEN, _CLOSE, query, path])
        found: dict[int, set[str]] = {}
        for first, text in rows:
            for number, line in enumerate(text.split("\n"), first):
                for piece in line.split(_OPEN)[1:]:
                    found.setdefault(number, set()).update(piece.partition(_CLOSE)[0].split())
        return found

    def _marked_in_pieces(self, text: str, query: str) -> sqlite3.Cursor:
        """`highlight` copies all of its text for each match. Each piece has its first line."""
        if text != self._in_pieces:
            self.db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.pieces USING {_PIECES}")
            self.db.execute("DELETE FROM pieces")
            pieces = _PIECE.findall(text)
            firsts = accumulate((piece.count("\n") for piece in pieces), initial=1)
            self.db.executemany(
                "INSERT INTO pieces VALUES (?, ?)", zip(pieces, firsts, strict=False)
            )
            self._in_pieces = text
        select = "SELECT first, highlight(pieces, 0, ?, ?) FROM pieces WHERE pieces MATCH ?"
        return self.db.execute(select, [_OPEN, _CLOSE, query])

    def definitions(self, path: str) -> list[Definition]:
        """In the order of the lines of the file's `SYMBOLS`."""
        rows = self.db.execute(
            "SELECT name, kind, line FROM names JOIN files ON id = file "
            "WHERE path = ? ORDER BY names.rowid",
            [path],
        )
        return [Definition(*row) for row in rows]

    def named(self, pieces: list[str]) -> list[tuple[str, Definition]]:
        """The definitions whose squashed names hold all these pieces, each with its file."""
        tests = " AND ".join(["instr(key, ?)"] * len(pieces))
        rows = self.db.execute(
            f"SELECT path, name, kind, line FROM names JOIN files ON id = file WHERE {tests}",
            pieces,
        )
        return [(path, Definition(*rest)) for path, *rest in rows]

    def paths(self, field: str) -> list[str]:
        rows = self.db.execute("SELECT path FROM files WHERE field = ?", [field])
        return [path for (path,) in rows]

    def size(self, field: str) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {field}_docsize").fetchone()[0])

    def count(self, field: str, term: str) -> int:
        select = f"SELECT count(*) FROM {field} WHERE {field} MATCH ?"
        return int(self.db.execute(select, [words.phrase(term)]).fetchone()[0])

    def _add(self, path: str, field: str) -> None:
        # Hashed anew, since a branch may be switched while a first index is being built.
        content = read_bytes(f"{self.code.project.root}/{path}")
        insert = "INSERT INTO files VALUES (NULL, ?, ?, ?)"
        number = self.db.execute(insert, [path, content_hash(content), field]).lastrowid
        texts = {field: _NOTE_STAMP.sub("", content.decode(errors="replace"))}
        if field == CODE:
            defined = self.code.definitions(path)
            rows = [
                (number, one.name, one.kind, one.line, words.squashed(one.name)) for one in defined
            ]
            self.db.executemany("INSERT INTO names VALUES (?, ?, ?, ?, ?)", rows)
            texts[PATHS] = path.rpartition(".")[0]
            texts[SYMBOLS] = "\n".join(one.name.rpartition(".")[2] for one in defined)
        for table, text in texts.items():
            insert = f"INSERT INTO {table} (rowid, words) VALUES (?, ?)"
            self.db.execute(insert, [number, words.indexed(text)])

    def _remove(self, number: int) -> None:
        for table in ("files", *_FIELDS):
            self.db.execute(f"DELETE FROM {table} WHERE rowid = ?", [number])
        self.db.execute("DELETE FROM names WHERE file = ?", [number])


@lru_cache(maxsize=100_000)
def _field_of(path: str) -> str | None:
    return None if is_secret(path) else CODE if language_of(path) else PROSE


def consult(code: CodeMap, work: Callable[[Index], T]) -> T:
    """Run `work` with the code indexed. One process at a time does, and damage is repaired."""
    layout = zlib.crc32(f"{_VERSION} {cache.VERSION} {_SCHEMA}".encode())
    path = code.project.scratch / "search" / f"{layout:08x}.db"
    lock = path.with_name("lock")

    def attempt(place: str) -> T:
        with closing(sqlite3.connect(place)) as db, db:
            db.executescript(f"PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY; {_SCHEMA}")
            index = Index(db, code)
            index.refresh(CODE, code.files)
            return work(index)

    # A link that came with the repository must not aim our writes.
    if (path.resolve(), lock.resolve()) == (path, lock):
        with suppress(OSError, sqlite3.OperationalError), locked(lock):
            ignored_folder(code.project.scratch)
            path.parent.chmod(0o700)  # It has the words of files that only their owner may read.
            if path.exists():
                with suppress(sqlite3.DatabaseError, LookupError, TypeError, ValueError):
                    return attempt(str(path))
            for old in path.parent.glob("*.db*"):
                old.unlink()
            return attempt(str(path))
    return attempt(":memory:")  # A checkout that cannot be written to is only slower.
