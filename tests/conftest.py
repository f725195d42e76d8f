import os

import pytest

from flowplan.project.layout import find_project
from tests.support.claude import Claude
from tests.support.model import Model
from tests.support.sandbox import FORKER, Sandbox
from tests.support.scripted_claude import Obedient

FORKER.enabled = True


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are cores, since many tests wait for a terminal, a server or a time limit."""
    return min((os.cpu_count() or 1) + 2, 16)


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def project(box):
    return find_project(box.root)


@pytest.fixture
def model():
    with Model(Obedient()) as model:
        yield model


@pytest.fixture
def claude(box, model):
    """The real Claude Code program, with flowplan set up in `box`."""
    box.run("init")
    with Claude(model, box.outside) as claude:
        box.env |= claude.env | {"PATH": box.env["PATH"]}
        claude.env |= {name: box.env[name] for name in ("OUTSIDE", "CHECKOUT", "LANG")}
        yield claude
