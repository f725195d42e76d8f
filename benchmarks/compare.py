"""flowplan's targets, measured beside GSD, Spec Kit and OpenSpec. Prints a Markdown table.

    make bench [ROWS="status guard"] [SHAPES=FILE]

For SHAPES see benchmarks/overhead.py, and for what counts as a peer's instructions
benchmarks/peers.py. Calls are timed by their least CPU time, and runs by the clock.
"""

import argparse
import os
import platform
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import hooks, overhead, peers, status, timing
from benchmarks.timing import EMPTY_PYTHON, cpu_seconds, least
from tests.support import weighing
from tests.support.sandbox import Sandbox, phase

RUNS = 15
GRAPHS, LONGEST = 10, 20  # How many are run, and the longest critical path among them, in seconds.
FILES, LARGE_GRAPHS = 30_000, 3


class Row(NamedTuple):
    measure: str
    measured: str
    target: str
    met: bool
    peers: str = "not measured"
    ratio: str = ""
    detail: str = ""


class Bench:
    def __init__(self, folder, shapes):
        self.folder, self.shapes = folder, shapes

    @cached_property
    def peers(self):
        return peers.projects(self.folder)

    def box(self, **options):
        return Sandbox(Path(tempfile.mkdtemp(dir=self.folder)), **options)

    def installed(self):
        (box := self.box()).run("init")
        return box

    def graphs(self, count):
        return random.Random(1).sample(overhead.graphs(self.shapes, LONGEST), GRAPHS)[:count]


def listed(figures, form="{:,}"):
    return "; ".join(f"{name} {form.format(value)}" for name, value in figures.items())


def against(ours, theirs, form="{:,}"):
    """The last two cells: the peers' figures, and how many times ours the least of them is."""
    return listed(theirs, form), f"{min(theirs.values()) / ours:.1f}"


def instructions(bench):
    with hooks.claude_code(box := bench.installed()) as claude:
        sizes = weighing.instruction_bytes(box, claude)
    stages = {name: peers.instruction_bytes(box, name) for name, box in bench.peers.items()}
    ours, theirs = sum(sizes.values()), {name: sum(each) for name, each in stages.items()}
    detail = f"flowplan: {listed(sizes)}. In the same order: {listed(stages, '{}')}."
    measure = "Instruction bytes, four stages and a brief"
    return Row(measure, f"{ours:,}", "15,000", ours <= 15_000, *against(ours, theirs), detail)


def loaded(bench):
    def grown(install):
        with hooks.claude_code(box := bench.box()) as claude:

            def install_there():
                install(box)
                claude.env = box.env

            return weighing.always_loaded(box, claude, install_there)

    peers.install()
    ours = grown(lambda box: box.run("init"))
    theirs = {name: grown(partial(peers.set_up, name=name)) for name in peers.NAMES}
    detail = "The growth of an ordinary conversation's first request, in the real Claude Code."
    return Row(
        "Bytes always loaded", f"{ours:,}", "300", ours <= 300, *against(ours, theirs), detail
    )


def requests(bench):
    needs = ("None", "None", "None", "Phase 1, Phase 2", "Phase 3", "Phase 4, Phase 5")
    phases = [
        phase(n, f"Add {n}.txt", f"grep -q good {n}.txt", needs=on) for n, on in enumerate(needs, 1)
    ]

    def interactive(box, claude):
        terminal = claude.terminal(box.root)
        terminal.type("/execute-plan")
        terminal.wait_for("Not now")
        terminal.press("Enter")
        terminal.wait_until(lambda: "Over" in terminal.screen().partition("demo: delivered")[2])

    def count(drive):
        (box := bench.installed()).plan(*phases)
        with hooks.claude_code(box) as claude:
            drive(box, claude)
        assert set(box.statuses().values()) == {"done"}
        return sum(not re.search(r"^# Phase \d+:", one.text, re.M) for one in claude.model.requests)

    counts = {
        "terminal": count(lambda box, _: box.run("execute-plan", "--yes")),
        "`claude -p`": count(lambda box, claude: claude.run(box.root, "/execute-plan --yes")),
        "interactive": count(interactive),
    }
    met = counts["terminal"] == 0 and max(counts.values()) <= 6 + 3 + 3
    measure = "Coordinator's model requests, 6 phases in 3 waves"
    detail = "Requests with no phase's brief. The peers coordinate by prompt, which needs a model."
    return Row(measure, listed(counts), "terminal 0; Claude Code 12", met, detail=detail)


def _pythons(box, invocations):
    """How many of the hooks start Python, which with this variable says so as it imports."""
    told = {"PYTHONPROFILEIMPORTTIME": "1"}
    return sum(
        "import time:" in timing.run(box, command, options["env"] | told, options["input"]).stderr
        for command, options in invocations
    )


def idle_hooks(bench):
    box, gsd = bench.installed(), bench.peers["GSD"]
    tools = hooks.tool_calls(box.root)
    assert _pythons(box, hooks.invocations(box, "SessionStart")), "The probe sees no Python."
    pythons = sum(_pythons(box, hooks.on_tool(box, tool)) for tool in tools)
    ours, theirs = (
        least(RUNS, {tool: partial(hooks.seconds, one, hooks.on_tool(one, tool)) for tool in tools})
        for one in (box, gsd)
    )
    none = [name for name, one in bench.peers.items() if not hooks.installed(one)]

    def span(times):
        return f"{min(times.values()) * 1000:.1f} to {max(times.values()) * 1000:.1f} ms"

    return Row(
        "Hooks on a tool call outside a run",
        f"{pythons} Python starts, {span(ours)}",
        "no Python started",
        pythons == 0,
        f"GSD {span(theirs)}; {' and '.join(none)} have no hooks",
        f"{sum(theirs.values()) / sum(ours.values()):.1f}",
        f"All the hooks before and after one call of {', '.join(tools)}.",
    )


def _in_starts(box, timers):
    times = least(RUNS, {"empty": partial(cpu_seconds, box, EMPTY_PYTHON)} | timers)
    empty = times.pop("empty")
    starts = {label: seconds / empty for label, seconds in times.items()}
    return starts, f"{listed(starts, '{:.1f}')}. An empty Python starts in {empty * 1000:.1f} ms."


def guard(bench):
    box, gsd, timers = bench.installed(), bench.peers["GSD"], {}
    with hooks.phase_agent(box) as agent:
        for tool in ("Bash", "Edit"):
            ours = hooks.on_tool(box, tool, ["PreToolUse"], **agent)
            assert _pythons(box, ours), "The guard did not run."
            said = timing.run(box, ours[0][0], **ours[0][1]).stdout
            assert '"deny"' not in said, said
            theirs = hooks.on_tool(gsd, tool, ["PreToolUse"])
            timers[tool] = partial(hooks.seconds, box, ours)
            timers[f"GSD's {tool}"] = partial(hooks.seconds, gsd, theirs)
        starts, detail = _in_starts(box, timers)
    ours = max(starts["Bash"], starts["Edit"])
    theirs = {"GSD": max(starts["GSD's Bash"], starts["GSD's Edit"])}
    measure = "The guard hook on one tool call, in empty Python starts"
    detail = f"The PreToolUse hooks of an agent in a real run, on the dearer call: {detail}"
    return Row(measure, f"{ours:.1f}", "4", ours <= 4, *against(ours, theirs, "{:.1f}"), detail)


def status_(bench):
    timers = status.timers(bench.folder)
    asked = {
        name: partial(cpu_seconds, box, peers.STATUS[name].split())
        for name, box in bench.peers.items()
    }
    starts, detail = _in_starts(bench.box(), timers | asked)
    small, *large = (starts[label] for label in timers)
    return Row(
        "`status --json`, in empty Python starts",
        f"{small:.1f}; large projects {min(large):.1f} to {max(large):.1f}",
        str(status.TARGET),
        max(small, *large) <= status.TARGET,
        *against(small, {name: starts[name] for name in asked}, "{:.1f}"),
        f"{detail} The peers' projects are small, and the ratio is to flowplan's small one. "
        "A finished journal is folded once, by the first call, which is not counted.",
    )


def _over(box, phases):
    """Seconds over the critical path, and the number of phases on it."""
    seconds, count = overhead.critical_path(phases)
    return overhead.run_graph(box, phases, len(phases))[0] - seconds, count


def overhead_(bench):
    graphs = bench.graphs(GRAPHS)
    runs = [_over(bench.box(), phases) for phases in graphs]
    pairs = [(over, overhead.FIXED + overhead.PER_PHASE * count) for over, count in runs]
    within, overs = sum(over <= target for over, target in pairs), [over for over, _ in runs]
    waves = [overhead.barrier_waves(one) - overhead.critical_path(one)[0] for one in graphs]
    return Row(
        "Wall time over the critical path",
        f"{min(overs):.2f} to {max(overs):.2f} s; {within} of {GRAPHS} graphs within target",
        "0.5 s, plus 0.2 s a phase on the path",
        within == GRAPHS,
        f"barrier waves with no other cost, computed: mean {statistics.mean(waves):.2f} s",
        f"{sum(waves) / sum(overs):.1f}",
        f"{'Real' if bench.shapes else 'Generated'} graphs with a path of at most {LONGEST} s. "
        f"Seconds, and the target: {', '.join(f'{a:.2f} ({b:.1f})' for a, b in pairs)}.",
    )


def _worktree_add(box):
    started = time.monotonic()
    box.git("worktree", "add", "--detach", box.outside / "bare")
    took = time.monotonic() - started
    box.git("worktree", "remove", box.outside / "bare")
    return took


def large(bench):
    origin, shares, told = bench.box(), [], []
    for n in range(FILES):
        origin.write(f"src/{n // 1000}/{n // 50}/part_{n}.py", f"VALUE = {n}\n" * 40)
    origin.commit()
    for phases in bench.graphs(LARGE_GRAPHS):
        box = bench.box(clone_of=origin.root)
        add = statistics.median(_worktree_add(box) for _ in range(3))
        box.git("config", "--global", "trace2.normalTarget", log := box.outside / "git.log")
        over, count = _over(box, phases)
        adds = len(re.findall(r" start .* worktree add ", log.read_text()))
        shares.append(over / add / count)
        told.append(
            f"{over:.1f} s over with {count} of {len(phases)} phases on the path, "
            f"{adds} worktrees added, {add:.2f} s for a bare add"
        )
    return Row(
        f"The same with {FILES:,} files, in times of `git worktree add` a phase on the path",
        f"{min(shares):.2f} to {max(shares):.2f}",
        "1",
        max(shares) <= 1,
        detail=f"{'; '.join(told)}.",
    )


def memory(bench):
    wall, _, peak = overhead.run_graph(bench.box(), overhead.chains(100), 4)
    detail = f"The peak resident size. The run took {wall:.1f} s with agents that take no time."
    return Row(
        "Coordinator memory, 100 phases", f"{peak:.0f} MB", "200 MB", peak < 200, detail=detail
    )


ROWS = {
    "instructions": instructions,
    "loaded": loaded,
    "requests": requests,
    "hooks": idle_hooks,
    "guard": guard,
    "status": status_,
    "overhead": overhead_,
    "large": large,
    "memory": memory,
}


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    git = subprocess.check_output(["git", "--version"], text=True).split()[2]
    return (
        f"{os.cpu_count()} cores ({model[1] if model else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, git {git}, "
        f"load {os.getloadavg()[0]:.1f} at the start. "
        f"Peers: {', '.join([*peers.NPM, peers.SPEC_KIT])}."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; by default all")
    parser.add_argument("--shapes", type=Path)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}; choose from {', '.join(ROWS)}")
    if options.shapes and not options.shapes.is_file():
        parser.error(f"{options.shapes} is not a file")
    hardware, rows = machine(), {}
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        bench = Bench(Path(folder).resolve(), options.shapes)
        for name in options.rows or ROWS:
            started, rows[name] = time.monotonic(), ROWS[name](bench)
            took = time.monotonic() - started
            print(f"{name}: {rows[name].measured} (took {took:.0f} s)", file=sys.stderr)
    print("| Measure | flowplan | Target, at most | Result | Peers | Best peer ÷ flowplan |")
    print("|---|---|---|---|---|--:|")
    for row in rows.values():
        result = "met" if row.met else "MISSED"
        print("|", " | ".join([*row[:3], result, row.peers, row.ratio]), "|")
    print(f"\n{hardware}\n")
    for name, row in rows.items():
        print(f"- `{name}`: {row.detail}")


if __name__ == "__main__":
    main()
