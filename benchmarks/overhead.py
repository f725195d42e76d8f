"""What flowplan adds to its agents' time, and how its time and memory grow with the plan.

    python -m benchmarks.overhead [SHAPES.json] [--sample 12] [--sizes 100 500]

SHAPES.json is a list of {"weight_unit", "phases": [{"id", "weight", "deps"}]}. Of the graphs
weighed in minutes, each phase's agent sleeps a second for each minute, and then writes one file.
Without the file, the graphs are generated.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import cache
from pathlib import Path

import psutil

from tests.support.sandbox import FLOWPLAN, Sandbox, phase

FIXED, PER_PHASE = 0.5, 0.2  # The target, in seconds over the critical path.
AGENT = 'read -r seconds < "$OUTSIDE/$FLOWPLAN_PHASE"; sleep $seconds; touch $FLOWPLAN_PHASE.txt'


def run_graph(box, phases, width):
    """Returns wall seconds, and the coordinator's own CPU seconds and peak MB."""
    numbers, sections = {one["id"]: number for number, one in enumerate(phases, 1)}, []
    for number, one in enumerate(phases, 1):
        needs = ", ".join(f"Phase {numbers[key]}" for key in one["deps"]) or "None"
        sections.append(phase(number, f"Add {number}", f"test -f {number}.txt", needs=needs))
        (box.outside / str(number)).write_text(f"{one['weight']}\n")
    box.plan(*sections)
    box.settings(provider="command", commands_agent=AGENT, max_parallel=width)
    command, started = [FLOWPLAN, "execute-plan", "--yes"], time.monotonic()
    with (box.outside / "said").open("w+") as said:
        options = {"stdin": subprocess.DEVNULL, "stdout": said, "stderr": said}
        process = psutil.Popen(command, cwd=box.root, env=box.env, **options)
        memory = 0
        while process.status() != psutil.STATUS_ZOMBIE:
            memory = max(memory, process.memory_info().rss)
            time.sleep(0.02)
        wall, cpu = time.monotonic() - started, sum(process.cpu_times()[:2])
    assert process.wait() == 0, (box.outside / "said").read_text()
    return wall, cpu, memory / 1e6


def measure(phases, width):
    with tempfile.TemporaryDirectory(prefix="overhead-") as folder:
        return run_graph(Sandbox(Path(folder).resolve()), phases, width)


def critical_path(phases):
    """Its seconds, and the number of phases on it."""
    by_id = {one["id"]: one for one in phases}

    @cache
    def until(key):
        seconds, count = max(map(until, by_id[key]["deps"]), default=(0, 0))
        return seconds + by_id[key]["weight"], count + 1

    return max(map(until, by_id))


def barrier_waves(phases):
    """The seconds that a free scheduler would take, if each wave waited for the whole last one."""
    by_id, slowest = {one["id"]: one for one in phases}, defaultdict(float)

    @cache
    def wave(key):
        return 1 + max(map(wave, by_id[key]["deps"]), default=0)

    for key, one in by_id.items():
        slowest[wave(key)] = max(slowest[wave(key)], one["weight"])
    return sum(slowest.values())


def graphs(shapes, longest):
    """Those whose critical path is at most `longest`: a file's, or else 100 generated ones."""
    if shapes:
        listed = json.loads(shapes.read_text())
        found = [shape["phases"] for shape in listed if shape["weight_unit"] == "minutes"]
    else:
        found = [_generated(random.Random(seed)) for seed in range(100)]
    return [phases for phases in found if critical_path(phases)[0] <= longest]


def _generated(dice):
    return [
        {"id": n, "weight": dice.randint(2, 8), "deps": dice.sample(range(n), dice.randint(0, n))}
        for n in range(dice.randint(3, 6))
    ]


def chains(size):
    """Four side by side, with agents that take no time."""
    return [{"id": n, "weight": 0, "deps": [n - 4] * (n >= 4)} for n in range(size)]


def sample_graphs(options):
    short = graphs(options.shapes, options.longest)
    print(f"{options.sample} of the {len(short)} graphs with a path of at most {options.longest} s")
    print("phases  on path  path s  over s  target s  load")
    results = []
    for phases in random.Random(options.seed).sample(short, options.sample):
        seconds, count = critical_path(phases)
        over = measure(phases, width=len(phases))[0] - seconds
        target = FIXED + PER_PHASE * count
        results.append((over, target))
        load = os.getloadavg()[0]
        print(f"{len(phases):6} {count:8} {seconds:7.1f} {over:7.2f} {target:9.2f} {load:5.1f}")
    if results:
        over, target = map(statistics.median, zip(*results, strict=True))
        met = sum(over <= target for over, target in results)
        print(f"median {over:.2f} s over, against {target:.2f} s; {met} within their target")


def growth(sizes):
    print("phases  wall s  wall ms/phase  own CPU ms/phase  peak MB  load")
    for size in sizes:
        wall, cpu, memory = measure(chains(size), width=4)
        each = f"{1000 * wall / size:14.0f} {1000 * cpu / size:17.0f}"
        print(f"{size:6} {wall:7.1f} {each} {memory:8.0f} {os.getloadavg()[0]:5.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", type=Path, nargs="?")
    parser.add_argument("--sample", type=int, default=12)
    parser.add_argument("--longest", type=int, default=20, help="leave out longer critical paths")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 500])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sample_graphs(options)
    growth(options.sizes)


if __name__ == "__main__":
    main()
