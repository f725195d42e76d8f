import pytest

from tests.support.needs import need
from tests.support.temporal import Farm, Temporal, program


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    need(program(), "Temporal's command line (`temporal`)")
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def farm(box, server):
    with Farm(box, server.address) as farm:
        yield farm
