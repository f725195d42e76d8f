"""One run of the agent's program, and the connection to it."""

import asyncio
import contextlib
import logging
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any

from acp.connection import Connection, MethodHandler

from flowplan.shell import orphans
from flowplan.shell.recording import plain

START_SECONDS = 90  # For each answer before the prompt. `npx` may have to download the agent.
_SAVING_SECONDS = 5  # For the agent to store its conversation and leave.
_GLANCE = 0.2

# Failures reach the user through the reply. With no handler, Python would print them as well.
logging.getLogger("acp").addHandler(logging.NullHandler())


class Link:
    """Leaving the `with` block ends the program, and all that it started."""

    def __init__(self, command: str, folder: Path, env: Mapping[str, str]) -> None:
        self._mark = orphans.new_mark()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [shutil.which("bash") or "/bin/sh", "-c", command],
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **env, **self._mark},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, *exception: object) -> None:
        orphans.end_marked(self._mark[orphans.MARK])
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._errors.close()

    @contextlib.asynccontextmanager
    async def connected(self, handler: MethodHandler) -> AsyncIterator[None]:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        incoming, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self.process.stdout
        )
        outgoing, protocol = await loop.connect_write_pipe(
            lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), self.process.stdin
        )
        writer = asyncio.StreamWriter(outgoing, protocol, None, loop)
        self.connection = Connection(handler, writer, reader)
        try:
            yield
        finally:
            if not outgoing.is_closing():
                outgoing.abort()
            with contextlib.suppress(ConnectionError):
                await self.connection.close()
            incoming.close()

    async def call(self, method: str, params: Mapping[str, Any], *, patient: bool = False) -> Any:
        """Raises RequestError, TimeoutError, or ConnectionError once the program has gone."""
        answer = asyncio.ensure_future(self.connection.send_request(method, params))
        try:
            async with asyncio.timeout(None if patient else START_SECONDS):
                gone = False
                while not answer.done():
                    if gone:  # A child of its own is keeping the pipe open.
                        raise ConnectionError
                    gone = self.process.poll() is not None
                    await asyncio.wait([answer], timeout=_GLANCE)
            return answer.result() or {}
        finally:
            answer.cancel()

    def let_finish(self) -> None:
        """Once its input is closed."""
        deadline = time.monotonic() + _SAVING_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.01)

    def last_words(self) -> str:
        file = self._errors.fileno()
        end = os.pread(file, 2000, max(os.fstat(file).st_size - 2000, 0))
        lines = plain(end.decode(errors="replace")).splitlines()
        return "\n".join(line for line in lines if not line.startswith("    at "))  # Node's stack.
