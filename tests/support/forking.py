"""Runs `flowplan` in a fork of a process that has already imported its libraries.

Importing them is most of what a short command costs. The fork is still a process of its own, with
the given folder, environment and pipes, and it imports flowplan itself afresh. Run as a program,
this file is the process that forks.
"""

import atexit
import contextlib
import gc
import importlib
import io
import itertools
import os
import pickle
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time

LIBRARIES = (
    *("claude_agent_sdk", "dotenv", "genai_prices", "git", "httpx2", "jinja2", "markdown_it"),
    *("networkx", "psutil", "pydantic", "rich.console", "rich.live", "rich.table"),
    *("ruamel.yaml", "sqlite3", "tomllib", "typer"),
)
# Starts of the names that come too late for a fork: Python and the libraries have read them by
# then, and /proc/PID/environ shows only what a process was started with.
_READ_AT_START = (
    *("PATH", "LANG", "LC_", "TZ", "PYTHON", "GIT_PYTHON", "PYDANTIC", "TYPER"),
    *("FLOWPLAN_AGENT", "FLOWPLAN_CHILD", "FLOWPLAN_OWNER"),
)
_LONGEST_REQUEST = 100_000


class Forker:
    def __init__(self, env):
        self._env = env
        # Forks share a hash seed, which would hide an order that differs from run to run.
        self._servers = itertools.cycle([_Server(env), _Server(env)])

    def suits(self, env):
        differing = {name for name, _ in env.items() ^ self._env.items()}
        return not any(name.startswith(_READ_AT_START) for name in differing)

    def run(self, command, cwd, env, timeout):
        """As `subprocess.run` does it for a Python script, with no input and text captured."""
        request = pickle.dumps(([os.fsdecode(word) for word in command], os.fspath(cwd), env))
        assert len(request) <= _LONGEST_REQUEST, "Use `Sandbox.shell` for so long a command."
        ours, theirs = zip(os.pipe(), os.pipe(), os.pipe(), strict=True)
        try:
            socket.send_fds(next(self._servers).connect(), [request], theirs)
        finally:
            _close(theirs)
        out, err, (pid, *code), ended = _read(ours, timeout)
        if not ended:
            if not code:
                os.kill(int(pid), signal.SIGKILL)
            raise subprocess.TimeoutExpired(command, timeout, out, err)
        return subprocess.CompletedProcess(command, int(code[0]), out, err)


class _Server:
    def __init__(self, env):
        self._env, self._socket, self._starting = env, None, threading.Lock()

    def connect(self):
        with self._starting:
            self._socket = self._socket or self._start()
        return self._socket

    def _start(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs:
            # Pipes, as a command has: Python sets up its streams for what they are at the start.
            server = subprocess.Popen(
                [sys.executable, "-P", __file__, str(theirs.fileno())],
                cwd="/",
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        assert server.stdout.readline(), server.stderr.read().decode()
        atexit.register(ours.close)
        atexit.register(server.communicate)
        return ours


def _read(pipes, timeout):
    """Output, errors, the words of the report, and whether all three pipes closed in time."""
    deadline, got = time.monotonic() + timeout, dict.fromkeys(pipes, b"")
    with selectors.DefaultSelector() as waiting, contextlib.ExitStack() as stack:
        stack.callback(_close, pipes)
        for pipe in pipes:
            waiting.register(pipe, selectors.EVENT_READ)
        while waiting.get_map() and (left := deadline - time.monotonic()) > 0:
            for key, _ in waiting.select(left):
                got[key.fd] += (more := os.read(key.fd, 2**16))
                if not more:
                    waiting.unregister(key.fd)
        out, err, report = (io.TextIOWrapper(io.BytesIO(data)).read() for data in got.values())
        return out, err, report.split(), not waiting.get_map()


def _close(pipes):
    for pipe in pipes:
        os.close(pipe)


def _serve(requests):
    """Until the input closes. In each command's own process, it returns the request."""
    waiting = selectors.SelectSelector()
    for source in (sys.stdin, requests):
        waiting.register(source, selectors.EVENT_READ)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("Ready", flush=True)
    while all(key.fileobj is requests for key, _ in waiting.select()):
        request, pipes, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 3)
        if not os.fork():
            requests.close()
            _fork_and_report(*pipes)
            return pickle.loads(request)
        _close(pipes)
    os._exit(0)


def _fork_and_report(out, err, report):
    """Only a parent learns how a process ended, so one stays behind to wait."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        _close([out, err])
        os.write(report, b"%d " % pid)
        os.write(report, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    nothing = os.open(os.devnull, os.O_RDONLY)
    for number, stream in enumerate([nothing, out, err]):
        os.dup2(stream, number)
    _close([nothing, out, err, report])


def _main():
    gc.disable()
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.freeze()
    sys.argv, cwd, env = _serve(socket.socket(fileno=int(sys.argv[1])))
    gc.enable()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as ended:
        _leave(ended.code)


def _leave(code):
    """As Python does, but for taking the libraries apart, which is as slow as a command."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code or 0)


if __name__ == "__main__":
    _main()
