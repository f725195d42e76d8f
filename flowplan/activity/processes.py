"""Which processes are alive, and what each running Claude Code says of itself."""

import contextlib
from typing import NamedTuple

import psutil

from flowplan.activity.transcripts import config_folder
from flowplan.project.files import read_json

_CLOCK_SLACK = 2  # Seconds. The system gives start times only roughly.


class Shell(NamedTuple):
    started: float  # At the latest.
    command: str


class Claude(NamedTuple):
    """One running Claude Code, from the file that it keeps in `sessions/`."""

    pid: int
    started: float
    status: str  # "busy", also while only its agents work; "idle"; or "waiting" at a dialog.
    since: float = 0
    waiting_for: str = ""


def is_alive(pid: int, seen: float) -> bool:
    """Ids are reused, so a process that began after it was `seen` is another one."""
    try:
        process = psutil.Process(pid)
        zombie = process.status() == psutil.STATUS_ZOMBIE
        return not zombie and process.create_time() <= seen + _CLOCK_SLACK
    except psutil.Error:
        return False


def running() -> dict[str, Claude]:
    """By conversation. A killed Claude Code leaves its file behind."""
    found: dict[str, Claude] = {}
    for path in config_folder().glob("sessions/*.json"):
        with contextlib.suppress(KeyError, TypeError, ValueError, OSError):
            said = read_json(path)
            claude = Claude(
                said["pid"],
                said["startedAt"] / 1000,
                said.get("status", "busy"),
                said.get("statusUpdatedAt", 0) / 1000,
                str(said.get("waitingFor", "")),
            )
            # Two processes can hold one conversation. The one that changed last speaks for it.
            other = found.get(said["sessionId"], claude)
            if claude.since >= other.since and is_alive(claude.pid, claude.started):
                found[said["sessionId"]] = claude
    return found


def shells(claude: Claude) -> list[Shell]:
    """What it is running now."""
    found = []
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(claude.pid).children():
            with contextlib.suppress(psutil.Error):
                found.append(Shell(child.create_time() + _CLOCK_SLACK, " ".join(child.cmdline())))
    return found
