import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client
from mcp.types import Implementation

from flowplan.mcp.calls import Connection
from flowplan.mcp.server import make_server
from flowplan.project.known import set_known
from flowplan.project.layout import find_project
from tests.support.sandbox import Sandbox

RECIPES = """\
executables:
  - verb: test
    name: unit
    description: Run the unit tests
    tags: [quick]
    exec:
      cmd: echo "testing $WHAT"
      args: [{flag: what, envKey: WHAT, default: all}]
  - verb: build
    exec: {cmd: echo broken >&2; exit 3}
"""


class Assistant:
    """The official client, on a server in this process."""

    def __init__(self, pool, name="editor"):
        self.connection, self._pool, self._name = Connection(), pool, name

    def use(self, work):
        async def connected():
            me = Implementation(name=self._name, version="1")
            async with Client(make_server(self.connection, self._pool), client_info=me) as client:
                return await work(client)

        return asyncio.run(connected())

    def __call__(self, tool, /, fails=False, **arguments):
        result = self.use(lambda client: client.call_tool(tool, arguments))
        (text,) = [block.text for block in result.content]
        assert result.is_error == fails and "flowplan has a bug" not in text, text
        return text

    def json(self, tool, /, **arguments):
        return json.loads(self(tool, **arguments))


@pytest.fixture
def connect(box, monkeypatch):
    for name in ("XDG_STATE_HOME", "FLOW_WORKSPACE", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(box.outside))
    monkeypatch.chdir(box.root)
    box.write("tasks.flow", RECIPES)
    with ThreadPoolExecutor(64) as pool:
        yield lambda *name: Assistant(pool, *name)


@pytest.fixture
def ask(connect):
    return connect()


@pytest.fixture
def other(connect, tmp_path):
    """A second project, which `init` has seen."""
    other = Sandbox(tmp_path, "other")
    set_known(find_project(other.root), True)
    return other
