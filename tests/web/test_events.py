import json
import os
import queue
import shutil
import threading
import time
from contextlib import contextmanager
from unittest import mock

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal

from flowplan.board import editing
from flowplan.board.store import Store
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.project.layout import find_project
from flowplan.shell.recording import Caller, recording
from flowplan.web.api import feed, reporting
from flowplan.web.api.watching import TOPICS, Watcher
from tests.support.sandbox import PATIENCE, phase
from tests.web.conftest import TOKEN


def taken(events, after, count, names=("one", "two")):
    async def take():
        stream = events.follow(after, names)
        return [await anext(stream) for _ in range(count)]

    with start_blocking_portal() as portal:
        return portal.call(take)


def test_a_stream_replays_what_came_after_its_id():
    events = feed.Feed()
    events.publish("one", {"n": 0})
    (ready,) = taken(events, "", 1)
    for number, name in enumerate(["one", "unwanted", "two"], 1):
        events.publish(name, {"n": number})
    first, second = taken(events, ready["id"], 2)
    assert [ready["event"], first["data"], second["data"]] == ["ready", '{"n": 1}', '{"n": 3}']
    assert taken(events, first["id"], 1) == [second]


def test_an_id_that_cannot_be_replayed_gets_a_change_of_everything():
    events = feed.Feed()
    start = events.position
    for _ in range(feed.KEPT):
        events.publish("one", {})
    assert taken(events, start, 1)[0]["event"] == "one"
    events.publish("one", {})
    for after in (start, feed.Feed().position, "junk", f"{start}99999", start + "9" * 5000):
        (lost,) = taken(events, after, 1)
        assert (lost["event"], lost["id"]) == ("change", events.position)
        assert json.loads(lost["data"]) == {"topics": list(TOPICS), "lost": True}


@contextmanager
def watched(box, project):
    """Gives `until(topic)`, which returns all the topics reported up to that one."""
    with mock.patch.dict(os.environ, box.env, clear=True):
        watcher, heard = Watcher(project), queue.Queue()
        thread = threading.Thread(target=lambda: list(map(heard.put, watcher.changes())))
        thread.start()

        def until(topic):
            topics = set()
            while topic not in topics:
                topics |= heard.get(timeout=PATIENCE)
            return topics

        try:
            heard.get(timeout=PATIENCE)
            yield until
        finally:
            watcher.stop.set()
            thread.join()


def test_folders_that_come_later_or_are_replaced_are_watched(box, project):
    with watched(box, project) as until:
        card = box.write(".flowdeck/a/b/TODO.md", "# B\n")
        assert until("board") == {"board"}
        shutil.rmtree(box.root / ".flowdeck")
        box.write(card, "# Another\n")
        box.plan(phase(1, "Add a"))
        until("features")
        box.write(project.state / "debug" / "one", "")
        until("debug")
        box.write(card, "# Edited\n")
        until("board")


def test_a_linked_worktree_sees_its_head_and_packed_refs(box):
    box.git("worktree", "add", "-q", "--detach", linked := box.outside / "linked")
    box.git("branch", "old")
    box.git("pack-refs", "--all")
    with watched(box, find_project(linked)) as until:
        box.git("commit", "-qm", "Move", "--allow-empty", cwd=linked)
        assert until("code") == {"code"}
        box.git("branch", "-D", "old")
        until("code")


def test_a_killed_driver_is_a_change(box, project):
    with box.start("run", "--", "touch up; sleep 600") as driver:
        try:
            with mock.patch.dict(os.environ):
                ownership.claim(Run(project, "demo"), driver.pid)
            with watched(box, project) as until:
                driver.kill()
                until("features")
        finally:
            driver.kill()


def test_reading_and_worktrees_change_nothing(box, project, client):
    box.plan(phase(1, "Add a"))
    box.write(".flowdeck/a/TODO.md", "# A\n")
    Store(project).write(editing.create, "A task")
    with recording(project, Caller("cli"), "", "true", box.root), watched(box, project) as until:
        os.utime(project.state / "history" / "1.log")  # A sign of life, after its first.
        until("runs")
        os.utime(project.state / "history" / "1.log")
        for path in ("status", "deck", "cards/a", "features", "features/demo", "runs/1"):
            assert client.get(f"/api/{path}").status_code == 200
        pages = [
            route.path for route in client.app.app.routes if "GET" in getattr(route, "methods", ())
        ]
        for path in pages:
            client.get(path.replace("{feature}", "demo"))
        box.write(".flowplan/worktrees/one/node_modules/x/index.js", "")
        box.write(project.state / "debug" / "marker", "")
        assert until("debug") == {"debug"}


@pytest.mark.parametrize(("code", "names"), [(0, []), (9, []), (130, []), (1, ["error"])])
def test_a_flood_is_cut_and_only_a_failure_is_an_error(box, project, code, names):
    runs = reporting.Runs(project)
    with recording(project, Caller("web"), "Play", "flowplan", box.root) as log:
        log.say("line\n" * 100_000)
        ((name, flood),) = runs.events()
        assert (name, len(flood["text"]) + flood["skipped"]) == ("bot:output", 500_000)
        assert (len(flood["text"]), list(runs.events())) == (reporting.MOST_BYTES, [])
        log.say("The cause.")
        log.code = code
    events = dict(runs.events())
    assert list(events) == ["bot:output", "bot:done", *names]
    assert events["bot:output"]["text"] == "The cause.\n"
    assert all(events[name]["message"].endswith("The cause.") for name in names)


def test_a_play_is_told_as_it_goes_and_again_to_whoever_comes_back(box, served):
    box.agent('echo Working; until [ -e "$OUTSIDE/go" ]; do sleep 0.05; done; touch a')
    box.write(".flowdeck/pay/hook/TODO.md", "# Hook\n## BOT\n- [ ] Add a\n## HUMAN\n- [ ] Try it\n")
    headers = {"Authorization": f"Bearer {TOKEN}"}

    def parsed(response):
        event, deadline = {}, time.monotonic() + PATIENCE
        for line in response.iter_lines():
            assert time.monotonic() < deadline  # Pings keep the client itself from giving up.
            name, _, value = line.partition(": ")
            event[name] = value
            if not line and "event" in event:
                yield event["id"], event["event"], json.loads(event["data"])
                event = {}

    with httpx2.Client(base_url=f"{served}/api", headers=headers, timeout=PATIENCE) as api:
        with api.stream("GET", "/events") as response:
            events, seen = parsed(response), []

            def until(wanted, **facts):
                while not any(n == wanted and facts.items() <= d.items() for _, n, d in seen):
                    seen.append(next(events))

            until("ready")
            run = api.post("/run", json={"card_id": "pay--hook", "yes": True}).json()["run"]
            until("state:change", card_id="pay--hook", state="bot-running")
            until("state:change", feature="card.pay--hook", phase="1", state="running")
            until("bot:output", card_id="pay--hook", text="Working\n")
            (box.outside / "go").touch()
            until("bot:done", run=run, card_id="pay--hook", code=0)
            until("state:change", card_id="pay--hook", state="human-pending")
            until("state:change", phase="1", state="done")
        with api.stream("GET", "/events?after=old", headers={"Last-Event-ID": seen[0][0]}) as again:
            assert [one for _, one in zip(seen[1:], parsed(again), strict=False)] == seen[1:]
