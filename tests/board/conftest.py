import pytest

from flowplan.board.sharing import share
from flowplan.board.store import Store
from flowplan.project.layout import find_project
from flowplan.shell import orphans
from tests.board.table import MAKER, Player
from tests.support.sandbox import Sandbox


@pytest.fixture(autouse=True)
def _as_the_tester(box, monkeypatch):
    """Calls made in this process see the sandbox's git identity, and nobody's own."""
    monkeypatch.setenv("HOME", box.env["HOME"])
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture(autouse=True)
def _without_jitter(monkeypatch):
    monkeypatch.setattr("flowplan.board.store._JITTER", 0.01)


@pytest.fixture
def store(project):
    return Store(project)


@pytest.fixture
def remote(box, tmp_path):
    """A bare repository, as `origin` of `box`."""
    path = tmp_path / "remote.git"
    box.git("clone", "-q", "--bare", ".", path)
    box.git("remote", "add", "origin", path)
    return path


@pytest.fixture
def clone(remote, tmp_path):
    """Makes another clone of the remote, with the same git identity."""
    return lambda name: Sandbox(tmp_path, name, clone_of=remote)


@pytest.fixture
def pair(store, clone):
    """The stores of two clones that share a board."""
    share(store, lambda question: None)
    return store, Store(find_project(clone("other").root))


@pytest.fixture
def store_in():
    """A new store, as the next command in that folder would open."""
    return lambda folder, name="": Store(find_project(folder), name)


@pytest.fixture
def player(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv(orphans.OWNER, "")  # Owning a run sets it.
    box.agent(MAKER)
    box.commit()
    return Player(box)
