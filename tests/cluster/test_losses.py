"""Workers, coordinators and servers that die or are stopped, on a real Temporal server."""

import os
from contextlib import contextmanager
from unittest import mock

import psutil
from starlette.testclient import TestClient

from flowplan.project.layout import find_project
from flowplan.web.app import create_app
from tests.cluster.helpers import HOLD, ends_with, has_ended, held, let_go, run_of, tree
from tests.support.model import call
from tests.support.sandbox import Sandbox, phase, wait_until

TWO_TURNS = "- [ ] Add b\n  <verify>test -s b</verify>"


@contextmanager
def workbench(box):
    app, signed_in = create_app(find_project(box.root), "token"), {"Authorization": "Bearer token"}
    with (
        mock.patch.dict(os.environ, box.env, clear=True),
        TestClient(app, base_url="http://127.0.0.1:7331", headers=signed_in) as client,
    ):
        yield client


def three_turns(box):
    box.plan(phase(1, "Add a", "test -s a", more=TWO_TURNS), phase(2, "Add c", "test -s c"))
    box.agent(f"""{HOLD}
    echo "$WORKER $FLOWPLAN_TASKS" >> "$OUTSIDE/who"
    case $FLOWPLAN_TASKS in
      1.1) echo a >> a;;
      1.2) hold b; cat a >> b;;
      2.1) hold c; cat a b >> c;;
    esac""")


def test_a_run_outlives_a_worker_its_coordinator_and_the_server(box, farm, server, tmp_path):
    three_turns(local := Sandbox(tmp_path, "local"))
    for gate in "bc":
        let_go(local, gate)
    local.run("execute-plan", "--yes")

    three_turns(box)
    box.settings(worker_timeout=10)
    farm.hire("a", "b")
    driver = farm.start("execute-plan", "--yes")
    first, agent = held(box, "b")
    wait_until(lambda: f"(on worker {first})" in box.run("status", "demo"))
    assert f"on worker {first}" in box.run("watch", "--text")
    wait_until(lambda: b"turn_ended" in server.last_heartbeat(run_of(box).state.jobs[0]))
    farm.workers[first].kill()
    wait_until(lambda: has_ended(agent))

    # A job keeps the timeout that it was sent with. The next one must ride out a slow restart.
    driver.kill()
    driver.wait()
    box.settings(worker_timeout=120)
    driver = farm.start("execute-plan")
    second, _ = held(box, "b")
    let_go(box, "b")
    held(box, "c")
    server.kill()
    server.start()
    driver.kill()
    driver.wait()
    let_go(box, "c")
    wait_until(lambda: server.has_finished(run_of(box).state.jobs[0]))
    box.run("execute-plan")

    turns = [f"{first} 1.1", f"{first} 1.2", f"{second} 1.2", f"{second} 2.1"]
    assert (box.outside / "who").read_text().splitlines() == turns
    assert tree(box) == tree(local)
    assert not farm.refs()

    assert farm.clones[first].worktrees()
    farm.hire(first)
    assert not farm.clones[first].worktrees()


def test_cancelling_or_stopping_a_worker_ends_the_agent_and_keeps_its_work(box, farm, server):
    box.plan(phase(1, "Add a", "test -s a"))
    box.agent(f'{HOLD}\necho "$WORKER" >> a; hold a')
    farm.hire("a")

    driver = farm.start("execute-plan", "--yes")
    _, agent = held(box, "a")
    box.run("cancel")
    assert has_ended(agent)
    assert driver.wait() != 0
    assert not farm.refs()

    driver = farm.start("execute-plan")
    _, agent = held(box, "a")
    wait_until(lambda: run_of(box).state.progress["1"].worker)
    driver.kill()
    driver.wait()
    assert not has_ended(agent)
    with workbench(box) as client:
        page = client.get("/features/demo").text
        assert "on worker a" in page
        assert 'id="cancel"' in page
        assert client.post("/features/demo/cancel").status_code == 200
        assert has_ended(agent)
        assert not farm.refs()
        assert client.post("/features/demo/cancel").status_code == 404

    driver = farm.start("execute-plan")
    _, agent = held(box, "a")
    driver.kill()
    driver.wait()
    box.plan(phase(1, "Add a, as edited", "test -s a"))
    driver = farm.start("execute-plan", "--yes")
    _, later = held(box, "a")
    assert has_ended(agent)
    assert "as edited" in box.prompt(1)

    farm.dismiss("a")
    assert has_ended(later)
    assert not farm.clones["a"].worktrees()
    server.kill()  # Under a coordinator that waits, this time.
    server.start()
    let_go(box, "a")
    farm.hire("b")
    ends_with(driver, 0)
    assert box.read("a").split() == ["a", "a", "a", "a", "b"]
    assert not farm.refs()


def test_claude_code_takes_a_run_over_from_a_workers_claude(box, model, claude, farm):
    box.plan(phase(1, "Add 1.txt", "grep -q good 1.txt"))
    box.settings(agent_shell="allow")
    (script := box.outside / "slow.sh").write_text(f"{HOLD}\necho half > half.txt; hold a")
    obedient, model.script = model.script, lambda request: call("Bash", command=f"bash {script}")
    clone = farm.clone("a")
    clone.env = claude.env | {"PATH": clone.env["PATH"], "WORKER": "a"}
    farm.hire("a")
    driver = farm.start("execute-plan", "--yes")
    _, command = held(box, "a")
    worker = psutil.Process(farm.workers["a"].pid)
    agents = [one for one in command.parents() if worker in one.parents()]
    driver.kill()
    driver.wait()

    model.script = obedient
    claude.run(box.root, "/execute-plan --yes")
    assert agents
    assert all(map(has_ended, [command, *agents]))
    assert (box.read("half.txt"), "good" in box.read("1.txt")) == ("half\n", True)
    assert not farm.refs()
