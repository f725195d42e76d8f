"""Times `flowplan logs` on an empty history and on 100,000 records."""

import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from flowplan.project.layout import find_project
from flowplan.shell.history import SOURCES, History
from flowplan.shell.recording import Caller, recording
from tests.support.sandbox import Sandbox

RECORDS = 100_000
QUERIES = (
    (),
    ("--status", "failed"),
    ("--session", "s17"),
    ("--source", "mcp", "--client", "cursor", "--status", "interrupted"),
    ("--source", "check", "--client", "claude-code", "--status", "completed"),  # Matches nothing.
    ("50000",),
)


def fill(project):
    started = time.perf_counter()
    for _ in range(100):
        with recording(project, Caller("cli"), "", "true", project.root) as log:
            log.code = 0
    print(f"writing one record: {(time.perf_counter() - started) * 10:.1f} ms")
    pick = random.Random(1)
    with closing(sqlite3.connect(History(project).folder / "history.db")) as db, db:
        for number in range(101, RECORDS + 1):
            source = pick.choice(SOURCES)
            client = pick.choice(["cursor", "claude-code"]) if source == "mcp" else ""
            status = pick.choices(["completed", "failed", "interrupted"], [90, 9, 1])[0]
            command = f"pytest tests/test_{number}.py -q"
            row = [number, status, command, command, "/project", source, client]
            row += [f"s{number // 50}", f"f{number // 200}", "1", 1.8e9 + number, 1.0, 0]
            db.execute(f"INSERT INTO records VALUES ({', '.join('?' * len(row))})", row)
            db.execute("INSERT INTO outputs VALUES (?, ?)", [number, b"a line of output\n" * 60])


def timed(box, *words):
    started = time.perf_counter()
    box.run("logs", *words)
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        empty, full = Sandbox(Path(folder), "empty"), Sandbox(Path(folder), "full")
        fill(find_project(full.root))
        for words in QUERIES:
            pairs = [(timed(empty), timed(full, *words)) for _ in range(9)]
            floor, took = map(statistics.median, zip(*pairs, strict=True))
            print(f"{took * 1000:4.0f} ms, {took / floor:.2f} times empty: logs", *words)


if __name__ == "__main__":
    main()
