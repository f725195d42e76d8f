import io
import os
import shlex
import signal
import socket
import subprocess
import threading
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest
import uvicorn
from starlette.testclient import TestClient

from flowplan.cli import main
from flowplan.web import launching
from flowplan.web.app import create_app
from tests.support.browser import chromium
from tests.support.sandbox import FLOWPLAN, PATIENCE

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
def inline(box, client, monkeypatch):
    """Commands run in this process, which spares their imports. None of them can be cancelled."""

    def command(words):
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch("sys.argv", ["flowplan", *map(str, words)]),
            mock.patch.object(main, "gc"),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main.main()
        return subprocess.CompletedProcess(words, ended.value.code, out.getvalue(), err.getvalue())

    def launched(log, typed, *_):
        words = shlex.split(typed)
        done = command(words[words.index("flowplan") + 1 :])
        log.say(done.stdout + done.stderr)
        return mock.Mock(code=done.returncode)

    def shell(words, cwd=None, really=box.shell, **options):
        return command(words[1:]) if words[0] == FLOWPLAN else really(words, cwd, **options)

    monkeypatch.chdir(box.root)
    monkeypatch.setattr(box, "shell", shell)
    monkeypatch.setattr(launching, "run_command", launched)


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
def listening(box, project):
    """As `served`, but in this process."""
    app = create_app(project, TOKEN)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with (
        mock.patch.dict(os.environ, box.env, clear=True),
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="package")
def browser():
    """Its event loop stays set in the main thread, where `asyncio.run` then fails."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, listening):
    """Signed in, with addresses relative to the workbench. A script's error fails the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE * 500)
    with browser.new_page(base_url=listening, viewport={"width": 1280, "height": 800}) as page:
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
