"""Which commands start the app, and running one of them as a record."""

import json
import re
import textwrap
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from flowplan.debug.addresses import Address, address_in
from flowplan.debug.collector import Collector
from flowplan.project.errors import BadInput, FlowError, NotFound
from flowplan.project.files import read_text
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings
from flowplan.project.toolchain.node import find_dev_script
from flowplan.recipes import jobs, running
from flowplan.recipes.catalog import Catalog
from flowplan.recipes.jobs import Job
from flowplan.recipes.workspace import find_workspace
from flowplan.shell.recording import Caller, Recording, plain

NOTHING_TO_START = (
    "Nothing says how to start this app. Give the command, as in: flowplan dev 'flask run'\n"
    "or keep it: flowplan config commands.dev='flask run'"
)
# Python holds its output back from a pipe, and some servers would open a browser of their own.
_ENV = {"PYTHONUNBUFFERED": "1", "BROWSER": "none"}
_PORT_IN_USE = re.compile(r"EADDRINUSE|(address|port \d+) (is )?already (in use|allocated)", re.I)


def find_jobs(project: Project, commands: Sequence[str] = ()) -> list[Job]:
    """Those typed; else commands.dev, a `dev` or `start` recipe, or such a package script."""
    workspace = find_workspace(Path.cwd() if commands else project.root)
    if not commands and (setting := load_settings(project).commands.get("dev")):
        commands = [setting]
    if not commands:
        catalog = Catalog(workspace)
        for ref in ("dev", "start"):
            with suppress(NotFound):
                return [jobs.for_recipe(catalog, catalog.resolve(ref), params=_ENV)]
        _require_readable(project.root / "package.json")
        commands = [script] if (script := find_dev_script(project.root)) else []
    return [jobs.for_commands(workspace, [command], params=_ENV) for command in commands]


def _require_readable(package: Path) -> None:
    try:
        if package.is_file():
            json.loads(read_text(package))
    except json.JSONDecodeError as error:
        raise BadInput(
            f"package.json:{error.lineno}: {error.msg}.\nMend it, or give the command to start."
        ) from None


class Server(threading.Thread):
    def __init__(self, job: Job, name: str, collector: Collector, stop: threading.Event) -> None:
        super().__init__(name=name, daemon=True)
        self.job, self._collector, self._ending = job, collector, stop
        self.record: int | None = None
        self.addresses: dict[Address, float] = {}  # With when each was first printed.
        self.failure: Exception | None = None
        self._port_in_use = False

    def run(self) -> None:
        caller = Caller(source="cli", stop=self._ending, divert=self._heard)
        try:
            outcome = running.run(self.job, caller, has_stdin=True)
        except Exception as error:  # For the main thread to raise.
            self.failure = error
            return
        self.record = outcome.id
        if outcome.code and not self._ending.is_set():
            cause = outcome.error or f"It exited with {outcome.code}."
            if self._port_in_use:
                cause = "Its port is in use. Stop what holds it, or choose another."
            command = textwrap.shorten(self._collector.scrubber.scrub(self.job.command), 120)
            self.failure = FlowError(
                f"`{command}` failed. {cause}\nIts output: flowplan logs {outcome.id}"
            )

    def _heard(self, log: Recording, text: str) -> None:
        self._collector.add_output(self.name, log, text)
        self._port_in_use |= bool(_PORT_IN_USE.search(text))
        for line in plain(text).splitlines() if len(self.addresses) < 20 else ():
            if address := address_in(line[:2000]):
                self.addresses.setdefault(address, time.monotonic())
