"""Runs `flowplan` and its hook in forks of a process that has already imported their libraries.

Importing those is most of what a short command costs. A fork is still a process of its own, with
the given folder, environment and streams, and it imports flowplan itself afresh.
"""

import atexit
import io
import itertools
import os
import re
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from tests.support.forking.client.sitecustomize import SERVER, ask

_HERE = Path(__file__).parent
# Starts of the names that come too late for a fork: Python and the libraries have read them by
# then, and /proc/PID/environ shows only what a process was started with.
_READ_AT_START = re.compile(
    "LANG|LC_|TZ|PYTHON(?!_KEYRING)|GIT_PYTHON|PYDANTIC|TYPER|FLOWPLAN_(AGENT|CHILD|OWNER)"
)


class Forker:
    enabled = False  # The benchmarks use sandboxes too, and must time the real start.

    def __init__(self, env):
        self._env, self._servers, self._starting = env, {}, threading.Lock()
        # Forks share a hash seed, which would hide an order that differs from run to run.
        self._turns = itertools.cycle(range(2))

    def suits(self, env):
        differing = {name for name, _ in env.items() ^ self._env.items()}
        return self.enabled and not any(map(_READ_AT_START.match, differing))

    def run(self, command, cwd, env, timeout):
        """As `subprocess.run` does it for a Python script, with no input and text captured."""
        (out, to_out), (err, to_err) = _pipe(), _pipe()
        with out, err:
            with open(os.devnull, "rb") as nothing, to_out, to_err:
                streams = [stream.fileno() for stream in (nothing, to_out, to_err)]
                words = [os.fsdecode(word) for word in command]
                report, pid = ask(self._server(), words, str(cwd), env, streams)
            with report:
                if not (said := _read_all([out, err, report], timeout)):
                    os.kill(pid, signal.SIGKILL)
                    raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, int(said[report]), said[out], said[err])

    def for_hooks(self, env):
        """The environment in which each `flowplan-hook` has a fork do its work."""
        if not self.suits(env):
            return env
        return env | {"PYTHONPATH": str(_HERE / "client"), SERVER: self._server()}

    def _server(self):
        with self._starting:
            if (turn := next(self._turns)) not in self._servers:
                self._servers[turn] = _start_server(self._env)
            return self._servers[turn]


def _start_server(env):
    folder = tempfile.mkdtemp(prefix="forks")  # A socket's path may be only about 100 bytes long.
    atexit.register(shutil.rmtree, folder)
    with socket.create_server(address := f"{folder}/socket", family=socket.AF_UNIX) as listener:
        # Pipes, as a command has: Python sets up its streams for what they are at the start.
        server = subprocess.Popen(
            [sys.executable, "-P", _HERE / "server.py", str(listener.fileno())],
            cwd="/",
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        )
    assert server.stdout.readline(), server.stderr.read().decode()
    atexit.register(server.communicate)
    return address


def _pipe():
    reading, writing = os.pipe()
    return io.FileIO(reading), io.FileIO(writing, "w")


def _read_all(streams, timeout):
    """The text of each, or None if one stays open too long."""
    deadline, got = time.monotonic() + timeout, dict.fromkeys(streams, b"")
    with selectors.DefaultSelector() as waiting:
        for stream in streams:
            waiting.register(stream, selectors.EVENT_READ)
        while waiting.get_map():
            if (left := deadline - time.monotonic()) < 0:
                return None
            for key, _ in waiting.select(left):
                got[key.fileobj] += (more := os.read(key.fd, 2**16))
                if not more:
                    waiting.unregister(key.fileobj)
    return {stream: io.TextIOWrapper(io.BytesIO(data)).read() for stream, data in got.items()}
