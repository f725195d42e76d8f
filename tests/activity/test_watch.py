import json
import time

import pytest
from rich.cells import cell_len

from flowplan.activity import ledger, rows, transcripts
from flowplan.activity.approvals import held_up
from flowplan.activity.ledger import Ledger, Work
from flowplan.activity.processes import Claude, Shell
from flowplan.activity.trail import Call
from flowplan.claude_code import status_line, status_setting
from flowplan.claude_code.greeting import session_start
from flowplan.claude_code.session import Session
from flowplan.ladder import watching
from flowplan.project.errors import BadInput, Conflict
from flowplan.project.layout import find_project
from tests.activity.written import Home
from tests.support.sandbox import phase, wait_until


@pytest.fixture
def project(box):
    return find_project(box.root)


@pytest.fixture
def home(box, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.outside / ".claude"))
    return Home(box.outside / ".claude", box.root)


@pytest.fixture
def look(project, home):
    observer = watching.observer(project)
    return lambda patience=60: {node.id: node for node in observer.look(patience).walk()}


@pytest.fixture
def chat(home):
    home.running()
    return home.conversation().prompt("Add billing")


def statuses(nodes):
    return {key: node.status for key, node in nodes.items()}


def test_a_row_follows_its_transcript_as_it_grows(home, chat, look):
    log = home.agent("a").prompt("Find it").call("Read", file_path=f"{home.folder}/app.py")
    node = look()["a"]
    assert (node.call.tool, node.call.aim, node.calls, node.tokens) == ("Read", "app.py", 1, 1000)
    log.result().call("Grep", pattern="meter").result()
    with log.path.open("a") as file:
        file.write('[]\n{"type": "assistant", "message": 5}\n{"type": "assistant", "mess')
    node = look()["a"]
    assert (node.call, node.calls, node.tokens) == (None, 2, 2000)
    assert (node.model, node.prompt) == ("claude-test", "Find it")
    assert [call.tool for call in node.recent_calls] == ["Read", "Grep"]


def test_marks(home, chat, look):
    for name, ago in (("quick", 0), ("slow", 31), ("stalled", 121)):
        home.agent(name).prompt("Go", ago=500).call("Bash", ago=ago, command="make")
    home.agent("mute").prompt("Go", ago=121)
    home.agent("parent", finished=True).prompt("Go", ago=500).reply(ago=500)
    home.agent("child", parentAgentId="parent").prompt("Go")
    nodes = look()
    assert {key: node.marks for key, node in nodes.items() if node.marks} == {
        "slow": ("slow",),
        "stalled": ("slow", "silent"),
        "mute": ("silent",),
    }
    assert (nodes["parent"].status, nodes["parent"].note) == ("running", "waits for 1 agent")


def test_endings(home, chat, look):
    home.agent("done", finished=True).prompt("Go").reply()
    home.agent("stopped", stoppedByUser=True).prompt("Go").call("Bash", command="make")
    refusal = {"type": "text", "text": "API Error: 429"}
    home.agent("failed", finished=True).prompt("Go").reply(refusal, isApiErrorMessage=True)
    chat.reply()
    nodes = look()
    assert statuses(nodes) == {"chat": "idle"} | {s: s for s in ("done", "stopped", "failed")}
    assert nodes["failed"].note == "API Error: 429"


@pytest.mark.parametrize("process", [{"pid": 2**22 + 1}, {"startedAt": 0}], ids=["gone", "reused"])
def test_no_agent_outlives_its_process(home, chat, look, process):
    home.agent("a").prompt("Go").call("Bash", command="make")
    home.running(status="waiting", **process)
    assert statuses(look()) == {"chat": "interrupted", "a": "interrupted"}


def test_continuing_a_conversation_brings_no_agent_back(home, chat, look):
    home.agent("a").prompt("Go", ago=60).call("Bash", ago=60, command="make")
    home.make_old(60)
    assert look()["a"].status == "interrupted"


def test_an_agent_moves_on_with_clear(home, look):
    home.conversation("old").prompt("Go", ago=86_400).reply(ago=86_400)
    home.agent("a", "old").prompt("Find it", ago=86_400).call("Read", ago=86_400).result()
    home.make_old()
    home.running("new")
    home.conversation("new").prompt("<command-name>/clear</command-name>")
    home.agent("a", "new").call("Bash", command="make")
    nodes = look()
    assert list(nodes) == ["new", "a"]
    assert (nodes["a"].status, nodes["a"].calls, nodes["a"].prompt) == ("running", 2, "Find it")


def test_agents_with_no_known_parent_are_grouped(home, chat, look):
    home.agent("lost", parentAgentId="nobody").prompt("Go")
    home.agent("helper", parentAgentId="lost").prompt("Go")
    home.agent("unrecorded", record=False).prompt("Go")
    home.agent("loop", parentAgentId="loop").prompt("Go")
    home.agent("stray", "deleted").prompt("Go")
    nodes = look()
    grouped = {node.id for node in nodes["unplaced"].children}
    assert grouped == {"lost", "unrecorded", "loop", "stray"}
    assert [node.id for node in nodes["lost"].children] == ["helper"]


def test_old_transcripts_are_not_opened(home, look, monkeypatch):
    home.conversation("old").prompt("Go", ago=86_400)
    home.agent("a", "old").prompt("Go", ago=86_400)
    home.make_old()
    monkeypatch.setattr(transcripts.Reader, "rows", None)
    assert look() == {}


def test_a_long_transcript_shows_its_end_at_once_and_is_counted_once(project, home, chat, look):
    for _ in range(30):
        chat.call("Read", file_path="big").result("x" * 100_000)
    chat.call("Bash", command="make").result("x" * 3_000_000).call("Bash", command="make test")
    home.agent("short").prompt("Go").reply()
    node, short = look(patience=0).values()
    assert (short.tokens, short.counted) == (1000, True)
    assert (node.call.aim, node.description, node.counted) == ("make test", "Add billing", False)
    assert "0+" in rows.text(watching.observer(project).look(0), 100)
    node = look()["chat"]
    assert (node.calls, node.tokens, node.counted) == (32, 32_000, True)
    (node,) = watching.observer(project).look(0).agents
    assert (node.calls, node.tokens, node.counted) == (32, 32_000, True)


@pytest.mark.parametrize("width", [20, 50, 80, 200])
def test_text_is_masked_inert_and_fits(box, project, home, chat, width):
    box.write(".env", "API_SECRET=very-private-value\n")
    nasty = "\x1b[2J\x07\u202e[/]\ud800 very-private-value\n" + "日本" * 300
    home.agent("a", description=nasty, agentType=nasty).prompt(nasty).call(nasty, command=nasty)
    tree = watching.observer(project).look(60)
    lines = ["".join(p for p, _ in line) for r in rows.rows(tree, width, {"a"}) for line in r.lines]
    assert all(line.isprintable() and cell_len(line) <= width for line in lines)
    document = json.dumps(tree.as_json())
    assert "[masked]" in document and "very-private" not in document + "".join(lines)


def bash(command, at=100):
    return [Call("Bash", command, at)]


def shell(command, at=101):
    return Shell(at, f"/bin/bash -c source snapshot.sh && eval '{command}' < /dev/null")


@pytest.mark.parametrize(
    ("calls", "shells", "waiting"),
    [
        ({"a": bash("make"), "b": bash("npm test")}, [shell("make")], "b"),
        ({"a": bash("make"), "b": bash("npm test")}, [], "ab"),
        ({"a": bash("make", 99), "b": bash("make")}, [shell("make")], "b"),
        ({"a": bash("npm test"), "b": bash("npm test cart")}, [shell("npm test cart")], "a"),
        ({"a": bash("npm start")}, [shell("npm start", at=50)], "a"),
        ({"a": bash("echo 'x'"), "b": bash("ls")}, [shell("echo '\"'\"'x'\"'\"'")], "b"),
        ({"a": bash("make") + bash("make all"), "b": bash("ls")}, [shell("make")], "b"),
        ({"a": [Call("WebFetch", "", 100)], "b": [Call("Edit", "x", 100)]}, [], "b"),
        ({"a": [Call("mcp__x__y", "", 10)], "b": [Call("WebFetch", "", 100)]}, [], "b"),
        ({"a": [Call("Agent", "", 100)], "b": [Call("mcp__x__y", "", 10)]}, [], "b"),
    ],
)
def test_who_a_dialog_holds_up(calls, shells, waiting):
    claude = Claude(1, 0, "waiting", 101, "permission prompt")
    assert set(held_up(claude, calls, shells)) == set(waiting)
    assert not held_up(claude._replace(status="busy"), calls, shells)


def test_a_dialog_that_no_call_explains_is_the_conversations(home, chat, look):
    home.running(status="waiting", waitingFor="sandbox request")
    assert (look()["chat"].marks, look()["chat"].note) == (("waiting",), "sandbox request")


def test_a_command_agent_is_seen_until_it_is_killed(box, look):
    box.write(".env", "API_SECRET=very-private-value\n")
    box.plan(phase(1, "Add a", "test -f a", title="Use very-private-value"))
    box.agent('touch "$OUTSIDE/begun"; sleep 600')
    with box.start("execute-plan", "--yes") as run:
        try:
            wait_until((box.outside / "begun").exists)
            top, agent = look().values()
        finally:
            run.kill()
    assert (top.kind, top.description, top.status) == ("run", "0 of 1 phases done", "running")
    assert (agent.type, agent.description, agent.tokens) == (
        "command",
        "Phase 1: Use [masked]",
        None,
    )
    (card,) = box.root.glob(".git/flowplan/activity/agents/*.json")
    assert "# Phase 1: Use [masked]" in card.read_text()
    assert set(statuses(look()).values()) == {"interrupted"}
    assert "✗ interrupted └─ command  demo  Phase 1" in box.run("watch")


def test_a_stage_that_waits_for_an_answer(box, look):
    box.agent("echo 'BLOCKED: Which currency?'")
    box.run("discovery-plan", "Add billing", "--feature", "billing", code=9)
    (node,) = look().values()
    assert (node.feature, node.stage, node.marks) == ("billing", "discovery", ("waiting",))
    assert node.note == "Which currency? (flowplan approve billing)"


def test_the_ledger_follows_a_conversation_and_its_agents(project):
    plan, one, two = (Work("f", "create-plan"), *(Work("f", "execute-plan", n) for n in "12"))
    for work, agent, at in ((plan, "", 10), (None, "", 20), (one, "a", 30), (two, "a", 40)):
        ledger.note(project, work, session="s", agent=agent, since=at)
    at = Ledger(project).work_at
    assert [at("s", None, when) for when in (5, 15, 25)] == [None, plan, None]
    assert [at("cleared", "a", when) for when in (29, 35, 45)] == [one, one, two]
    assert at("s", "helper", 15) == plan


def test_a_killed_conversations_work_ends_with_the_next_start(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", str(2**22 + 1))
    monkeypatch.delenv("CLAUDE_ENV_FILE", raising=False)
    session = Session(project, "s")
    with session.changing():
        session.data["run"] = "billing"
    assert Ledger(project).work_at("s", None, time.time()) == Work("billing", "execute-plan")
    session_start({"source": "resume"}, session)
    assert Ledger(project).work_at("s", None, time.time()) is None


def test_the_status_line_counts_the_other_agents(project, home, chat):
    assert status_line.line(project, asking="chat") == "agents: none at work"
    home.agent("a").prompt("Go", ago=200)
    assert status_line.line(project, asking="chat") == "agents: 1 silent · 1 running"


def test_the_status_line_never_replaces_the_users(box, project, home):
    with pytest.raises(BadInput, match="flowplan init"):
        status_setting.turn_on(project)
    box.run("init")
    local = box.root / ".claude/settings.local.json"
    before = local.read_text()
    status_setting.turn_on(project)
    ours = json.loads(local.read_text())["statusLine"]["command"]
    status_setting.turn_off(project)
    assert local.read_text() == before

    own = {"statusLine": {"type": "command", "command": f"date; {ours}"}}
    home.config.mkdir(exist_ok=True)
    for path in (home.config / "settings.json", local):
        path.write_text(json.dumps(own))
        with pytest.raises(Conflict, match="of your own"):
            status_setting.turn_on(project)
    status_setting.turn_off(project)
    assert json.loads(local.read_text()) == own


def test_an_old_run_shows_only_while_it_waits_for_a_person(box, project, home, monkeypatch):
    box.plan(phase(1, "Add a", "test -f a"))
    box.agent("exit 1")
    box.run("execute-plan", "--yes", code=1)
    observer, now = watching.observer(project), time.time
    assert {node.status for node in observer.look(0).walk()} == {"failed"}
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    assert not observer.look(0).agents
    box.agent("echo 'BLOCKED: Which currency?'")
    box.run("execute-plan", "--yes", code=9)
    for one in observer, watching.observer(project):
        assert {node.status for node in one.look(0).walk()} == {"waiting"}
