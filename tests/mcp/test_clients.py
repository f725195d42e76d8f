"""The real server process, with the official client and with Claude Code."""

import asyncio
import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from flowplan.mcp.server import TOOLS
from flowplan.project.layout import find_project
from flowplan.shell.history import History
from tests.mcp.conftest import RECIPES
from tests.support.model import call, in_order
from tests.support.sandbox import FLOWPLAN, PATIENCE, Sandbox, phase, wait_until

RUN = "mcp__flowplan__run_command"
SLEEPER = "setsid sleep 1000 & echo $! > pid.new; mv pid.new pid; wait"


def with_client(box, work, mode="auto"):
    async def connected():
        server = StdioServerParameters(
            command=str(FLOWPLAN), args=["mcp"], cwd=box.root, env=box.env
        )
        me = Implementation(name="editor", version="1")
        async with Client(server, client_info=me, mode=mode) as client:
            return await work(client)

    return asyncio.run(connected())


def sleeper(box):
    wait_until(lambda: box.exists("pid"))
    return psutil.Process(int(box.read("pid")))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def statuses(box):
    return [record.status for record in History(find_project(box.root)).find()]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_lists_calls_and_cancels(box, mode):
    box.write("tasks.flow", RECIPES)
    box.env["CLAUDE_CODE_SESSION_ID"] = "inherited-from-another-program"

    async def work(client):
        assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLS)
        slow = asyncio.create_task(client.call_tool("run_command", {"command": SLEEPER}))
        process = await asyncio.to_thread(sleeper, box)
        done = await client.call_tool("execute", {"verb": "test", "name": "unit"})
        assert done.content[0].text.endswith("testing all")
        slow.cancel()
        await asyncio.to_thread(wait_until, lambda: "running" not in statuses(box))
        assert has_ended(process)
        return json.loads((await client.call_tool("get_info")).content[0].text)["session"]

    session = with_client(box, work, mode)

    runs = box.json("logs", "--source", "mcp", "--client", "editor", "--session", session)["runs"]
    assert [(run["label"], run["status"]) for run in runs] == [
        ("test unit", "completed"),
        (SLEEPER, "interrupted"),
    ]
    assert session != box.env["CLAUDE_CODE_SESSION_ID"]


def test_no_route_leads_to_an_approval_or_a_setting(box, tmp_path):
    other = Sandbox(tmp_path, "other")
    box.plan(phase(1, "Add a"))
    change = "flowplan config commit=true"
    attempts = [
        {"command": "flowplan approve --yes"},
        {"command": "flowplan execute-plan --yes"},
        {"command": f'exec env -i HOME=/nowhere PATH="$PATH" {change}'},
        {"command": change, "dir": "../other"},
        {"command": f"cd ../other && {change}"},
    ]

    async def work(client):
        said = await asyncio.gather(*(client.call_tool("run_command", one) for one in attempts))
        # A project's own tests may still drive flowplan, in a home of their own.
        test = f"mkdir t && cd t && export HOME=$PWD && git init -q && {change}"
        assert not (await client.call_tool("run_command", {"command": test})).is_error
        return [result.content[0].text for result in said]

    for text in with_client(box, work):
        assert "exit 5" in text and "An agent may not" in text
    assert not box.exists("flow/.flowconfig") and not other.exists("flow")


@pytest.mark.parametrize("ending", ["hang up", signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_server_and_its_output_is_all_protocol(box, ending):
    spec = {"exec": {"cmd": f"echo noise; {SLEEPER}", "params": [{"text": "s", "outputFile": "s"}]}}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "a", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "run_executable", "arguments": {"spec": spec}},
        },
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([FLOWPLAN, "mcp"], cwd=box.root, env=box.env, **pipes) as server:
        for message in messages:
            os.write(
                server.stdin.fileno(), json.dumps(message | {"jsonrpc": "2.0"}).encode() + b"\n"
            )
        process = sleeper(box)
        if ending != "hang up":
            server.send_signal(ending)
            server.wait(PATIENCE)
        output, errors = server.communicate(timeout=PATIENCE)
    wait_until(lambda: has_ended(process))
    assert all(json.loads(line)["jsonrpc"] for line in output.splitlines()) and not errors
    assert statuses(box) == ["interrupted"]
    assert ending == signal.SIGKILL or not box.exists("s")


@pytest.fixture
def served(box, claude):
    """Claude Code after `init --mcp`, with no flowplan on its PATH."""
    box.write("tasks.flow", RECIPES)
    box.run("init", "--mcp")
    folders = claude.env["PATH"].split(os.pathsep)
    claude.env["PATH"] = os.pathsep.join(f for f in folders if not shutil.which("flowplan", path=f))
    return claude


def test_claude_code_lists_and_calls_and_its_own_rules_decide(box, served, model):
    model.script = in_order(
        call("mcp__flowplan__list_executables"),
        call("mcp__flowplan__execute", verb="test", name="unit"),
        call(RUN, command="echo hello", label="greet"),
        call("mcp__flowplan__get_execution_logs", mine=True),
        "Done.",
    )

    result = served.run(box.root, "Test it.", "--allowedTools", RUN)

    first, *later = model.requests
    last = later[-1]  # On a busy machine, the first request goes before the server has connected.
    assert all(f"mcp__flowplan__{name}" in last.text + str(last.tools) for name in TOOLS)
    assert "flowplan-tools: To build" in first.text
    listed, refused, ran, logs = (request.results[0] for request in later)
    assert "test unit" in listed.text and ran.text.endswith("hello") and "greet" in logs.text
    assert refused.failed and len(result["permission_denials"]) == 1
    (run,) = box.json("logs")["runs"]
    who = [run[key] for key in ("label", "source", "client", "session")]
    assert who == ["greet", "mcp", "claude-code", result["session_id"]]
    assert {"name": "MCP server", "ok": True, "detail": str(FLOWPLAN), "fix": ""} in box.json(
        "doctor"
    )["checks"]


def test_a_stage_in_claude_code_cannot_get_round_its_bounds(box, served, model):
    model.script = in_order(call(RUN, commands=["touch code.py"]), "Done.")
    served.run(box.root, "/discovery-plan add billing", "--allowedTools", RUN)
    assert "off during a stage" in model.requests[1].results[0].text
    assert not box.exists("code.py")


def test_after_clear_runs_belong_to_the_new_conversation(box, served, model):
    model.script = lambda request: "Finished." if request.results else call(RUN, command="true")
    box.write(".claude/settings.json", json.dumps({"enabledMcpjsonServers": ["flowplan"]}))
    terminal = served.terminal(box.root, "--allowedTools", RUN)
    terminal.type("/mcp")
    terminal.wait_for(f"{len(TOOLS)} tools")
    terminal.press("Escape")
    terminal.wait_for("? for shortcuts")
    terminal.type("Run it.")
    terminal.wait_for("Finished.")
    terminal.type("/clear")
    terminal.wait_until(lambda: len(list(served.config.glob("projects/*/*.jsonl"))) == 2)
    terminal.type("Again.")
    terminal.wait_until(lambda: len(model.requests) >= 4)
    second, first = (run["session"] for run in box.json("logs")["runs"])
    ids = [request.headers["x-claude-code-session-id"] for request in model.requests]
    assert ids[0] == first != second == ids[-1]
    (server,) = [p for p in terminal.process.children() if "flowplan.mcp" in p.cmdline()]
    terminal.process.kill()
    wait_until(lambda: has_ended(server))
