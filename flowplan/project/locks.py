"""Locks between processes and threads. The kernel frees them when the holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from flowplan.project.errors import Conflict


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def locked_or_refused(path: Path, message: str) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        if not try_lock(file):
            raise Conflict(message)
        yield


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """For a folder of the user's, where no lock file may be left."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def try_lock(file: IO[Any], kind: int = fcntl.LOCK_EX) -> bool:
    """Whether it was got without waiting. Closing the file frees it."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(file: IO[Any]) -> bool:
    """If it is not, `file` holds a shared lock until it is closed."""
    return not try_lock(file, fcntl.LOCK_SH)
