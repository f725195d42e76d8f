import os

import pytest

from flowplan.forges import api
from flowplan.forges.locate import forge_for_remote
from tests.support.forge import VARIABLES, LoopbackForge


@pytest.fixture(scope="session")
def gh_folder(tmp_path_factory):
    """A gh that is signed in to $STORED_HOST and, like the real one, prefers a token variable."""
    gh = tmp_path_factory.mktemp("bin") / "gh"
    gh.write_text(
        '#!/bin/sh\n[ -n "$GH_ENTERPRISE_TOKEN" ] && echo "$GH_ENTERPRISE_TOKEN" && exit\n'
        '[ "$*" = "auth token --hostname $STORED_HOST" ] && echo stored\n'
    )
    gh.chmod(0o755)
    return gh.parent


@pytest.fixture(autouse=True)
def setenv(monkeypatch, gh_folder):
    def apply(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    apply(dict.fromkeys(VARIABLES, "") | {"PATH": f"{gh_folder}{os.pathsep}{os.environ['PATH']}"})
    return apply


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits that were asked for; none is really taken."""
    asked = []
    monkeypatch.setattr(api, "sleep", asked.append)
    return asked


@pytest.fixture(params=["github", "azure"])
def server(request, setenv):
    with LoopbackForge(request.param) as server:
        setenv(server.env)
        yield server


@pytest.fixture
def forge(server):
    return forge_for_remote(server.remote)


def only(kind):
    return pytest.mark.parametrize("server", [kind], indirect=True)
