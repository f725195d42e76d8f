"""One driver for a feature at a time.

The owner is a process: the terminal's coordinator, or Claude Code itself, whose hooks come and go.
"""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from flowplan.executor.run import Run
from flowplan.project.errors import Conflict, FlowError, NotFound, Refused
from flowplan.project.files import read_json, remove_temporary_folders, write_json
from flowplan.project.layout import Project
from flowplan.shell import orphans

AGENT = "FLOWPLAN_AGENT"  # In every agent's and check's environment: the project it works for.
# On the MCP server, which works for all of a user's projects: that user's home folder. So a test
# suite that it runs can still drive flowplan, in a home of its own.
AGENT_OF_USER = "FLOWPLAN_AGENT_OF_USER"
# Starts of names. With these an agent could approve its own work, or run code on every worker.
_WORKBENCH = ("FLOWPLAN_API_TOKEN",)
_TEMPORAL = tuple(f"TEMPORAL_{n}" for n in ("API_KEY", "TLS_CLIENT_", "GRPC_META_", "CODEC_AUTH"))
_GRACE = 2  # Seconds that a cancelled driver has to stop by itself.


def agent_env(project: Project, temporal_address: str | None) -> dict[str, str]:
    """For agents and checks. With no workers, Temporal's variables are the project's own."""
    starts = _WORKBENCH + _TEMPORAL * bool(temporal_address)
    withheld = {name: "" for name in os.environ if name.startswith(starts)}
    return {AGENT: str(project.state)} | withheld


def claim(run: Run, pid: int) -> None:
    with run.lock("owner"):
        if is_driven(run, besides=pid):
            raise Conflict(
                f"{run.feature} is being worked on by process {_pid(_token_of(run))}. "
                f"Wait for it or stop it; `flowplan status {run.feature}` shows how far it is."
            )
        if was_killed(run):
            orphans.settle(dead := _token_of(run))
            if not _token(_pid(dead)):  # Else the id, and such folders, are a new process's.
                remove_temporary_folders(_pid(dead))
        # Only a process that claims for itself is flowplan's, and so may be cancelled.
        write_json(run.folder / "owner.json", {"token": _token(pid), "ours": pid == os.getpid()})
    act_for(run)


def act_for(run: Run) -> None:
    """Let whoever takes over find what this process starts."""
    os.environ[orphans.OWNER] = _token_of(run)


def release(run: Run) -> None:
    (run.folder / "owner.json").unlink(missing_ok=True)


@contextmanager
def owning(run: Run) -> Iterator[None]:
    nested = _token_of(run) == _token(os.getpid())
    claim(run, os.getpid())
    crashed = False
    try:
        yield
    except BaseException as error:
        # After Ctrl-C or a full disk agents may still be writing: the next owner sees them out.
        crashed = not isinstance(error, FlowError)
        raise
    finally:
        if not nested and not crashed:
            release(run)


def is_driven(run: Run, besides: int | None = None) -> bool:
    owner = _token_of(run)
    return bool(owner) and _alive(owner) and _pid(owner) != besides


def was_killed(run: Run) -> bool:
    """The last owner died without letting go. Claiming the run clears up after it."""
    owner = _token_of(run)
    return bool(owner) and not _alive(owner)


@contextmanager
def cancelled(run: Run, *, may_be_idle: bool) -> Iterator[None]:
    """Stop the driver as Ctrl-C would, and end its agents. The next owner finds all their work.

    Until the block ends, no one can claim the run.
    """
    with run.lock("owner"):
        owner = _owner(run)
        if is_driven(run):
            _stop(run, owner)
        elif not may_be_idle:
            raise NotFound(f"Nothing is working on {run.feature}, so there is nothing to cancel.")
        if token := owner.get("token"):
            orphans.settle(token)
        write_json(run.folder / "owner.json", owner | {"cancelled": True})
        yield


def _stop(run: Run, owner: dict[str, Any]) -> None:
    import psutil

    token = owner["token"]
    if not owner.get("ours") or _pid(token) == os.getpid():
        raise Refused(
            f"{run.feature} is being worked on inside another program, such as Claude Code "
            f"(process {_pid(token)}).\nStop it there, with Esc or by quitting. All work is kept."
        )
    for ending in (signal.SIGINT, signal.SIGKILL):
        with suppress(psutil.Error):
            driver = psutil.Process(_pid(token))  # It signals no later holder of the id.
            if _alive(token):
                driver.send_signal(ending)
        deadline = time.monotonic() + _GRACE
        while _alive(token) and time.monotonic() < deadline:
            time.sleep(0.02)
    if _alive(token):
        raise Conflict(f"Process {_pid(token)} did not stop. End it yourself, as its user.")


def was_cancelled(run: Run) -> bool:
    return bool(_owner(run).get("cancelled"))


def refuse_agents(project: Project, action: str) -> None:
    """Approvals and settings are a person's."""
    import psutil

    def works_here(process: psutil.Process) -> bool:
        try:
            env = process.environ()
        except psutil.Error:
            return False
        return env.get(AGENT) == str(project.state) or env.get(AGENT_OF_USER) == str(Path.home())

    me = psutil.Process()
    if any(map(works_here, [me, *me.parents()])):
        raise Refused(
            f"An agent may not {action}. The user does that, in a terminal or by slash command."
        )


def _owner(run: Run) -> dict[str, Any]:
    return read_json(run.folder / "owner.json")


def _token_of(run: Run) -> str:
    return str(_owner(run).get("token", ""))


def _token(pid: int) -> str:
    """Process ids are reused; with its start time, an id names one process."""
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return ""
        # Measured from boot, so that setting the clock changes nothing.
        return f"{pid}-{round((process.create_time() - psutil.boot_time()) * 100)}-"
    except psutil.Error:
        return ""


def _alive(token: str) -> bool:
    return _token(_pid(token)) == token


def _pid(token: str) -> int:
    return int(token.split("-")[0])
