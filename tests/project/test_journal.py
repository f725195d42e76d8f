"""Append-only files and atomic writes, under many writers and writers that die."""

import subprocess
import sys

from flowplan.project import journal
from flowplan.project.files import write_atomic

TWENTY_WRITERS = """
import fcntl, os, signal, sys
from pathlib import Path
from flowplan.project import journal

path = Path(sys.argv[1])
for writer in range(20):
    if not os.fork():
        for number in range(25):
            if (writer, number) == (7, 10):
                with path.open("ab", buffering=0) as file:
                    fcntl.flock(file, fcntl.LOCK_EX)
                    file.write(b'{"writer": 7, "num')
                    os.kill(os.getpid(), signal.SIGKILL)
            journal.append(path, {"writer": writer, "number": number, "text": "x" * 10_000})
        os._exit(0)
for _ in range(20):
    os.wait()
"""
KILLED_BEFORE_THE_RENAME = """
import os, signal, sys
from pathlib import Path
from flowplan.project.files import write_atomic

sys.addaudithook(lambda event, _: event == "os.rename" and os.kill(os.getpid(), signal.SIGKILL))
write_atomic(Path(sys.argv[1]), "new")
"""


def test_twenty_writers_lose_nothing_when_one_dies_in_the_middle_of_a_line(tmp_path):
    path, followed, offset = tmp_path / "journal.jsonl", [], 0
    with subprocess.Popen([sys.executable, "-c", TWENTY_WRITERS, path]) as writers:
        while writers.poll() is None:
            entries, offset = journal.read_from(path, offset)
            followed += entries
    followed += journal.read_from(path, offset)[0]

    assert followed == journal.read_from(path)[0]
    for writer in range(20):
        numbers = [entry["number"] for entry in followed if entry["writer"] == writer]
        assert numbers == list(range(10 if writer == 7 else 25))


def test_a_killed_write_leaves_the_old_file_and_the_next_write_clears_up(tmp_path):
    path = tmp_path / "private"
    path.write_text("old")
    path.chmod(0o600)

    subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_RENAME, path])

    assert path.read_text() == "old"
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600, 0o600]
    write_atomic(tmp_path / "other", "")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["other", "private"]
