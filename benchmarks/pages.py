"""What each page and API read costs with 500 features and 5,000 cards, against 10 and 50.

    python -m benchmarks.pages [--runs 5] [--keep FOLDER] [--no-browser] [local|files|branches ...]

`local` has cards on the board, `files` has TODO.md files, and in `branches` every feature has a
kept branch. The bound is three times the small project's time, and a second for a change to show.
Each time is the least of its runs, on the clock, with the two sizes taking turns. A view after a
change is slow to set up, so it is repeated only if its ratio is above 2. A summary ends the output.
"""

import argparse
import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import httpx2

from benchmarks.board_size import BODY, FILL
from flowplan.board.deck_cache import SETTLING
from flowplan.project.layout import find_project
from flowplan.shell.history import History
from tests.support.browser import chromium
from tests.support.sandbox import Sandbox, phase

SIZES = {"small": (10, 50), "large": (500, 5000)}
BOUND = 3
TO_OPEN = 2  # Seconds between the printed link and a person's opening it.
PHASES = [phase(n, f"Add part {n}", "test -f $FLOWPLAN_FEATURE.txt || true") for n in (1, 2, 3)]
# One of each is really run, and the others are copies of it. A teammate's has no journal here.
MIX = ("theirs",) * 3 + ("shipped",) * 2 + ("unreviewed", "ajar", "botched", "planned", "mooted")
COLUMNS = ("warm", "after a change", "first")
PLAN = "flow/plans/plan_planned_8_v1.md"
FEATURE = "/features/shipped_3"
PATHS = [
    *("/", "/inbox", "/inbox/count", "/features", "/features?q=shipped", FEATURE),
    *(f"{FEATURE}/{tab}" for tab in ("documents", "changes", "findings", "cost")),
    *("/board", "/board?card=card-1", "/board?q=export", "/workspaces"),
    *("/workspaces/ajar_6?branch=flowplan/ajar_6", "/agents", "/agents?by=feature"),
    *("/runs", "/runs/1", "/debug", "/map", "/map?view=structure", "/knowledge"),
    *("/knowledge/flow/brain/note.md", "/code", "/code/src/part_1.py", "/history"),
    *("/search?q=export", "/search/palette?q=part", "/settings"),
    *(f"/api/{path}" for path in ("status", "cards?limit=50", "cards?state=idle&limit=50")),
    *(f"/api/{path}" for path in ("cards/card-1", "deck?limit=50", "features?limit=10")),
    *(f"/api{FEATURE}", "/api/runs?limit=10", "/api/runs/1"),
]
_NEITHER = ("/runs", "/api/runs", "/debug", "/settings", "/agents?")
# Addresses that read nothing in which a kind differs from `local`. They are timed only there.
AS_IN_LOCAL = {
    "local": (),
    "files": (*_NEITHER, "/agents", "/features", "/api/features", "/workspaces/"),
    "branches": (*_NEITHER, "/board?", "/api/cards", "/api/deck", "/code"),
}


def run_originals(box):
    box.agent(
        'case $FLOWPLAN_FEATURE in botched*) exit 1;; esac; date +%N >> "$FLOWPLAN_FEATURE.txt"'
    )
    for kind in ("shipped", "unreviewed", "botched", "planned", "ajar"):
        box.plan(*PHASES, feature=f"{kind}_x")
    box.write("flow/discovery/discovery_mooted_x_v1.md", "# Discovery\n")
    box.commit()
    for kind in ("shipped", "unreviewed", "botched", "ajar"):
        box.settings(worktree_start="trunk" if kind == "ajar" else "here")
        box.run("execute-plan", f"{kind}_x", "--yes", code=int(kind == "botched"))
    box.write("flow/reviewed-code/review_shipped_x.md", "# Review\n")


def add_features(box, kinds):
    run_originals(box)
    project = find_project(box.root)
    files = [*project.flow.glob("*/*_x*.md"), *project.state.glob("features/*_x/*")]
    originals = {str(path): path.read_text() for path in files if path.is_file()}
    lines, record, refs = project.record_file.read_text().splitlines(keepends=True), [], []
    tip = box.git("rev-parse", "flowplan/ajar_x")
    for number, kind in enumerate(kinds):
        old, new = f"{kind.replace('theirs', 'shipped')}_x", f"{kind}_{number}"
        for path, text in originals.items():
            if old in path and not (kind == "theirs" and path.startswith(str(project.state))):
                box.write(path.replace(old, new), text.replace(old, new))
        for entry in (json.loads(line.replace(old, new)) for line in lines if old in line):
            record.append(json.dumps(entry | {"id": f"{entry['id']}/{number}"}) + "\n")
        commit = f"$(git commit-tree -p {tip} -m {new} {tip}^{{tree}})"
        refs += [f"git update-ref refs/heads/flowplan/{new} {commit}"] * (kind == "ajar")
    box.write(project.record_file, "".join(lines + record))
    box.shell(["sh", "-e", box.write(box.outside / "refs.sh", "\n".join(refs))], check=True)
    with closing(sqlite3.connect(History(project).folder / "history.db")) as db, db:
        rows = db.execute("SELECT * FROM records").fetchall()
        for number, kind in enumerate(kinds):
            for _, *row in (row for row in rows if f"{kind}_x" in row):
                row = [f"{kind}_{number}" if cell == f"{kind}_x" else cell for cell in row]
                db.execute(f"INSERT INTO records VALUES (NULL{', ?' * len(row)})", row)


def build(folder, kind, size):
    features, cards = SIZES[size]
    box = Sandbox(folder, f"{kind}-{size}")
    for n in range(20):
        box.write(f"src/part_{n}.py", f"from src import part_{n // 2}\n\ndef export_{n}(): ...\n")
    box.write("flow/brain/note.md", "# A note\n\nOn [[note]].\n")
    kinds = [MIX[n % len(MIX)] for n in range(features)]
    if kind == "branches":
        kinds[len(MIX) :] = ["ajar"] * (features - len(MIX))
    add_features(box, kinds)
    if kind == "files":
        for n in range(cards):
            box.write(f".flowdeck/card-{n}/TODO.md", f"# Export {n}\n\n{BODY}")
    else:
        box.shell([sys.executable, "-c", FILL, str(cards), BODY], check=True)
    box.commit()
    for path in find_project(box.root).state.glob("features/*/*"):  # They ran on earlier days.
        os.utime(path, (time.time() - 86_400,) * 2)
    time.sleep(SETTLING)
    return box


def kept(folder, kind, size):
    """Building takes a while, so a project that an earlier run left in the folder is used."""
    name = f"{kind}-{size}"
    if not (folder / name).exists():
        return build(folder, kind, size)
    box = Sandbox(Path(tempfile.mkdtemp(dir=folder)))
    box.root = folder / name
    return box


@contextmanager
def serving(box):
    with box.start("serve", "--port", "0") as server:
        try:
            address, token = server.stdout.readline().split()[-1].split("/?token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=address, headers=headers, timeout=120) as client:
                client.link = f"{address}/runs?token={token}"
                yield client
        finally:
            server.terminate()


def took(client, path):
    began = time.perf_counter()
    response = client.get(path, follow_redirects=True)
    assert response.status_code == 200, (path, response.status_code, response.text[-500:])
    return time.perf_counter() - began


def after_start(box, paths):
    """The first view of each page in a new server, in their order."""
    with serving(box) as client:
        time.sleep(TO_OPEN)
        return {path: took(client, path) for path in paths}


def after_change(pairs, path):
    """Once each server has told of a changed card and plan, which is when an open page asks."""
    with ExitStack() as stack:
        streams = []
        for box, client in pairs:
            response = stack.enter_context(client.stream("GET", "/api/events?only=change"))
            streams.append(response.iter_lines())
            next(streams[-1])
            box.run("board", "append", "card-1", f"w{time.time_ns()}")
            box.write(PLAN, box.read(PLAN))
        for lines in streams:
            next(line for line in lines if '"features"' in line)
    return [took(client, path) for _, client in pairs]


def until_shown(box, page, runs):
    """The worst time from the end of a command to its showing in an open page."""
    found = {}

    def watch(name, path, act):
        page.goto(path)
        for _ in range(runs):
            time.sleep(0.5)
            act(word := f"w{time.time_ns()}")
            began = time.perf_counter()
            page.wait_for_function("w => document.body.textContent.includes(w)", arg=word)
            found[name] = max(found.get(name, 0), time.perf_counter() - began)

    watch("card", "/board?card=card-1", lambda word: box.run("board", "append", "card-1", word))
    plan = box.root / PLAN
    watch("feature", "/features?q=w1", lambda w: box.run("import", plan, "--feature", w))
    watch("run", "/runs", lambda word: box.run("run", "--", "echo", word))
    # A command goes on for a while after its write. An editor's save has no such head start.
    watch("save", "/board?q=w1", lambda w: box.write(f".flowdeck/{w}/TODO.md", f"# {w}\n"))
    return found


def cell(small, large):
    mark = "!" if large > BOUND * small else " "
    return f"{small * 1000:5.0f} {large * 1000:5.0f} {large / small:4.1f}{mark}"


def measure(boxes, paths, runs, browser):
    """Prints a table, and returns each column's ratios by address."""
    ratios, slow_runs = {column: {} for column in COLUMNS}, range(max(1, runs // 2))
    for box in boxes:  # The caches on disk outlast a server.
        with serving(box) as client:
            for path in paths:
                took(client, path)
    starts = [[after_start(box, paths) for box in boxes] for _ in slow_runs]
    with ExitStack() as stack:
        pairs = [(box, stack.enter_context(serving(box))) for box in boxes]
        print(f"{'ms small, ms large, ratio':34}", *(f"{column:>16} " for column in COLUMNS))
        for path in paths:
            warm = [[took(client, path) for _, client in pairs] for _ in range(runs + 1)]
            changed = [after_change(pairs, path)]
            if changed[0][1] > (BOUND - 1) * changed[0][0]:
                changed += [after_change(pairs, path) for _ in slow_runs]
            first = [[one[path] for one in both] for both in starts]
            least = [list(map(min, zip(*r, strict=True))) for r in (warm, changed, first)]
            for column, (small, large) in zip(COLUMNS, least, strict=True):
                ratios[column][path] = large / small
            print(f"{path[:34]:34}", *(cell(*times) for times in least), flush=True)
        for size, (box, client) in zip(SIZES, pairs, strict=True) if browser else ():
            with chromium() as program:
                page = program.new_page(base_url=str(client.base_url), bypass_csp=True)
                page.goto(client.link)
                shown = until_shown(box, page, len(slow_runs))
            print(f"Shown in Chromium, {size}:", *(f"{k} {v:.2f} s " for k, v in shown.items()))
    return ratios


def summary(found):
    print(f"\n| Project | View | Median ratio | Worst ratio | Worst page | Over {BOUND}x |")
    print("|---" * 6 + "|")
    for kind, columns in found.items():
        for column, ratios in columns.items():
            worst, over = max(ratios, key=ratios.get), sum(r > BOUND for r in ratios.values())
            figures = f"{median(ratios.values()):.1f} | {ratios[worst]:.1f}"
            print(f"| {kind} | {column} | {figures} | `{worst}` | {over} of {len(ratios)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(AS_IN_LOCAL))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, help="Build the projects here, or use those here.")
    parser.add_argument("--no-browser", action="store_true")
    parser.add_argument("--only", help="Only the addresses that hold this.")
    options, found = parser.parse_args(), {}
    with tempfile.TemporaryDirectory(prefix="pages-") as scratch:
        for kind in options.kinds:
            paths = [path for path in PATHS if not path.startswith(AS_IN_LOCAL[kind])]
            if options.only is not None:
                paths = [path for path in PATHS if options.only in path]
            print(f"\n{kind}")
            boxes = [kept((options.keep or Path(scratch)).resolve(), kind, size) for size in SIZES]
            browser = kind != "branches" and not options.no_browser
            found[kind] = measure(boxes, paths, options.runs, browser)
    summary(found)


if __name__ == "__main__":
    main()
