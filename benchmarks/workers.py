"""How a plan of independent phases speeds up with more workers.

    python -m benchmarks.workers [--phases 32] [--sleep 10] [--workers 1 2 4 8]

Each phase's agent sleeps and then writes one file. The server (`temporal` on PATH), the remote, the
coordinator and the workers all run on this machine. The clock runs from the start of `execute-plan`
to its end, with the workers already waiting.
"""

import argparse
import os
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from flowplan.executor.run import Run
from flowplan.project import journal
from flowplan.project.layout import find_project
from tests.support.sandbox import Sandbox, phase
from tests.support.temporal import Farm, Temporal, program

TARGET = 0.85


def measure(folder, server, workers, options):
    box, numbers = Sandbox(folder), range(1, options.phases + 1)
    box.plan(*(phase(n, f"Add {n}", f"test -f {n}.txt", needs="None") for n in numbers))
    box.agent(f"sleep {options.sleep}; touch $FLOWPLAN_PHASE.txt")
    box.settings(max_parallel=options.phases)
    with Farm(box, server.address) as farm:
        pushes = box.write(farm.remote / "hooks/post-receive", "#!/bin/sh\necho >> pushes\n")
        pushes.chmod(0o755)
        farm.hire(*(f"w{n}" for n in range(workers)))
        started = time.monotonic()
        said, _ = (driver := farm.start("execute-plan", "--yes")).communicate()
        wall = time.monotonic() - started
        assert driver.returncode == 0, said
        assert len(box.turns()) == options.phases
        assert not farm.refs()
    entries, _ = journal.read_from(Run(find_project(box.root), "demo").folder / "journal.jsonl")
    pushed = (farm.remote / "pushes").read_text().count("\n")
    return wall, gap(entries), merging(entries), pushed


def gap(entries):
    """The median seconds between the end of a worker's turn and the start of its next."""
    turns = {}
    for job in (entry for entry in entries if entry["type"] == "returned"):
        at = {event["type"]: event["at"] for event in job["events"]}
        turns.setdefault(job["worker"], []).append((at["turn"], at["turn_ended"]))
    gaps = [two[0] - one[1] for own in turns.values() for one, two in pairwise(sorted(own))]
    return statistics.median(gaps or [0])


def merging(entries):
    """The median seconds for which a phase has the coordinator's one worktree."""
    phase_of, ready, free, costs = {}, {}, 0, []
    for entry in entries:
        if entry["type"] == "sent":
            phase_of[entry["job"]] = entry["phase"]
        elif entry["type"] == "returned":
            ready[phase_of[entry["job"]]] = entry["at"]
        elif entry["type"] == "merged" and entry["phase"] in ready:
            costs.append(entry["at"] - max(free, ready[entry["phase"]]))
            free = entry["at"]
    return statistics.median(costs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phases", type=int, default=32)
    parser.add_argument("--sleep", type=float, default=10, help="seconds, for each phase")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4, 8])
    options = parser.parse_args()
    if not program():
        parser.error("Put Temporal's command line (`temporal`) on PATH.")
    print("workers  wall s  speed-up  of linear  of ideal  gap s  merge s  pushes  load")
    alone, worst = None, 1
    with tempfile.TemporaryDirectory(prefix="workers-") as top, Temporal(Path(top)) as server:
        for workers in sorted({1, *options.workers}):
            folder = Path(top).resolve() / f"with-{workers}"
            wall, between, merge, pushes = measure(folder, server, workers, options)
            alone = alone or wall
            linear = alone / wall / workers
            ideal = options.phases * options.sleep / workers / wall
            worst = min(worst, linear)
            print(
                f"{workers:7}  {wall:6.1f}  {alone / wall:8.2f}  {linear:9.0%}  {ideal:8.0%}  "
                f"{between:5.2f}  {merge:7.2f}  {pushes:6}  {os.getloadavg()[0]:4.1f}",
                flush=True,
            )
    print(f"The target of {TARGET:.0%} of linear is {'met' if worst >= TARGET else 'missed'}.")


if __name__ == "__main__":
    main()
