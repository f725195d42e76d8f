"""What the board's commands cost on 50 cards and on 5,000. The target is under twice as much.

    python -m benchmarks.board_size [--runs 7] [--cards 5000] [local|shared|files ...]

Each figure is the least CPU time of its runs, git's included, with the two sizes taking turns.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import cpu_seconds
from flowplan.board.deck_cache import SETTLING
from tests.support.sandbox import FLOWPLAN, Sandbox

SMALL = 50
BODY = """\
## BOT
- [x] Find out why the export drops the last row
  > It is the loop's bound.
- [ ] Mend it, and add a test for an export of one row
- [ ] Say so in the changelog

## HUMAN
- [ ] Should old exports be made again?
"""
# Every card has two comments. One in 50 is mine, and one in 50 mentions me.
FILL = """
import sys
from flowplan.board import editing, store
from flowplan.project.layout import find_project

def fill(board):
    for n in range(int(sys.argv[1])):
        key, mine = f"card-{n}", "Tester" if n % 50 == 0 else ""
        title = f"Export {n} drops its last row"
        editing.create(board, title, key=key, body=sys.argv[2], priority=f"P{n % 4}", assignee=mine)
        editing.comment(board, key, "It happens with one row too.")
        editing.comment(board, key, f"Can you look, @to:{'sam' if n % 50 else 'tester'}?")

store.Store(find_project()).write(fill)
"""
READS = [[verb, *form] for verb in ("list", "pull") for form in ([], ["--json"])]
WRITES = [["comment", "card-1", "One more."], ["next"]]


def board(folder, kind, cards):
    box = Sandbox(folder, f"{kind}-{cards}")
    if kind == "files":
        for n in range(cards):
            depends = f"depends: card-{n - 1}\n" * (n % 10 == 9)
            front = f"---\nlifecycle: one-shot\n{depends}---\n"
            box.write(f".flowdeck/card-{n}/TODO.md", f"{front}# Export {n}\n\n{BODY}")
        box.commit()
        time.sleep(SETTLING)
    else:
        box.shell([sys.executable, "-c", FILL, str(cards), BODY], check=True)
    if kind != "local":
        box.git("init", "-q", "--bare", box.outside / "remote.git")
        box.git("remote", "add", "origin", box.outside / "remote.git")
        box.git("push", "-q", "origin", "main")
    if kind == "shared":
        box.run("board", "share", "--yes")
    return box


def report(label, small, large):
    print(f"{label:28} {small * 1000:5.0f} ms {large * 1000:5.0f} ms  x {large / small:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["local", "shared", "files"])
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--cards", type=int, default=5000)
    options = parser.parse_args()
    for kind in options.kinds:
        with tempfile.TemporaryDirectory(prefix="board-") as folder:
            boxes = [board(Path(folder).resolve(), kind, n) for n in (SMALL, options.cards)]
            for box in boxes:
                for cache in box.root.glob(".git/flowplan/board/index-*.db"):
                    cache.unlink()
            first = [cpu_seconds(box, [FLOWPLAN, "board", "list"]) for box in boxes]
            report(f"{kind}: with no cache", *first)
            for words in READS + WRITES:
                command = [FLOWPLAN, "board", *words]
                rounds = [[cpu_seconds(box, command) for box in boxes] for _ in range(options.runs)]
                label = " ".join(words if words in READS else words[:1])
                report(f"{kind}: {label}", *map(min, zip(*rounds, strict=True)))


if __name__ == "__main__":
    main()
