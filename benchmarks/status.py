"""How long `flowplan status --json` takes, in starts of an empty Python.

    python -m benchmarks.status [--runs 15]

Each figure is the least CPU time of its runs, which other work on the machine disturbs least.
"""

import argparse
import json
import tempfile
from functools import partial
from math import ceil
from pathlib import Path

from benchmarks.timing import EMPTY_PYTHON, cpu_seconds, least
from tests.support.sandbox import FLOWPLAN, Sandbox, phase, plan_text

TARGET, LINES = 18, 100_000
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


def add_journals(box, features, total):
    """Deliver a feature here for real, and copy it, repeating its run to `total` lines in all."""
    box.plan(*PHASES, feature="model_x")
    box.agent("touch $FLOWPLAN_PHASE.txt")
    box.run("execute-plan", "model_x", "--yes")
    box.write("flow/reviewed-code/review_model_x.md", "# Review\n")
    papers = {str(path): path.read_text() for path in box.root.glob("flow/*/*model_x*")}
    journal = ".git/flowplan/features/model_x/journal.jsonl"
    lines, record = box.read(journal), box.read("flow/.rounds.jsonl")
    run = json.loads(lines.partition("\n")[0])["begins"]["id"]
    copies, runs = [record], ceil(total / features / lines.count("\n"))
    for name in (f"done_{number}" for number in range(features)):
        earlier = (lines.replace(run, f"{run}{number}") for number in range(runs - 1))
        for path, text in (papers | {journal: "".join([*earlier, lines])}).items():
            box.write(path.replace("model_x", name), text.replace("model_x", name))
        copies.append(record.replace("model_x", name))
    box.write("flow/.rounds.jsonl", "".join(copies))


def cases(folder):
    """By label: the project, and the words after `status`."""
    small, shared, local, long = boxes = [Sandbox(folder, f"status-{n}") for n in range(4)]
    add_history(shared, 500, LINES)
    add_journals(local, 500, LINES)
    add_journals(long, 1, LINES)
    for box in boxes:
        box.plan(*PHASES)
    return {
        "one feature": (small, []),
        "500 features and 100,000 record lines": (shared, []),
        "500 features and 100,000 journal lines": (local, []),
        "beside one feature's 100,000-line journal": (long, []),
        "that feature named": (long, ["done_0"]),
    }


def timers(folder):
    return {
        label: partial(cpu_seconds, box, [FLOWPLAN, "status", *words, "--json"])
        for label, (box, words) in cases(folder).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory(prefix="status-") as name:
        folder = Path(name).resolve()
        start = partial(cpu_seconds, Sandbox(folder), EMPTY_PYTHON)
        times = least(runs, {"empty": start} | timers(folder))
    empty = times.pop("empty")
    print(f"The target is {TARGET} empty starts, of {empty * 1000:.1f} ms.")
    for label, seconds in times.items():
        print(f"{label:48} {seconds * 1000:4.0f} ms = {seconds / empty:4.1f}")


if __name__ == "__main__":
    main()
