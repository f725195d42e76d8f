"""`flowplan watch` on the screen, beside the real Claude Code and flowplan's own runs."""

import contextlib
import json
import re
import shutil
import threading
from dataclasses import asdict
from datetime import datetime, timedelta

import psutil
import pytest

from flowplan.ladder import watching
from flowplan.project.layout import find_project
from tests.support.claude import Terminal
from tests.support.model import call
from tests.support.needs import need
from tests.support.sandbox import FLOWPLAN, phase, wait_until

SECRET = "hunter2-is-the-password"
JOBS = {
    "Migrate the schema": "general-purpose",
    "Follow the log": "general-purpose",
    "Survey the billing code": "general-purpose",
    "Read the README": "Explore",
}


def team(model, readme, thinking):
    """One agent asks for leave, one hangs in a command, one has a helper, and one finishes."""

    def launch(job, kind):
        return call("Agent", description=job, prompt=f"{job}, as {SECRET}.", subagent_type=kind)

    def script(request):
        if not request.is_subagent:
            return [launch(*job) for job in JOBS.items()] if not request.step else "Waiting."
        job = json.dumps(request.body["messages"][0])
        if not request.step:
            return call("Read", file_path=str(readme))
        if "Migrate" in job and request.step == 1:
            return call("Bash", command=f"touch migrated && tail -f migrated # [red]{SECRET}")
        if "Follow" in job:
            return call("Bash", command="tail -f README.md")
        if "Survey" in job and request.step == 1:
            return launch("Find the callers", "Explore")
        if "Find the callers" in job:
            thinking.wait()
        return "Done."

    model.script = script


def age(claude, description, minutes):
    """Move an agent's rows back in time, in place: Claude Code holds the file open."""
    (record,) = (p for p in claude.config.rglob("*.meta.json") if description in p.read_text())
    with record.with_name(record.name.replace(".meta.json", ".jsonl")).open("r+") as file:

        def earlier(found):
            then = datetime.fromisoformat(found[1]) - timedelta(minutes=minutes)
            return f'"timestamp":"{then.isoformat()}'

        text = re.sub(r'"timestamp":"([\dT:-]+)', earlier, file.read())
        file.seek(0)
        file.write(text)


def agents(box):
    tree = watching.observer(find_project(box.root)).look(60)
    return {node.description: asdict(node) for node in tree.walk()}


def statuses(box):
    return {name: node["status"] for name, node in agents(box).items()}


@pytest.fixture(autouse=True)
def same_home(claude, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude.config))


@pytest.fixture
def screen(claude, box):
    """Starts flowplan under tmux."""
    opened = []

    def start(*args):
        opened.append(Terminal([FLOWPLAN, *args], box.root, claude))
        return opened[-1]

    need(shutil.which("tmux"), "tmux")
    yield start
    for terminal in opened:
        terminal.close()


@pytest.fixture
def thinking():
    yield (event := threading.Event())
    event.set()


def test_parallel_agents_with_one_waiting_and_one_stalled(box, claude, model, thinking, screen):
    box.write(".env", f"DB_PASSWORD={SECRET}\n")
    box.run("status-line", "on")
    team(model, box.root / "README.md", thinking)
    chat = claude.terminal(box.root)
    chat.type("Add usage billing")
    chat.wait_for("Do you want to proceed?")
    expected = dict.fromkeys(["Add usage billing", *JOBS, "Find the callers"], "running")
    expected |= {"Migrate the schema": "waiting", "Read the README": "done"}
    wait_until(lambda: statuses(box) == expected and agents(box)["Follow the log"]["calls"] == 2)
    age(claude, "Follow the log", minutes=3)

    watch = screen("watch")
    shown = watch.wait_for("1 waiting for you · 1 silent · 1 slow · 4 running · 1 done")
    assert re.search(r"▲ waiting +[├└]─ general-purpose +Migrate the schema +\d+s +2 +2\.2k", shown)
    assert re.search(r"needs approval, \d+s · Bash touch migrated .* \[red]\[masked]", shown)
    assert re.search(r"silent for 3m\d+s · slow call, 3m\d+s · Bash tail -f README.md", shown)
    assert re.search(r"● running [ │]+└─ Explore +Find the callers", shown)
    assert re.search(r"✓ done +[├└]─ Explore +Read the README +\d+s +1 +2\.2k", shown)

    watch.press("Down", "Enter")
    shown = watch.wait_for("prompt Follow the log, as [masked].")
    assert re.search(r"model +claude-", shown) and re.search(r"✓ +\d+s +Read README.md", shown)
    assert SECRET not in shown + json.dumps(box.json("watch")) + box.run("watch")

    watch.press("Enter")
    watch._tmux("resize-window", "-x", "50", "-y", "20")
    watch.wait_until(lambda: "a all" in watch._tmux("capture-pane", "-p"))
    shown = watch._tmux("capture-pane", "-p")
    assert shown.index("Migrate the schema") < shown.index("Follow the log")
    assert "Survey" not in shown and "Read the README" not in shown

    # No event tells of the answer, and the call goes on.
    chat.press("Enter")
    watch.wait_until(lambda: "Migrate" not in watch._tmux("capture-pane", "-p"))
    chat.wait_for("agents: 1 silent ·")

    commands = chat.process.children(recursive=True)  # They outlive a killed Claude Code.
    chat.process.kill()
    wait_until(lambda: "running" not in statuses(box).values())
    for command in commands:
        with contextlib.suppress(psutil.Error):
            command.kill()
    assert statuses(box)["Migrate the schema"] == "interrupted"
    watch.press("q")
    watch.wait_until(lambda: watch._tmux("display", "-p", "#{pane_dead}") == "1\n")
    assert "Traceback" not in watch.screen() and "bug" not in watch.screen()


def test_a_provider_at_the_terminals_prompt_and_a_phase_for_a_person(box, model, screen):
    box.plan(phase(1, "Add a", "test -f a"), phase(2, "(manual) Try it", needs="None"))
    model.script = lambda request: (
        "Done." if request.results else call("Bash", command='python3 -c \'open("a", "w")\'')
    )
    run = screen("execute-plan", "--yes")
    run.wait_for("Allow it?")
    wait_until(lambda: agents(box)["Phase 1: Part 1"]["calls"] == 1)
    wait_until(lambda: statuses(box).get("Phase 2: Part 2") == "waiting")
    found = agents(box)
    first, second = found["Phase 1: Part 1"], found["Phase 2: Part 2"]
    assert (first["type"], first["feature"], first["phase"]) == ("claude", "demo", "1")
    assert (first["marks"], first["call"]["tool"], first["tokens"]) == (("waiting",), "Bash", 1100)
    assert "Try it (flowplan approve demo)" in second["note"]
    assert len(found) == 3  # The run and its phases: the provider is no conversation of the user's.

    run.type("y")
    wait_until(lambda: statuses(box).get("Phase 1: Part 1") == "done")
    assert agents(box)["1 of 2 phases done"]["status"] == "waiting"


def test_a_phases_sub_agent_is_labelled_and_shows_its_check(box, claude, model):
    check = 'test -f a && "$CHECKOUT/../look"'
    look = box.root.parent / "look"
    look.write_text(f'#!/bin/sh\ncd "$CHECKOUT" && {FLOWPLAN} watch --json > "$OUTSIDE/tree"\n')
    look.chmod(0o755)
    box.plan(phase(1, "Write `a`", check))
    obedient = model.script
    model.script = lambda request: (
        call("Write", file_path=f"{request.cwd}/a", content="")
        if request.is_subagent and not request.step
        else "Done."
        if request.is_subagent
        else obedient(request)
    )
    claude.run(box.root, "/execute-plan demo --yes")

    (chat,) = json.loads((box.outside / "tree").read_text())["agents"]
    (agent,) = chat["children"]
    assert (chat["feature"], chat["stage"], chat["status"]) == ("demo", "execute-plan", "running")
    assert (agent["type"], agent["feature"], agent["phase"]) == ("flowplan-phase", "demo", "1")
    assert (agent["status"], agent["note"]) == ("running", f"check: {check}")
    assert set(statuses(box).values()) == {"done"}
