"""CPU time, which other work on the machine disturbs far less than the clock's."""

import resource
import subprocess
import sys

from tests.support.sandbox import PATIENCE

EMPTY_PYTHON = [sys.executable, "-c", "pass"]


def run(box, command, env=None, input=""):
    return subprocess.run(
        command,
        cwd=box.root,
        env=box.env | (env or {}),
        input=input,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


def cpu_seconds(box, command, code=0, **options):
    """Of the command and all that it waited for."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = run(box, command, **options)
    said = done.stdout + done.stderr
    assert done.returncode == code, f"{command}: exit {done.returncode}\n{said}"
    assert "flowplan has a bug" not in said, said  # A hook says so, and exits 0.
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def least(runs, timers):
    """Each timer's least time. They take turns, so that a busy spell falls on all alike."""
    rounds = [[timer() for timer in timers.values()] for _ in range(runs)]
    return dict(zip(timers, map(min, zip(*rounds, strict=True)), strict=True))
