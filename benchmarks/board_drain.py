"""Clones with one git identity drain a shared board, through the real CLI.

    python -m benchmarks.board_drain [--clones 8] [--cards 200] [--kills 0.1] [--away 15]

Each clone claims, comments and closes until every card is done. Some commands are killed as they
reach a step of their write, and half way through the remote goes away. What each command
acknowledged is then held against the remote's own history, which is read without flowplan.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flowplan.project.errors import Exit
from tests.support.sandbox import FLOWPLAN, Sandbox, wait_until

STEPS = ("git fetch", "git fast-import", "git push", "git receive-pack", "git update-ref")
FILL = """
import sys
from flowplan.board import editing, store
from flowplan.project.layout import find_project
cards = [{"key": f"card-{n}", "title": f"Card {n}"} for n in range(int(sys.argv[1]))]
store.Store(find_project()).write(editing.create_all, cards)
"""


class Worker:
    def __init__(self, box, kills, seed):
        self.box, self.kills, self.random = box, kills, random.Random(seed)
        self.name = box.root.name
        self.acknowledged = []  # (kind, card, the claim's op or the text)
        self.claim_seconds = []
        self.counts = Counter()

    def run(self, *words, doomed=False):
        """The exit code and the answer. The code is negative after a kill."""
        trace = self.box.outside / f"trace-{self.counts['commands']}"
        self.counts["commands"] += 1
        process = subprocess.Popen(
            [FLOWPLAN, "board", *words, "--json"],
            cwd=self.box.root,
            env=self.box.env | {"GIT_TRACE": str(trace) if doomed else "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        step = self.random.choice(STEPS)
        while doomed and process.poll() is None:
            if trace.exists() and step in trace.read_text():
                process.kill()
            time.sleep(0.003)
        printed, code = process.communicate()[0], process.returncode
        self.counts["killed"] += code < 0
        self.counts["offline"] += code == Exit.SERVICE_DOWN
        return code, json.loads(printed) if code >= 0 else {}

    def write(self, *words, allowed=()):
        """The card, if the write was acknowledged."""
        code, answer = self.run(*words, doomed=self.random.random() < self.kills)
        assert code <= 0 or code in (Exit.SERVICE_DOWN, *allowed), (self.name, words, answer)
        self.counts["queued"] += bool(answer.get("queued"))
        return None if code else answer

    def drain(self):
        while True:
            began = time.monotonic()
            if card := self.write("next", allowed=[Exit.NOT_FOUND]):
                self.claim_seconds.append(time.monotonic() - began)
                self.acknowledged.append(("claimed", card["id"], card["claim"]["op"]))
                self.finish(card["id"])
                continue
            # A killed `next` may have claimed one. All clones go by one name, so ask for the seat.
            _, board = self.run("list", "--status", "todo,doing")
            if not (board["cards"] or board["offline"] or board["queued"]):
                return
            doing = [card["id"] for card in board["cards"] if card["status"] == "doing"]
            for card in self.held() if doing and not board["offline"] else ():
                self.finish(card)

    def held(self):
        return [card["id"] for card in self.run("heartbeat")[1].get("cards", ())]

    def finish(self, card):
        text = f"{self.name} on {card}, command {self.counts['commands']}"
        if self.write("comment", card, text):
            self.acknowledged.append(("commented", card, text))
        while not self.write("close", card, self.name, allowed=[Exit.CONFLICT]):
            if self.run("show", card)[1]["status"] == "done":
                return
        self.acknowledged.append(("closed", card, self.name))


def history(box, remote):
    """Every timeline line that a commit added, and every seat that a card's file has named."""
    log = box.git("log", "--reverse", "-p", "--format=", "flowplan/board", cwd=remote)
    events, seats = [], defaultdict(set)
    for line in log.splitlines():
        assert not line.startswith('-{"op"'), f"A commit took away {line}"
        if line.startswith("+++ "):
            card = Path(line).stem
        elif line.startswith('+{"op"'):
            events.append(json.loads(line[1:]))
        elif line.startswith("+claim: "):
            seats[card].add(json.loads(line.partition(" ")[2])["seat"])
    return events, seats


def faults(workers, events, seats, cards):
    times = Counter((event["kind"], event["card"]) for event in events)
    said = Counter(
        (event["kind"], event["card"], event["op" if event["kind"] == "claimed" else "text"])
        for event in events
    )
    acknowledged = [write for worker in workers for write in worker.acknowledged]
    told = Counter(card for kind, card, _ in acknowledged if kind == "claimed")
    ids = [f"card-{number}" for number in range(cards)]
    return {
        "double claims": [
            card for card in ids if max(times["claimed", card], told[card], len(seats[card])) > 1
        ],
        "lost writes": [write for write in acknowledged if not said[write]],
        "repeated writes": [write for write, count in said.items() if count > 1],
        "cards not closed": [card for card in ids if times["closed", card] != 1],
    }


def drain(folder, clones, cards, kills, away, seed):
    """The workers, the remote's events, and the faults by kind."""
    first, remote = Sandbox(folder, "first"), folder / "remote.git"
    first.git("clone", "-q", "--bare", ".", remote)
    first.git("remote", "add", "origin", remote)
    first.shell(["python", "-c", FILL, str(cards)], check=True)
    first.json("board", "share", "--yes")
    boxes = (Sandbox(folder, f"clone-{n}", clone_of=remote) for n in range(clones))
    workers = [Worker(box, kills, f"{seed} {box.root.name}") for box in boxes]
    with ThreadPoolExecutor(clones) as pool:
        running = [pool.submit(worker.drain) for worker in workers]
        while sum(len(worker.acknowledged) for worker in workers) < 1.5 * cards:
            if any(one.done() for one in running):
                break
            time.sleep(0.05)
        if away:
            hidden = remote.rename(folder / "away.git")
            time.sleep(away)
            wait_until(lambda: any(w.counts["offline"] for w in workers) or running[0].done())
            hidden.rename(remote)
        for one in running:
            one.result()
    events, seats = history(first, remote)
    return workers, events, faults(workers, events, seats, cards)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clones", type=int, default=8)
    parser.add_argument("--cards", type=int, default=200)
    parser.add_argument("--kills", type=float, default=0.1, help="The share of writes to kill.")
    parser.add_argument("--away", type=float, default=15, help="Seconds without the remote.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="drain-") as folder:
        workers, events, found = drain(Path(folder).resolve(), **vars(options))
    claims = [event["at"] for event in events if event["kind"] == "claimed"]
    seconds = max(claims) - min(claims)
    closed = Counter(event["text"] for event in events if event["kind"] == "closed")
    shares = [closed[worker.name] for worker in workers]
    waits = [wait for worker in workers for wait in worker.claim_seconds]
    found["starved clones"] = [n for n in shares if n < options.cards / options.clones / 3]
    print(f"{len(claims)} claims in {seconds:.0f} s: {len(claims) / seconds:.2f} a second")
    print(f"One `next`: median {statistics.median(waits):.1f} s, longest {max(waits):.1f} s")
    print(f"Cards by clone: {shares}")
    print(f"{sum(len(worker.acknowledged) for worker in workers)} writes acknowledged")
    print(dict(sum((worker.counts for worker in workers), Counter())))
    for kind, cases in found.items():
        print(f"{kind}: {len(cases)}", *cases[:5])
    raise SystemExit(any(found.values()))


if __name__ == "__main__":
    main()
