"""Writing one record: who asked, and the output as it arrives, masked and bounded."""

import codecs
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from flowplan.project.errors import FlowError
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.shell.history import History

HEAD_BYTES = 4_000_000  # Of a record's output. Past that, only its last TAIL_BYTES are kept.
TAIL_BYTES = 1_000_000
SESSION = "CLAUDE_CODE_SESSION_ID"
_LONGEST_LINE = 1 << 16
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CUT = "\n[... the output is too long to keep; its end follows when the command ends ...]\n"


@dataclass(frozen=True)
class Caller:
    source: str  # One of history.SOURCES.
    client: str = field(default_factory=lambda: "claude-code" if SESSION in os.environ else "")
    session: str = field(default_factory=lambda: os.environ.get(SESSION, ""))
    feature: str = ""
    phase: str = ""
    # Given output at once, with known secrets masked, and whether it is from standard error.
    echo: Callable[[bytes, bool], None] | None = None
    stop: threading.Event = field(default_factory=threading.Event)  # Set it to end the work.
    # Set before `stop` when the terminal has itself told the commands that read it.
    ctrl_c: threading.Event = field(default_factory=threading.Event)
    # Takes whole lines in the record's place, to `keep` later. After "" it must hold none back.
    divert: "Callable[[Recording, str], None] | None" = None


class Recording:
    """Any number of commands may write to one, from several threads."""

    def __init__(self, number: int, file: BinaryIO, caller: Caller, masker: Masker) -> None:
        self.id = number
        self.caller = caller
        self.masker = masker  # Tell it of any secret that the commands are given.
        self.code: int | None = None  # Whoever records sets this. Only 0 reads as completed.
        self.path = Path(file.name)  # Where the output is, until the record ends.
        self._file = file
        self._tail = bytearray()
        self._writing = threading.Lock()

    def stream(self, *, errors: bool = False, prefix: str = "", quiet: bool = False) -> "Stream":
        return Stream(self, errors, prefix, quiet)

    def show_life(self) -> None:
        """If flowplan is killed, the file's time says how long the run lasted."""
        os.utime(self._file.fileno())

    def say(self, text: str, *, errors: bool = False) -> None:
        """Add lines that no command printed."""
        stream = self.stream(errors=errors)
        stream.write(_encoded(text.removesuffix("\n") + "\n"))
        stream.close()

    def keep(self, lines: str) -> None:
        lines = plain(lines)  # A colour in the middle of a secret would hide it from the masker.
        with self._writing:
            if self._file.tell() < HEAD_BYTES:
                self._file.write(_encoded(self.masker.mask(lines)))
                return
            if not self._tail:
                self._file.write(_CUT.encode())
            self._tail += _encoded(lines)
            del self._tail[: -2 * TAIL_BYTES]

    def close(self) -> None:
        if self.caller.divert:
            self.caller.divert(self, "")
        # Masked before the last cut, which could otherwise leave half a secret.
        end = _encoded(self.masker.mask(self._tail.decode(errors="surrogateescape")))
        self._file.write(end[-TAIL_BYTES:])


class Stream:
    """One pipe of one command. It holds back only what may be the start of a secret."""

    def __init__(self, log: Recording, errors: bool, prefix: str, quiet: bool) -> None:
        self._log, self._errors, self._prefix = log, errors, prefix
        self._shown = None if quiet else log.caller.echo
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._held = self._line = ""

    def write(self, chunk: bytes, *, last: bool = False) -> None:
        masker = self._log.masker
        text = masker.mask_known(self._held + self._decoder.decode(chunk, last))
        cut = len(text) if last else masker.settled(text)
        text, self._held = text[:cut], text[cut:]
        if not self._prefix:
            self._echo(text)
        text = self._line + text
        cut = len(text) if last else _whole_lines(text)
        lines, self._line = text[:cut], text[cut:]
        if self._prefix:  # Beside other commands' output, so only whole lines.
            lines = "".join(f"{self._prefix}{line}\n" for line in lines.splitlines())
            self._echo(lines)
        if lines:
            (self._log.caller.divert or Recording.keep)(self._log, lines)

    def close(self) -> None:
        self.write(b"", last=True)

    def _echo(self, text: str) -> None:
        if text and self._shown:
            self._shown(_encoded(text), self._errors)


@contextmanager
def recording(
    project: Project, caller: Caller, label: str, command: str, folder: Path
) -> Iterator[Recording]:
    history, masker = History(project), Masker(project)
    who = ("source", "client", "session", "feature", "phase")
    number, file = history.begin(
        label=masker.mask(label or command),
        command=masker.mask(command),
        folder=str(folder),
        **{name: getattr(caller, name) for name in who},
    )
    log, interrupted = Recording(number, file, caller, masker), False
    with file:
        try:
            yield log
        except FlowError as error:
            error.args = (masker.mask(str(error)),)
            error.facts["id"] = number
            log.keep(f"{error}\n")
            raise
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            log.close()
            ending = "interrupted" if interrupted or caller.stop.is_set() else "failed"
            history.end(number, "completed" if log.code == 0 else ending, log.code)


def plain(output: str) -> str:
    """Without colours and cursor moves."""
    return _COLOUR.sub("", output)


def _whole_lines(text: str) -> int:
    """How much can be searched for credentials now. A private key spans lines."""
    cut = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
    if (key := text.rfind("-----BEGIN ", 0, cut)) > text.rfind("-----END ", 0, cut):
        cut = text.rfind("\n", 0, key) + 1
    if len(text) - cut <= _LONGEST_LINE:
        return cut
    # No credential holds one of these.
    gap = max(text.rfind(mark, len(text) - _LONGEST_LINE) for mark in "\n,<")
    return gap + 1 or len(text)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
