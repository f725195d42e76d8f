"""The CPU time of every command, hook and MCP tool, on a project and on one ten times as large.

    python -m benchmarks.everything [commands] [board] [hooks] [tools] [--small 1]

The cases are in benchmarks/everything_cases.py, and it fails if anything has none. They run once
each, in order, so a figure may be a tenth out, and the first to need a cache pays for it.
Pages are timed by benchmarks/pages.py.
"""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import psutil
from typer.main import get_command

from benchmarks import everything_cases as cases
from benchmarks import hooks
from benchmarks.timing import cpu_seconds
from flowplan.claude_code.wiring import COMMANDS, wanted_settings
from flowplan.cli.app import app
from flowplan.mcp.server import TOOLS
from tests.support.forge import LoopbackForge
from tests.support.sandbox import FLOWPLAN

TIMES = 10


def command_names(command, path=()):
    if not hasattr(command, "list_commands"):
        return [" ".join(path)]
    below = (
        command_names(command.get_command(None, name), (*path, name))
        for name in command.list_commands(None)
    )
    return [name for names in below for name in names]


def without_a_case():
    typed = [f"{case} " for case in (*cases.COMMANDS, *cases.BOARD) if isinstance(case, str)]
    untyped = (
        name
        for name in command_names(get_command(app))
        if not any(case.startswith(f"{name} ") for case in typed)
    )
    events = wanted_settings(Path())["hooks"].keys() - {"UserPromptExpansion"}
    return [
        *untyped,
        *events - {name for name, _ in (*cases.STAGE_EVENTS, *cases.AGENT_EVENTS)},
        *set(COMMANDS) - {line.split()[0] for line in cases.SLASH},
        *TOOLS.keys() - {name for name, _ in cases.TOOLS},
    ]


def _until_it_serves(box, words):
    with box.start(*words) as server:
        assert "http" in server.stdout.readline()
        seconds = sum(psutil.Process(server.pid).cpu_times()[:4])
        server.send_signal(signal.SIGINT)
    return seconds


def typed_lines(lines, box):
    """Gives (label, timer) for each line. A function among them sets the scene for the next."""
    remote = box.outside / "remote.git"
    box.git("clone", "-q", "--bare", ".", remote)
    box.git("remote", "add", "origin", remote)
    with LoopbackForge("github", remote=remote) as forge, hooks.claude_code(box):
        box.env |= forge.env
        box.names = {"pull": cases.fill_forge(forge, box.size)}
        for line in lines:
            if callable(line):
                line(box)
                continue
            text, _, code = line.partition(" # exit ")
            words = shlex.split(text.format(**box.names))
            if words[0] == "serve":
                yield line, partial(_until_it_serves, box, words)
            else:
                yield line, partial(cpu_seconds, box, [FLOWPLAN, *words], int(code or 0))


def _slash(line):
    name, _, words = line.partition(" ")
    return "UserPromptExpansion", {"command_name": name, "command_args": words}


def _fire(box, name, facts):
    assert (fired := hooks.invocations(box, name, **facts)), f"No hook matches {name}."
    return hooks.seconds(box, fired)


def hook_events(box):
    box.run("init")
    for line in cases.SLASH:
        yield f"/{line}", partial(_fire, box, *_slash(line))
        _fire(box, "SessionEnd", {})
    for name, facts in cases.STAGE_EVENTS:
        _fire(box, *_slash(f"discovery-plan add rows --feature {name.lower()}"))
        yield f"hook {name}", partial(_fire, box, name, facts)
        _fire(box, "SessionEnd", {})
    box.settings(provider="claude")
    with hooks.phase_agent(box, "held") as agent:
        for name, facts in cases.AGENT_EVENTS:
            label = f"hook {name} of an agent {facts.get('tool_name', '')}"
            yield label, partial(_fire, box, name, facts | agent)


def tool_calls(box):
    box.run("init")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with psutil.Popen([FLOWPLAN, "mcp"], cwd=box.root, env=box.env, text=True, **pipes) as server:

        def send(method, **rest):
            message = {"jsonrpc": "2.0", "method": method} | rest
            print(json.dumps(message), file=server.stdin, flush=True)

        def ask(method, **params):
            before = sum(server.cpu_times()[:4])
            send(method, id=1, params=params)
            result = json.loads(server.stdout.readline())["result"]
            assert not result.get("isError"), result
            return sum(server.cpu_times()[:4]) - before

        client = {"name": "bench", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send("notifications/initialized")
        for name, given in cases.TOOLS:
            yield f"tool {name}", partial(ask, "tools/call", name=name, arguments=given)


GROUPS = {
    "commands": partial(typed_lines, cases.COMMANDS),
    "board": partial(typed_lines, cases.BOARD),
    "hooks": hook_events,
    "tools": tool_calls,
}


def measure(group, size):
    """Seconds by label, or else what went wrong."""
    found = {}
    with tempfile.TemporaryDirectory(prefix="everything-") as folder:
        for label, timer in GROUPS[group](cases.project(Path(folder).resolve(), size)):
            try:
                found[label] = timer()
            except AssertionError as error:
                found[label] = str(error)[-400:]
            print(f"{size:3} {label}: {found[label]}", file=sys.stderr)
    return found


def report(rows):
    def table(title, chosen):
        print(f"\n| {title} | Small, ms | Large, ms | Growth |\n|---|--:|--:|--:|")
        for growth, small, large, label in chosen:
            print(f"| `{label.strip()}` | {small * 1000:.0f} | {large * 1000:.0f} | {growth:.1f} |")

    # A running server's CPU time comes in ticks of 10 ms.
    rows = [(large / max(small, 0.01), small, large, label) for label, small, large in rows]
    table("Worst growth", sorted(rows, reverse=True)[:15])
    table("All, slowest first", sorted(rows, key=lambda row: -row[2]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--small", type=int, default=1, help="multiplies both projects' sizes")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}; choose from {', '.join(GROUPS)}")
    if missing := without_a_case():
        sys.exit(f"These have no case in benchmarks/everything_cases.py: {', '.join(missing)}")
    sizes, rows, failures = (options.small, options.small * TIMES), [], []
    with ProcessPoolExecutor(len(sizes)) as pool:
        for group in options.groups or GROUPS:
            small, large = pool.map(partial(measure, group), sizes)
            for label, both in ((label, (small[label], large[label])) for label in small):
                faults = [f"{label}: {one}" for one in both if isinstance(one, str)]
                failures += faults
                rows += [] if faults else [(label, *both)]
    report(rows)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
