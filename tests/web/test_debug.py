import json
import shlex
import time

import pytest

from flowplan.debug import presence, sessions
from flowplan.debug.browser import find_browser
from flowplan.debug.events import Event
from flowplan.debug.timeline import Timeline
from flowplan.shell.history import History
from tests.support import shop
from tests.support.browser import serious_faults
from tests.support.needs import need
from tests.support.sandbox import Sandbox, wait_until


@pytest.fixture
def reachable_browser(box):
    """The `chromium` on the PATH lets the test into dev's browser, to click as a user would."""
    program = shlex.quote(need(find_browser(), "Chromium or Chrome"))
    script = f'#!/bin/sh\nexec {program} --remote-debugging-port=0 "$@"\n'
    box.write(box.outside / "bin/chromium", script).chmod(0o755)
    box.env["PATH"] = f"{box.outside / 'bin'}:{box.env['PATH']}"


def test_a_browser_error_sits_next_to_its_traceback(reachable_browser, box, project, page):
    from playwright.sync_api import expect

    box.settings(commands_dev=f"python3 {shop.__file__} 0")
    page.goto("/debug")
    page.get_by_label("Browser").select_option("headless")
    page.get_by_role("button", name="Start the app").click()
    expect(page.get_by_text("<img src=x onerror=alert(1)> signed in with")).to_be_visible()
    page.get_by_role("button", name="Record from now").click()
    expect(page.get_by_role("button", name="Stop and save")).to_be_visible()

    (port,) = box.outside.glob(".local/state/flowplan/browser/*/DevToolsActivePort")
    address = f"http://127.0.0.1:{port.read_text().split()[0]}"
    (app,) = page.context.browser.browser_type.connect_over_cdp(address).contexts[0].pages
    app.get_by_role("button", name="Pay").click()
    errors = ["KeyError: 'price'", "/pay?item=7&access_token=[masked] 500", "Uncaught TypeError"]
    expect(page.locator(".events .bad")).to_contain_text(errors)
    assert serious_faults(page) == []

    page.get_by_label("Name").fill("Paying fails")
    page.get_by_role("button", name="Stop and save").click()
    page.wait_for_url("/debug/paying_fails")
    expect(page.locator(".events .bad")).to_contain_text(errors)
    text = box.read("flow/debug/paying_fails.md")
    rows = [line for line in text.splitlines() if line[:2].isdigit()]
    at = [next(at for at, row in enumerate(rows) if error in row) for error in errors]
    assert at == sorted(at) and at[2] - at[0] <= 4, text
    assert "in do_POST" in text and "at pay (" in text and "no price for [masked]" in text
    assert "signed in" not in text  # That was before the recording.

    app.close()
    wait_until(lambda: not presence.running(project))
    history = History(project)
    wait_until(lambda: not history.find(status="running"))
    assert history.find(source="web")[0].status == "completed"
    stored = [path for top in (project.state, project.flow) for path in top.rglob("*")]
    assert [path for path in stored if path.is_file() and b"planted" in path.read_bytes()] == []
    assert "Welcome [masked]" in history.output(history.find(source="cli")[0].id)
    assert "debug" not in box.git("status", "--porcelain", "-uall")


def test_the_filter_and_the_last_minutes(client, project):
    assert "Nothing is recorded yet" in client.get("/debug").text
    now = time.time()
    Timeline(project).add(
        [
            Event(now - 600, "server", "output", "info", "long ago"),
            Event(now - 2, "server", "output", "info", "a quiet line"),
            Event(now - 1, "browser", "console", "error", "<b>loud</b>", "<i>stack</i>"),
        ]
    )
    for query in ("problems=on", "q=BROWSER+stack"):
        shown = client.get(f"/debug?{query}").text
        assert "&lt;b&gt;loud" in shown and "quiet line" not in shown and "<i>" not in shown

    for minutes in ("soon", "-1", "nan", "inf"):
        assert client.post("/debug/recording/save", data={"minutes": minutes}).status_code == 400
    fields = {"name": "../up", "minutes": "5", "note": "<u>it</u>\nbroke"}
    assert client.post("/debug/recording/save", data=fields).json()["go"] == "/debug/up"
    shown = client.get("/debug/up").text
    assert "quiet line" in shown and "long ago" not in shown and "&lt;/u&gt; broke" in shown
    client.post("/debug/up/delete")
    assert client.get("/debug/up").status_code == 404


def test_only_sessions_are_served_from_the_ignored_folder(client, box, project):
    Timeline(project).add([Event(time.time(), "server", "output", "info", "a line")])
    moved = box.write(box.outside / "other.md", sessions.save(project, "real").text)
    box.write("flow/debug/private.md", "Mine.")
    (project.flow / "debug/link.md").symlink_to(moved)
    for name in ("private", "link", ".gitignore", "..%2F..%2FREADME", "x" * 300):
        assert client.get(f"/debug/{name}").status_code == 404
    assert [one.name for one in sessions.saved(project, 9)] == ["real"]


def test_a_pulled_command_starts_only_as_it_was_shown(client, box, project, tmp_path):
    origin = Sandbox(tmp_path, "origin", clone_of=str(box.root))
    origin.settings(commands_dev="touch ran")
    origin.commit()
    box.git("pull", "-q", str(origin.root))
    assert "Trust and start" in client.get("/debug").text
    for count, (trusted, code) in enumerate((("touch other", 9), ("touch ran", 0)), 1):
        assert not box.exists("ran")
        client.post("/debug/dev/start", data={"trusted": trusted, "browser": "none"})
        wait_until(lambda: not History(project).find(status="running"))
        records = History(project).find(source="web")
        assert (len(records), records[0].code) == (count, code), json.dumps(records)
    assert box.exists("ran")
