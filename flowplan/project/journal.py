"""Append-only files of JSON lines, safe under many writers and a writer that dies mid-line."""

import fcntl
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from flowplan.project.errors import BadInput

Entry = dict[str, Any]


def require_known(entry: Entry, known: int, name: object) -> None:
    """Refuse a line in a later format, which this version could only misread."""
    if isinstance(entry.get("v"), int) and entry["v"] > known:
        raise BadInput(f"{name} was written by a newer flowplan. Upgrade it.")


def append(path: Path, entry: Entry) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    line = json.dumps(entry).encode() + b"\n"
    with path.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        torn = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + line if torn else line)


def read_from(path: Path, offset: int = 0) -> tuple[list[Entry], int]:
    """The entries past `offset`, and the offset to carry on from."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], offset
    return parse(data.splitlines()), offset + len(data)


def parse(lines: Iterable[bytes]) -> list[Entry]:
    entries = []
    for line in lines:
        try:
            entry = json.loads(line)
        except ValueError:
            continue  # Torn by a kill or a full disk.
        if isinstance(entry, dict):
            entries.append(entry)
    return entries
