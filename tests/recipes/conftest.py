import textwrap
from typing import NamedTuple

import keyring
import pytest

from flowplan.project.layout import find_project
from flowplan.recipes import jobs, running
from flowplan.recipes.catalog import Catalog
from flowplan.recipes.workspace import find_workspace
from flowplan.shell.history import History
from flowplan.shell.recording import Caller
from tests.recipes.file_keyring import FileKeyring


class Ran(NamedTuple):
    code: int
    out: str  # Standard output.
    log: str  # All that the history holds.
    error: str


class Kitchen:
    """A sandbox whose recipes run in this process."""

    def __init__(self, box):
        self.box, self.root = box, box.root
        self.history = History(find_project(box.root))

    def flow(self, text, name="tasks.flow"):
        return self.box.write(name, textwrap.dedent(text))

    def workspace(self, below=""):
        return find_workspace(self.root / below)

    def catalog(self):
        return Catalog(self.workspace())

    def run(self, ref, *args, params=None, below="", **options):
        return self.start(jobs.for_ref(self.workspace(below), ref, args, params), **options)

    def spec(self, *args, params=None, **spec):
        return self.start(jobs.for_spec(self.workspace(), spec, args, params))

    def start(self, job, **options):
        out = []
        caller = Caller("cli", echo=lambda chunk, errors: errors or out.append(chunk))
        outcome = running.run(job, caller, **options)
        log = f"{self.history.get(outcome.id)}\n{self.history.output(outcome.id)}"
        return Ran(outcome.code, b"".join(out).decode(), log, outcome.error)


@pytest.fixture
def kitchen(box, monkeypatch):
    monkeypatch.setenv("OUTSIDE", str(box.outside))
    monkeypatch.setattr(keyring.core, "_keyring_backend", FileKeyring())  # Never the real one.
    box.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    return Kitchen(box)
