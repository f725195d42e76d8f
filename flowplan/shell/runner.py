"""Runs one of the user's commands, with a time limit and bounded memory."""

import contextlib
import os
import re
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from flowplan.shell import orphans

KEPT_BYTES = 1_000_000  # Of the start of the output, and as much again of its end.
_FIRST_ERROR = re.compile(r"^E  |^(--- )?FAIL\b|\w*Error\b|\berror(\[|:| TS)|\bpanicked\b", re.M)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@dataclass(frozen=True)
class Result:
    code: int | None  # None when it ran out of time.
    output: str
    errors: str  # Standard error, when asked for apart.
    seconds: float

    @property
    def passed(self) -> bool:
        return self.code == 0


class _Capture:
    def __init__(self) -> None:
        self.data = bytearray()
        self.cut = 0

    def add(self, chunk: bytes) -> None:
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
        return _COLOUR.sub("", whole.decode(errors="replace"))


def run_command(
    command: str,
    folder: Path,
    env: Mapping[str, str],
    *,
    timeout: float | None = None,
    stdin: str = "",
    errors_apart: bool = False,
) -> Result:
    """Run through the shell. Whatever the command leaves running is ended with it."""
    mark = orphans.new_mark()
    started = time.monotonic()
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        process = subprocess.Popen(
            [shutil.which("bash") or "/bin/sh", "-c", command],
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **env, **mark},
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if errors_apart else subprocess.STDOUT,
            start_new_session=True,
        )
    output, errors = _Capture(), _Capture()
    captures = {
        pipe: to for pipe, to in ((process.stdout, output), (process.stderr, errors)) if pipe
    }
    with process:
        try:
            _collect(process, captures, started + (timeout or float("inf")))
            code = process.poll()
        finally:
            orphans.end_marked(mark[orphans.MARK])
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    return Result(code, output.text(), errors.text(), time.monotonic() - started)


def _collect(
    process: subprocess.Popen[bytes], captures: dict[IO[bytes], _Capture], deadline: float
) -> None:
    """Read until the command exits or time is up."""
    with selectors.DefaultSelector() as selector:
        for pipe, capture in captures.items():
            selector.register(pipe, selectors.EVENT_READ, capture)
        while selector.get_map():
            now = time.monotonic()
            if process.poll() is not None:
                deadline = min(deadline, now + 0.2)  # A background child may never close the pipe.
            if now >= deadline:
                return
            for key, _ in selector.select(0.1):
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.add(chunk)
                else:
                    selector.unregister(key.fileobj)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(None if deadline == float("inf") else deadline - time.monotonic())


def tail(output: str, characters: int = 3000) -> str:
    """The end of some output, where runners put their verdict."""
    output = output.strip()
    if len(output) <= characters:
        return output
    return "[... earlier output cut ...]\n" + output[-characters:]


def excerpt(output: str) -> str:
    """The end of a failing command's output, and its first error if that came earlier."""
    end = tail(output)
    first = _FIRST_ERROR.search(output, 0, max(0, len(output.rstrip()) - len(end)))
    if not first:
        return end
    start = output.rfind("\n", 0, max(0, first.start() - 600)) + 1
    start = max(start, first.start() - 900)
    return f"{output[start : start + 1500]}\n{end}"
