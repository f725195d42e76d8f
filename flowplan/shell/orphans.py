"""Ends the processes that flowplan started, also after flowplan itself was killed.

Every child carries a mark in its environment, which survives `setsid` and the death of its
parent. A watcher blocks on a pipe that only this process holds; when the pipe closes, it ends
whatever carries this process's mark.
"""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

MARK = "FLOWPLAN_CHILD"
OWNER = "FLOWPLAN_OWNER"  # Set for a run's whole process, so git inherits it too.
_GIT_PATIENCE = 30

_serial = itertools.count()
_watchers: dict[str, subprocess.Popen[bytes]] = {}
_starting = threading.Lock()
_self = os.urandom(6).hex()
_scope = ContextVar("scope", default="")


def new_mark() -> dict[str, str]:
    """Environment for a child that must not outlive this process."""
    mine = _mine()
    with _starting:
        if mine not in _watchers:
            # Python starts only once the pipe has closed, so waiting costs one idle shell.
            script = 'read -r _; exec "$0" -P -m flowplan.shell.orphans "$1"'
            _watchers[mine] = subprocess.Popen(
                ["/bin/sh", "-c", script, sys.executable, mine],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={key: value for key, value in os.environ.items() if key != MARK},
                start_new_session=True,
            )
    return {MARK: f"{mine}{_scope.get()}{next(_serial)}/"}


def _mine() -> str:
    return f"{os.environ.get(OWNER, '')}/{_self}/"


@contextlib.contextmanager
def scope(name: str) -> Iterator[None]:
    """What this thread starts meanwhile can be ended together, by `end_scope`."""
    token = _scope.set(f"{name}/")
    try:
        yield
    finally:
        _scope.reset(token)


def end_scope(name: str) -> None:
    end_marked(f"{_mine()}{name}/")


def let_live() -> None:
    """Let what is still running outlive this process, as it would outlive a shell."""
    with _starting:
        while _watchers:
            with _watchers.popitem()[1] as watcher:
                watcher.kill()
                watcher.wait()


def end_all() -> None:
    """End now what the watchers would end a moment after this process."""
    for mine in list(_watchers):
        end_marked(mine)


def end_marked(mark: str) -> None:
    """Kill every process whose mark starts with `mark`, with its descendants."""
    import psutil

    while found := list(_carrying(MARK, mark)):
        for process in found:
            with contextlib.suppress(psutil.Error, OSError):
                children = process.children(recursive=True)
                if os.getpgid(process.pid) == process.pid:
                    os.killpg(process.pid, signal.SIGKILL)
                for member in (process, *children):
                    with contextlib.suppress(psutil.Error):
                        member.kill()
        time.sleep(0.01)


def settle(owner: str) -> None:
    """Before taking over from a dead owner: end its agents, and let its git commands finish."""
    end_marked(f"{owner}/")
    deadline = time.monotonic() + _GIT_PATIENCE
    while (gits := list(_carrying(OWNER, owner, name="git"))) and time.monotonic() < deadline:
        time.sleep(0.02)
    for git in gits:  # Held up by a slow hook. On SIGTERM git removes its lock files.
        with contextlib.suppress(OSError):
            os.killpg(git.pid, signal.SIGTERM)


def _carrying(variable: str, start: str, name: str | None = None) -> "Iterator[psutil.Process]":
    import psutil

    wanted = os.fsencode(f"\0{variable}={start}")
    for pid in psutil.pids():
        try:
            if wanted in b"\0" + _environment_of(pid) and pid != os.getpid():
                process = psutil.Process(pid)
                if name in (None, process.name()):
                    yield process
        except (psutil.Error, OSError):
            continue


def _environment_of(pid: int) -> bytes:
    if sys.platform == "linux":  # Every command ends with a scan, and psutil's is slow.
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            return file.read()
    else:
        import psutil

        return os.fsencode("\0".join(map("=".join, psutil.Process(pid).environ().items())))


if __name__ == "__main__":
    end_marked(sys.argv[1])
