"""What a command line is made of, once quotes, variables and wrappers are out of the way."""

import os
import re
from collections.abc import Mapping, Sequence

# Text that is only known at run time is stood in for by a private-use character.
UNKNOWN = "\ue000"
DOWNLOAD = "\ue001"  # Unknown, and fetched from the network.
SOME_FILE = "\ue002"  # An unknown name that stays within the folder before it.

_NAME_SUFFIX = re.compile(r"(?<=.)@.*|\.(exe|cmd|bat|[cm]?js)$|(?:(?<=^python)|(?<=^pip))[\d.]+$")


def is_unknown(text: str) -> bool:
    return UNKNOWN in text or DOWNLOAD in text


def readable(text: str) -> str:
    for mark in (UNKNOWN, DOWNLOAD, SOME_FILE):
        text = text.replace(mark, "...")
    return text


def shown(text: str) -> str:
    """Fit for a one-line reason."""
    text = " ".join(text.split())
    return text if len(text) <= 160 else f"{text[:157]}..."


class Call:
    """One program with its arguments."""

    def __init__(
        self, argv: Sequence[str], cwd: str, stdin: str, env: Mapping[str, str], local: bool
    ) -> None:
        self.argv = list(argv)
        self.args = self.argv[1:]
        # `.venv/bin/python3.12` is python, and `prisma@5` is prisma.
        self.program = _NAME_SUFFIX.sub("", os.path.basename(argv[0]).lower())
        self.cwd = cwd
        self.stdin = stdin
        self.env = env
        self.local = local  # False in a container or on another machine, whose paths are not ours.

    def __str__(self) -> str:
        return shown(" ".join(self.argv))

    def folder(self, path: str | None) -> str:
        return os.path.join(self.cwd, path) if path else self.cwd


class Script:
    """Shell text that a call hands to a new shell."""

    def __init__(self, text: str, cwd: str, args: Sequence[str] = (), local: bool = True) -> None:
        self.text = text
        self.cwd = cwd
        self.args = args  # From $0 on.
        self.local = local


class Redirect:
    def __init__(self, path: str, cwd: str) -> None:
        self.path = path
        self.cwd = cwd


class Doubt:
    """Something would run that the guard cannot read."""

    def __init__(self, cause: str) -> None:
        self.cause = cause


Step = Call | Redirect | Doubt
RUNS_DOWNLOAD = Doubt("This runs downloaded code that nobody has read")
