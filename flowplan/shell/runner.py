"""Runs one of the user's commands, with a time limit, bounded memory and a record."""

import contextlib
import os
import re
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from flowplan.project.layout import Project
from flowplan.shell import orphans
from flowplan.shell.recording import Caller, Recording, Stream, plain, recording

CUT = "[... earlier output cut ...]\n"
KEPT_BYTES = 1_000_000  # Of the start of the output, and as much again of its end.
_GRACE = 10  # Seconds for a command that is told to stop.
_FIRST_ERROR = re.compile(r"^E  |^(--- )?FAIL\b|\w*Error\b|\berror(\[|:| TS)|\bpanicked\b", re.M)


@dataclass(frozen=True)
class Result:
    code: int | None  # None when it ran out of time, or had to be killed.
    output: str
    errors: str  # Standard error, when asked for apart.
    seconds: float

    @property
    def passed(self) -> bool:
        return self.code == 0


class _Capture:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.data = bytearray()
        self.cut = 0

    def add(self, chunk: bytes) -> None:
        self.stream.write(chunk)
        self.data += chunk
        if (excess := len(self.data) - 3 * KEPT_BYTES) > 0:
            self._drop(excess + KEPT_BYTES)

    def _drop(self, count: int) -> None:
        del self.data[KEPT_BYTES : KEPT_BYTES + count]
        self.cut += count

    def text(self) -> str:
        self._drop(max(0, len(self.data) - 2 * KEPT_BYTES))
        mark = f"\n[... {self.cut:,} bytes cut ...]\n".encode() if self.cut else b""
        whole = self.data[:KEPT_BYTES] + mark + self.data[KEPT_BYTES:]
        return plain(whole.decode(errors="replace"))


def run_recorded(
    project: Project,
    caller: Caller,
    command: str,
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout: float | None = None,
    stdin: str = "",
    errors_apart: bool = False,
    label: str = "",
) -> Result:
    """One command, as a record of its own."""
    with recording(project, caller, label, command, folder) as log:
        result = run_command(
            log, command, folder, env, timeout=timeout, stdin=stdin, errors_apart=errors_apart
        )
        log.code = result.code
        if timeout and result.code is None:
            log.say(f"[timed out after {timeout:g} s]")
    return result


def run_command(
    log: Recording,
    command: str,
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout: float | None = None,
    stdin: str | None = "",
    errors_apart: bool = False,
    prefix: str = "",
    quiet: bool = False,
    leave_running: bool = False,
    stop: threading.Event | None = None,
) -> Result:
    """Run through bash, as a part of `log`. With `stdin=None` the command has flowplan's own.

    What it starts in the background ends with it. With `leave_running` that lives as long as
    flowplan does, and longer after `orphans.let_live`. `stop` stands in for the caller's, and
    with `quiet` the output is recorded but not echoed.
    """
    stop = stop or log.caller.stop
    mark = orphans.new_mark()
    started = time.monotonic()
    at_keyboard = stdin is None and os.isatty(0)  # sudo and ssh need the terminal itself.
    with tempfile.TemporaryFile() as given:
        given.write((stdin or "").encode(errors="replace"))
        given.seek(0)
        process = subprocess.Popen(
            [shutil.which("bash") or "/bin/sh", "-c", command],
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **env, **mark},
            stdin=None if stdin is None else given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if errors_apart else subprocess.STDOUT,
            start_new_session=not at_keyboard,
        )
    output, errors = (
        _Capture(log.stream(errors=side, prefix=prefix, quiet=quiet)) for side in (False, True)
    )
    captures = {
        pipe: to for pipe, to in ((process.stdout, output), (process.stderr, errors)) if pipe
    }
    code = None
    with process:
        try:
            _collect(process, captures, started + (timeout or float("inf")), stop, log)
            code = process.poll()
        finally:
            if code is None or stop.is_set() or not leave_running:
                orphans.end_marked(mark[orphans.MARK])
                _signal_group(process, signal.SIGKILL)
                process.kill()
            output.stream.close()
            errors.stream.close()
    if code and code < 0:
        code = 128 - code  # As a shell reports a signal.
    return Result(code, output.text(), errors.text(), time.monotonic() - started)


def _collect(
    process: subprocess.Popen[bytes],
    captures: dict[IO[bytes], _Capture],
    deadline: float,
    stop: threading.Event,
    log: Recording,
) -> None:
    """Read until the command exits or time is up."""
    stopping, noted = False, time.monotonic()
    with selectors.DefaultSelector() as selector:
        for pipe, capture in captures.items():
            selector.register(pipe, selectors.EVENT_READ, capture)
        while selector.get_map() or process.poll() is None:
            now = time.monotonic()
            if process.poll() is not None:
                deadline = min(deadline, now + 0.2)  # A background child may never close the pipe.
            if stop.is_set() and not stopping:
                _ask_to_stop(process, log.caller)
                stopping, deadline = True, min(deadline, now + _GRACE)
            if now >= noted + 1:
                log.show_life()
                noted = now
            if now >= deadline:
                _read(selector, 0)
                return
            if not selector.get_map():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
            else:
                _read(selector, 0.1)


def _read(selector: selectors.BaseSelector, patience: float) -> None:
    for key, _ in selector.select(patience):
        if chunk := os.read(key.fd, 1 << 16):  # A pipe holds no more.
            key.data.add(chunk)
        else:
            selector.unregister(key.fileobj)


def _ask_to_stop(process: subprocess.Popen[bytes], caller: Caller) -> None:
    import psutil

    # At the keyboard it has no group of its own. A signal on top of Ctrl-C would cut its clean-up.
    if _signal_group(process, signal.SIGTERM) or caller.ctrl_c.is_set():
        return
    with contextlib.suppress(psutil.Error):
        shell = psutil.Process(process.pid)
        for member in (shell, *shell.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                member.terminate()


def _signal_group(process: subprocess.Popen[bytes], number: int) -> bool:
    try:
        os.killpg(process.pid, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def tail(output: str, characters: int = 3000) -> str:
    """The end of some output, where runners put their verdict."""
    output = output.strip()
    if len(output) <= characters:
        return output
    return CUT + output[-characters:]


def excerpt(output: str) -> str:
    """The end of a failing command's output, and its first error if that came earlier."""
    end = tail(output)
    first = _FIRST_ERROR.search(output, 0, max(0, len(output.rstrip()) - len(end)))
    if not first:
        return end
    start = output.rfind("\n", 0, max(0, first.start() - 600)) + 1
    start = max(start, first.start() - 900)
    return f"{output[start : start + 1500]}\n{end}"
