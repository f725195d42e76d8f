"""Whether `flowplan dev` is running in this project. Its lock says so, and dies with it."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from flowplan.debug.timeline import folder
from flowplan.project.errors import Conflict, NotFound
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project
from flowplan.project.locks import is_locked, locked_folder, try_lock

_PATIENCE = 20  # Seconds. Servers get ten to stop.


def running(project: Project) -> dict[str, Any] | None:
    """Its pid, commands, url, and why it has no browser."""
    with (
        suppress(FileNotFoundError),
        locked_folder(folder(project)),
        (folder(project) / "lock").open() as lock,
    ):
        if is_locked(lock):
            return {"pid": int(lock.read())} | read_json(folder(project) / "dev.json")
    return None


def tell(project: Project, **facts: object) -> None:
    path = folder(project) / "dev.json"
    write_json(path, read_json(path) | facts)


@contextmanager
def claimed(project: Project) -> Iterator[None]:
    place = folder(project)
    place.mkdir(0o700, parents=True, exist_ok=True)
    with (place / "lock").open("a") as lock:
        with locked_folder(place):
            if not try_lock(lock):
                raise Conflict(
                    "`flowplan dev` is already running here. End it with `flowplan dev --stop`."
                )
            lock.truncate(0)
            print(os.getpid(), file=lock, flush=True)
            (place / "dev.json").unlink(missing_ok=True)
        try:
            yield
        finally:
            (place / "dev.json").unlink(missing_ok=True)


def stop(project: Project) -> None:
    if not (found := running(project)):
        raise NotFound("`flowplan dev` is not running here.")
    with suppress(ProcessLookupError):
        os.kill(found["pid"], signal.SIGTERM)
    deadline = time.monotonic() + _PATIENCE
    while running(project) and time.monotonic() < deadline:
        time.sleep(0.05)
