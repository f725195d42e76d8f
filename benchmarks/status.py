"""How long `flowplan status --json` takes, in starts of an empty Python.

    python -m benchmarks.status [--runs 15]

Each figure is the least CPU time of its runs, which other work on the machine disturbs least.
"""

import argparse
import json
import resource
import sys
import tempfile
from pathlib import Path

from tests.support.sandbox import FLOWPLAN, Sandbox, phase, plan_text

TARGET = 18
PHASES = [phase(number, f"Add part {number}", f"test -f {number}.txt") for number in range(1, 6)]


def add_history(box, features, lines):
    """Features that were delivered and reviewed, with this many lines of the record in all."""
    entries = []
    for name in (f"old_{number}" for number in range(features)):
        box.write(f"flow/archive/discovery_{name}_v1.md", "# Discovery\n")
        box.write(f"flow/archive/plan_{name}_v1.md", plan_text(*PHASES))
        box.write(f"flow/reviewed-code/review_{name}.md", "# Review\n")
        results = [
            ("phase", {"phase": str(number), "status": "done", "checked": True})
            for number in range(lines // features - 2)
        ]
        for at, (kind, facts) in enumerate(
            [*results, ("delivered", {"plan": 1}), ("reviewed", {})]
        ):
            entry = {"v": 1, "feature": name, "type": kind, "id": f"{kind}/{name}/{at}", "at": at}
            entries.append(json.dumps(entry | {"run": f"{name}-1"} | facts) + "\n")
    box.write("flow/.rounds.jsonl", "".join(entries))


def cpu_seconds(box, command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = box.shell(command)
    assert done.returncode == 0, done.stdout + done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(box, label, runs, *words):
    commands = [sys.executable, "-c", "pass"], [FLOWPLAN, "status", *words, "--json"]
    rounds = [[cpu_seconds(box, command) for command in commands] for _ in range(runs)]
    empty, status = map(min, zip(*rounds, strict=True))
    print(f"{label:48} {status * 1000:4.0f} ms = {status / empty:4.1f} x {empty * 1000:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    print(f"The target is {TARGET} empty starts.")
    with tempfile.TemporaryDirectory(prefix="status-") as folder:
        box = Sandbox(Path(folder).resolve())
        box.plan(*PHASES)
        report(box, "One feature", runs)
        add_history(box, 500, 100_000)
        report(box, "500 features, 100,000 record lines", runs)
        report(box, "The same, with the feature named", runs, "demo")


if __name__ == "__main__":
    main()
