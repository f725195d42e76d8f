"""Derived data under `.flowplan/`. Whatever is missing, damaged or outdated reads as nothing."""

import json
import zlib
from contextlib import suppress
from typing import Any

from flowplan.project.files import ignored_folder, write_atomic
from flowplan.project.layout import Project

VERSION = 5  # Raise it when what is derived from a file changes.


def load(project: Project, name: str) -> bytes:
    try:
        head, _, body = (project.scratch / "map" / name).read_bytes().partition(b"\n")
    except OSError:
        return b""
    return body if head == _seal(body) else b""


def save(project: Project, name: str, body: bytes) -> bool:
    """Whether it could be kept."""
    path = project.scratch / "map" / name
    if path.resolve() != path:  # A link that came with the repository must not aim our writes.
        return False
    with suppress(OSError):  # A checkout that cannot be written to is only slower.
        ignored_folder(project.scratch)
        write_atomic(path, _seal(body) + b"\n" + body)
        return True
    return False


def load_json(project: Project, name: str) -> Any:
    return json.loads(load(project, name) or "{}")


def save_json(project: Project, name: str, value: object) -> None:
    save(project, name, json.dumps(value, separators=(",", ":"), check_circular=False).encode())


def _seal(body: bytes) -> bytes:
    return b"flowplan map %d %x" % (VERSION, zlib.crc32(body))
