"""Kills `board play` at random moments, then has several clones' `board work` drain one board.

python -m benchmarks.board_play [KILLS] [CARDS]
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.board.table import MAKER
from tests.support.sandbox import Sandbox

CLONES = 3
CARD = ".flowdeck/pay/TODO.md"
TEXT = "# Pay\n\n## BOT\n- [ ] Make a\n- [ ] Make b\n\n## OUTCOME\nodd  \n"
TICKED = TEXT.replace("[ ] Make a\n", "[x] Make a\n  > Wrote a. (unchecked)\n").replace(
    "[ ] Make b\n", "[x] Make b\n  > Wrote b. (unchecked)\n"
)


def kill_after(box: Sandbox, seconds: float, *args: str) -> None:
    process = box.start(*args)
    time.sleep(seconds)
    process.kill()
    process.communicate()


def killed_plays(folder: Path, kills: int, chance: random.Random) -> None:
    whole = 0.0
    for number in range(kills + 1):
        box, commit = Sandbox(folder, f"play{number}"), bool(number % 2)
        box.write(CARD, TEXT)
        box.agent(MAKER)
        box.settings(commit=commit)
        box.commit()
        began = time.monotonic()
        if number:
            kill_after(box, chance.uniform(0.3, 1) * whole, "board", "play", "pay")
        card = box.json("board", "play", "pay")
        whole = whole or time.monotonic() - began
        assert (card["status"], card["claimed_by"]) == ("done", ""), card
        assert box.read(CARD) == TICKED and box.exists("a") and not box.worktrees()
        assert not (commit and box.git("status", "--porcelain"))
    print(f"{kills} killed plays ended as an unkilled one did, which took {whole:.1f} s.")


def drained(folder: Path, cards: int, chance: random.Random) -> None:
    first, remote = Sandbox(folder, "first"), folder / "remote.git"
    first.agent(MAKER)
    for number in range(cards):
        first.write(f".flowdeck/c{number}/TODO.md", "## BOT\n- [ ] Make a\n")
    first.commit()
    first.git("clone", "-q", "--bare", ".", remote)
    first.git("remote", "add", "origin", remote)
    first.run("board", "share", "--yes")
    boxes = [first, *(Sandbox(folder, f"clone{n}", clone_of=remote) for n in range(1, CLONES))]
    began = time.monotonic()
    workers = [box.start("board", "work", "--yes") for box in (*boxes[1:], boxes[-1])]
    kill_after(first, chance.uniform(4, 10), "board", "work", "--yes")
    first.run("board", "work", "--yes")
    for worker in workers:
        said = worker.communicate()[0]
        assert worker.returncode == 0, said
    listed = ("branch", "--list", "--format=%(refname:short)", "flowplan/card-*")
    branches = [box.git(*listed).split() for box in boxes]
    assert Counter(sum(branches, [])) == {f"flowplan/card-c{n}": 1 for n in range(cards)}
    assert [card["status"] for card in first.json("board", "list")["cards"]] == ["review"] * cards
    assert not any(box.git("status", "--porcelain") for box in boxes)
    shares, took = list(map(len, branches)), time.monotonic() - began
    print(f"{cards} cards, each played once, in {took:.0f} s. By clone: {shares}")


if __name__ == "__main__":
    kills, cards = (*map(int, sys.argv[1:]), 20, 20)[:2]
    with tempfile.TemporaryDirectory() as scratch:
        killed_plays(Path(scratch), kills, random.Random(1))
        drained(Path(scratch), cards, random.Random(1))
