"""A fork must pass for a process that was started anew."""

import signal
import subprocess
import sys

import pytest

from flowplan.executor.ownership import AGENT
from tests.support.sandbox import FORKER, PATIENCE

REPORT = """
import atexit, json, os, signal, sys, tempfile, threading
fresh = [name for name in sys.modules if name.startswith("flowplan")]
streams = [(s.encoding, s.errors, s.isatty()) for s in (sys.stdin, sys.stdout, sys.stderr)]
facts = [sys.argv, sys.path, os.getcwd(), tempfile.gettempdir(), sys.stdin.read(), streams, fresh]
print(json.dumps([*facts, sorted(os.environ.items()), signal.getsignal(signal.SIGCHLD)]))
print("é", file=sys.stderr)
threading.Timer(0.05, print, ["from a thread"]).start()
atexit.register(print, "at exit")
sys.exit(7)
"""


def fork(box, code, *words, timeout=PATIENCE):
    return FORKER.run([box.write("script", code), *words], box.root, box.env, timeout)


def test_a_script_cannot_tell_the_difference(box):
    box.env["TMPDIR"] = str(box.outside)
    forked = fork(box, REPORT, "it's", b"caf\xe9")
    started = box.shell([sys.executable, *forked.args])
    assert (forked.returncode, forked.stdout, forked.stderr) == (7, started.stdout, "é\n")
    assert forked.stdout.endswith("from a thread\nat exit\n")


def test_deaths_and_hangs_are_reported(box):
    assert fork(box, "import os; os.kill(os.getpid(), 9)").returncode == -signal.SIGKILL
    crashed = fork(box, "1 / 0")
    assert crashed.returncode == 1 and "ZeroDivisionError" in crashed.stderr
    with pytest.raises(subprocess.TimeoutExpired):
        fork(box, "import time; time.sleep(600)", timeout=0.1)


def test_one_command_and_the_next_hash_differently(box):
    assert len({fork(box, "print(hash('a'))").stdout for _ in range(2)}) == 2


def test_what_is_read_at_the_start_rules_a_fork_out(box):
    assert FORKER.suits(box.env)
    for name in (AGENT, "LANG", "PYTHONPATH"):
        assert not FORKER.suits(box.env | {name: "other"})


def test_a_hook_is_forked_and_keeps_its_streams_and_exit_code(box):
    code = "import sys; print(input(), 'networkx' in sys.modules); sys.exit(2)"
    hook, env = box.write("flowplan-hook", code), FORKER.for_hooks(box.env)
    done = subprocess.run([sys.executable, hook], input=b"event", env=env, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"event True\n")
