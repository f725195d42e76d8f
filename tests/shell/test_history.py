import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flowplan.project.errors import BadInput, FlowError, NotFound
from flowplan.shell import history
from flowplan.shell.history import History
from flowplan.shell.recording import Caller, recording
from flowplan.shell.runner import run_command, run_recorded
from tests.support.sandbox import phase, wait_until

TOKEN = "ghp_" + "a1B2" * 9
KEY = "-----BEGIN PRIVATE KEY-----\n" + ("Zm9v" * 16 + "\n") * 3 + "-----END PRIVATE KEY-----\n"


def run(project, command, source="cli", **caller):
    return run_recorded(project, Caller(source, **caller), command, project.root, {})


def test_checks_set_up_and_agents_all_leave_records(box):
    box.settings(commands_setup="echo ready", commands_test="echo all good")
    box.plan(phase(1, "Add a", "cat a"))
    box.agent("[ $FLOWPLAN_TURN = repair ] && echo made it > a; echo done")
    box.run("execute-plan", "--yes")

    def listed(*filters):
        return box.json("logs", *filters)["runs"]

    assert {run["source"] for run in listed()} == {"setup", "agent", "check", "final"}
    last, *earlier = listed("--source", "check", "--feature", "demo")
    assert (last["status"], last["code"], last["phase"]) == ("completed", 0, "1")
    assert earlier == listed("--status", "failed") and earlier[0]["code"] == 1
    assert box.json("logs", str(last["id"]))["output"] == "made it\n"
    assert "all good" in box.run("logs", "last")
    assert "failed (1)" in box.run("logs") and "check demo/1" in box.run("logs")
    assert "running, completed" in box.run("logs", "--status", "done", code=2)
    assert "flowplan logs" in box.run("logs", "9" * 30, code=4)


def test_a_run_is_followed_while_it_lives_and_reads_as_interrupted_once_killed(box):
    box.plan(phase(1, "Add a"))
    box.agent("echo halfway; sleep 600")
    coordinator = box.start("execute-plan", "--yes")
    wait_until(lambda: box.json("logs", "--status", "running")["runs"])
    follower = box.start("logs", "--follow")
    wait_until(lambda: follower.stdout.readline() == "halfway\n")
    coordinator.kill()
    coordinator.communicate()
    assert "[interrupted" in follower.communicate()[0]
    (record,) = box.json("logs", "--status", "interrupted")["runs"]
    assert box.json("logs", str(record["id"]))["output"] == "halfway\n"


def test_filters_combine_and_their_text_stays_text(project):
    run(project, "true", "mcp", client="Cursor", session="s1")
    run(project, "false", "mcp", client="Cursor", session="s2")
    run(project, "false", "cli", client="", session="")

    def ids(**filters):
        return [record.id for record in History(project).find(**filters)]

    assert ids() == [3, 2, 1] and ids(limit=1) == [3]
    assert ids(client="cursor", status="failed") == [2]
    assert ids(session="s1") == [1]
    assert ids(session="' OR '1'='1") == []


def test_looking_writes_nothing_to_a_project_that_has_run_nothing(project):
    assert History(project).find() == [] and not project.state.exists()


def test_parallel_runs_each_keep_their_own_output(project):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: run(project, f"echo {n}"), range(24)))
    found = History(project).find(100)
    assert len(found) == 24
    assert all(f"echo {History(project).output(one.id)}" == f"{one.command}\n" for one in found)


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(cuts=st.lists(st.integers(1, 60), min_size=1, max_size=8))
def test_secrets_are_masked_however_the_output_is_split(project, cuts):
    (project.root / ".env").write_text("DB_PASSWORD=hünter2-swordfish\n")
    text = f"a hünter2-swordfish b\nxpin9x \x1b[1m{TOKEN}\x1b[0m\n{KEY}the end".encode()
    shown = []
    caller = Caller("cli", echo=lambda chunk, errors: shown.append(chunk))
    with recording(project, caller, "", f"login {TOKEN}", project.root) as log:
        log.masker.hide("pin9")
        stream = log.stream()
        while text:
            cuts.append(cut := cuts.pop(0))
            stream.write(text[:cut])
            text = text[cut:]
        stream.close()
    stored = History(project).output(log.id)
    assert stored == "a [masked] b\nx[masked]x [masked]\n[masked]\nthe end"
    assert History(project).get(log.id).command == "login [masked]"
    assert b"".join(shown).startswith(b"a [masked] b\nx[masked]x ")


def test_a_question_with_no_newline_and_raw_bytes_reach_the_terminal_at_once(project):
    shown = []
    caller = Caller("cli", echo=lambda chunk, errors: shown.append(chunk))
    with recording(project, caller, "", "ask", project.root) as log:
        log.stream().write(b"\xff\x00Go on? ")
        assert shown == [b"\xff\x00Go on? "]


def test_a_stop_lets_the_command_tidy_up_and_ends_its_children(project):
    caller = Caller("mcp")
    script = "trap 'echo tidied; exit 3' TERM; setsid sleep 600 & echo $! > pid; wait"
    pid = project.root / "pid"

    def stop_once_started():
        wait_until(lambda: pid.exists() and pid.read_text())
        caller.stop.set()

    threading.Thread(target=stop_once_started).start()
    with recording(project, caller, "", script, project.root) as log:
        log.code = run_command(log, script, project.root, {}, leave_running=True).code
    assert History(project).get(log.id).status == "interrupted"
    assert History(project).output(log.id) == "tidied\n"
    number = int(pid.read_text())
    assert not psutil.pid_exists(number) or psutil.Process(number).status() == "zombie"


def test_a_timeout_fails_the_record_and_says_why(project):
    run_recorded(project, Caller("check"), "sleep 600", project.root, {}, timeout=0.1)
    assert History(project).get(1).status == "failed"
    assert "timed out after 0.1 s" in History(project).output(1)


def test_the_oldest_records_make_room_but_a_running_one_stays(project, monkeypatch):
    monkeypatch.setattr(history, "KEPT_BYTES", 400_000)
    with recording(project, Caller("cli"), "", "server", project.root):
        for _ in range(12):
            with recording(project, Caller("cli"), "", "noisy", project.root) as log:
                log.say("some output\n" * 8000)
        assert [record.id for record in History(project).find()] == [13, 12, 11, 1]
    with pytest.raises(NotFound, match="pruned"):
        History(project).output(2)
    assert os.path.getsize(History(project).folder / "history.db") < 600_000


def test_a_damaged_or_newer_history_is_named(project):
    run(project, "true")
    path = History(project).folder / "history.db"
    db = sqlite3.connect(path)
    db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(BadInput, match="newer flowplan"):
        History(project).find()
    path.write_text("not a database" * 100)
    with pytest.raises(FlowError, match="delete .*history"):
        History(project).find()
