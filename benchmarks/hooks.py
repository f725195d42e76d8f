"""A project's installed hook commands, run as Claude Code runs them."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.peers import SETTINGS
from benchmarks.timing import cpu_seconds
from tests.support.claude import Claude
from tests.support.model import Model
from tests.support.sandbox import PATIENCE
from tests.support.scripted_claude import PHASES, Obedient

AROUND_A_TOOL = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolBatch")


def tool_calls(folder):
    path = str(folder / "README.md")
    return {
        "Bash": {"command": "git status --short && python -m pytest -q 2>&1 | tail -5"},
        "Edit": {"file_path": path, "old_string": "A", "new_string": "One"},
        "Read": {"file_path": path},
    }


def installed(box):
    return json.loads(box.read(SETTINGS))["hooks"] if box.exists(SETTINGS) else {}


def invocations(box, name, env=None, **facts):
    """For each hook that matches the event: the command, its environment and its input."""
    subject = facts.get("tool_name") or facts.get("command_name") or facts.get("agent_type", "")
    event = {"hook_event_name": name, "session_id": "bench", "cwd": str(box.root)} | facts
    event.setdefault("transcript_path", str(box.outside / "bench.jsonl"))
    options = {
        "env": {"CLAUDE_PROJECT_DIR": str(box.root)} | (env or {}),
        "input": json.dumps(event, separators=(",", ":"), default=str),
    }
    return [
        (["sh", "-c", hook["command"]], options)
        for group in installed(box).get(name, [])
        if re.fullmatch(group.get("matcher") or ".*", subject)
        for hook in group["hooks"]
    ]


def on_tool(box, tool, events=AROUND_A_TOOL, **facts):
    given = tool_calls(facts.get("cwd", box.root))[tool]
    facts |= {"tool_name": tool, "tool_input": given}
    return [one for name in events for one in invocations(box, name, **facts)]


def seconds(box, hooks):
    return sum(cpu_seconds(box, command, **options) for command, options in hooks)


@contextmanager
def claude_code(box):
    with Model(Obedient()) as model, Claude(model, box.outside) as claude:
        path = {"PATH": box.env["PATH"]}
        claude.env = box.env = box.env | claude.env | path
        yield claude


@contextmanager
def phase_agent(box, feature="demo"):
    """Hold an agent of a real run in mid-turn. Gives what its hooks' events say of it."""
    box.plan(PHASES[0], feature=feature)
    with claude_code(box) as claude, ThreadPoolExecutor(1) as pool:
        held, go_on = claude.model.script.hold("1")
        running = pool.submit(claude.run, box.root, f"/execute-plan {feature} --yes")
        try:
            assert held.wait(PATIENCE), running.result()
            (file,) = box.root.glob(".git/flowplan/claude/processes/*/agents/*.json")
            yield {
                "env": {"CLAUDE_PID": file.parts[-3]},
                "agent_id": file.stem,
                "agent_type": "flowplan-phase",
                "cwd": box.root / json.loads(file.read_text())["top"],
            }
        finally:
            go_on.set()
