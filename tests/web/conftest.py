import os
import signal
from unittest import mock

import pytest
from starlette.testclient import TestClient

from flowplan.web.app import create_app
from tests.support.browser import chromium
from tests.support.sandbox import PATIENCE

TOKEN = "a-token-for-the-tests"


@pytest.fixture
def client(box, project):
    """In this process, signed in. What it launches has the sandbox's environment."""
    with (
        mock.patch.dict(os.environ, box.env, clear=True),
        TestClient(
            create_app(project, TOKEN),
            base_url="http://127.0.0.1:7331",
            headers={"Authorization": f"Bearer {TOKEN}"},
        ) as client,
    ):
        yield client


@pytest.fixture
def served(box):
    """The address of the real `flowplan serve`, with no slash at the end."""
    box.env["FLOWPLAN_API_TOKEN"] = TOKEN
    with box.start("serve", "--port", "0") as server:
        del box.env["FLOWPLAN_API_TOKEN"]
        line = server.stdout.readline()
        assert "http://" in line, line + server.stdout.read()
        yield line.split()[-1].partition("/?")[0]
        server.send_signal(signal.SIGINT)
        assert (server.wait(PATIENCE), server.stdout.read().splitlines()[1:]) == (0, [])


@pytest.fixture
def page(served):
    """Signed in, with addresses relative to the workbench. A script's error fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE * 500)
    with chromium() as browser:
        page = browser.new_page(base_url=served, viewport={"width": 1280, "height": 800})
        page.set_default_timeout(PATIENCE * 500)
        errors = []
        page.on("pageerror", lambda error: errors.append(str(error)))
        # A refused request is logged too, and tests make those on purpose.
        page.on(
            "console",
            lambda said: (
                said.type == "error"
                and "Failed to load resource" not in said.text
                and errors.append(said.text)
            ),
        )
        page.goto(f"/runs?token={TOKEN}")
        yield page
        assert errors == []
