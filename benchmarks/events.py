"""How soon /api/events tells of a change, and what an idle server costs, on a large project.

    python -m benchmarks.events [--features 500] [--cards 5000] [--runs 10]

The cards are TODO.md files, which is the dearest kind to watch.
"""

import argparse
import queue
import random
import statistics
import tempfile
import threading
import time
from pathlib import Path

import httpx2
import psutil

from benchmarks.board_size import board
from tests.support.sandbox import phase

IDLE_SECONDS = 10


def listen(client, heard):
    with client.stream("GET", "/events") as response:
        for line in response.iter_lines():
            heard.put((time.monotonic(), line))


def delay(heard, change, marks):
    """Seconds from the change to a line with each of the marks."""
    time.sleep(random.uniform(0, 0.5))
    while not heard.empty():
        heard.get()
    change()
    began, found = time.monotonic(), {}
    while len(found) < len(marks):
        at, line = heard.get(timeout=30)
        found = {mark: max(0, at - began) for mark in marks if mark in line} | found
    return found


def measure(box, client, server, runs):
    heard = queue.Queue()
    threading.Thread(target=listen, args=(client, heard), daemon=True).start()
    heard.get()
    changes = {
        "a TODO.md": (lambda n: box.write(f".flowdeck/new-{n}/TODO.md", "# New\n"), '"board"'),
        "a plan": (lambda n: box.plan(phase(1, "A"), feature=f"new_{n}"), '"features"'),
    }
    for name, (change, topic) in changes.items():
        marks = {topic: "change", '"from"': "state:change"}
        found = [delay(heard, lambda: change(n), marks) for n in range(runs)]  # noqa: B023
        for mark, event in marks.items():
            times = [one[mark] for one in found]
            print(f"{name}, {event}: median {statistics.median(times):.2f} s, {max(times):.2f} s")
    for path in ("status", "cards", "cards?state=idle", "cards/card-1", "deck", "features"):
        best = min(client.get(path).raise_for_status().elapsed for _ in range(3))
        print(f"GET {path}: {best.total_seconds():.3f} s")
    time.sleep(2)
    before = sum(server.cpu_times()[:4])
    time.sleep(IDLE_SECONDS)
    print(f"Idle: {(sum(server.cpu_times()[:4]) - before) / IDLE_SECONDS:.1%} of a core")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("features", 500), ("cards", 5000), ("runs", 10)):
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        box = board(Path(folder), "files", given.cards)
        for number in range(given.features):
            box.plan(phase(1, "Add a", "true"), feature=f"feature_{number}")
        with box.start("serve", "--port", "0") as server:
            try:
                address, token = server.stdout.readline().split()[-1].split("/?token=")
                headers = {"Authorization": f"Bearer {token}"}
                client = httpx2.Client(base_url=f"{address}/api", headers=headers, timeout=60)
                measure(box, client, psutil.Process(server.pid), given.runs)
            finally:
                began = time.monotonic()
                server.terminate()
        print(f"Shutdown with a stream open: {time.monotonic() - began:.2f} s")


if __name__ == "__main__":
    main()
