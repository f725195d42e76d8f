"""Kills a run at each of its durable writes, runs the same command again, and compares the result.

    python -m benchmarks.kill_sweep                        # every write, and 200 random moments
    python -m benchmarks.kill_sweep --writes 5 --moments 2 --full-disk 2

A trial is a fork of this process in a copy of one prepared repository. An audit hook counts its
writes, for each thread apart, so that a position names the same step however threads interleave.
"""

import argparse
import errno
import importlib
import json
import os
import pkgutil
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from flowplan.cli.main import main as flowplan
from flowplan.project import journal, templates
from tests.support.sandbox import Sandbox, phase

PLAN = (
    phase(1, "Add one", "grep -q one one.txt && touch litter", needs="None"),
    phase(2, "Add two", "grep -q two shared.txt", needs="None"),
    phase(3, "Delete `old.txt`", "test ! -e old.txt", needs="Phase 1, Phase 2"),
)
# Phase 1 needs a repair. Phase 2 waits for it to merge, and so meets a conflict.
AGENT = """
echo "$FLOWPLAN_PHASE $FLOWPLAN_TURN" >> "$OUTSIDE/turns-$ATTEMPT"
case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
  1-work) echo one > shared.txt; echo wrong > one.txt;;
  1-repair) echo one > one.txt;;
  2-work)
    until grep -qF '[x]' "$CHECKOUT/flow/plans/plan_demo_v1.md"; do sleep 0.1; done
    if [ -e one.txt ]; then echo one two; else echo two; fi > shared.txt;;
  2-conflict) echo one two > shared.txt;;
  3-work) rm -f old.txt; mkdir -p new; echo three > new/three.txt; echo More. > README.md;;
esac
"""
PATIENCE = 600
READING_GIT = {
    *("--version", "cat-file", "config", "diff", "diff-tree", "for-each-ref", "log", "ls-files"),
    *("ls-tree", "merge-base", "rev-list", "rev-parse", "status", "symbolic-ref", "var"),
    *("check-ignore", "check-attr"),
}


class Write(NamedTuple):
    thread: str
    number: int
    what: str


class Trial(NamedTuple):
    commit: bool
    fault: str  # "write": a kill just before it; "moment": `delay` seconds on; or "full-disk".
    at: Write
    delay: float = 0


def durable_write(event, args):
    """What an audit event writes, if it does."""
    if event == "subprocess.Popen" and os.path.basename(args[1][0]) == "git":
        words = [word for word in args[1][1:] if word != "-c" and "=" not in word]
        reads = words[0] in READING_GIT or words[:2] == ["worktree", "list"]
        return None if reads else f"git {words[0]}"
    if event == "open" and isinstance(args[0], str | Path) and args[2] & (os.O_WRONLY | os.O_RDWR):
        name = os.path.basename(args[0])
        passing = name.endswith(".lock") or name == "null" or os.path.isdir(args[0])
        return None if passing or "__pycache__" in str(args[0]) else f"write {name}"
    if event == "os.rename":
        return f"rename to {os.path.basename(args[1])}"
    # The files inside a folder that is being removed are named relative to it.
    if event in ("os.remove", "shutil.rmtree") and os.path.isabs(args[0]):
        return f"remove {os.path.basename(args[0])}" if os.path.lexists(args[0]) else None
    return None


def watch_writes(on_write):
    counts = Counter()

    def hook(event, args):
        if what := durable_write(event, args):
            thread = threading.current_thread().name
            counts[thread] += 1
            on_write(Write(thread, counts[thread], what))

    sys.addaudithook(hook)


def saboteur(trial):
    full = False

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def on_write(write):
        nonlocal full
        if write[:2] == trial.at[:2]:
            if trial.fault == "write":
                die()
            if trial.fault == "moment":
                threading.Timer(trial.delay, die).start()
            full = trial.fault == "full-disk"
        if full and not write.what.startswith("remove"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return on_write


def execute(box, attempt, on_write=None):
    """`flowplan execute-plan demo --yes` in a fork. Returns its exit code, or minus a signal."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        signal.alarm(PATIENCE)
        os.chdir(box.root)
        os.environ.clear()
        os.environ.update(box.env, ATTEMPT=attempt, TMPDIR=str(box.outside / "tmp"))
        tempfile.tempdir = os.environ["TMPDIR"]
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        log = os.open(box.outside / f"said-{attempt}", os.O_WRONLY | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)
        sys.argv = ["flowplan", "execute-plan", "demo", "--yes"]
        if on_write:
            watch_writes(on_write)
        flowplan()
    except SystemExit as end:
        sys.stdout.flush()
        os._exit(end.code)
    finally:
        traceback.print_exc()
        os._exit(99)


def prepare(folder, commit):
    box = Sandbox(folder)
    box.env["PATH"] = os.pathsep.join([os.path.dirname(shutil.which("git")), os.defpath])
    for name in ("shared.txt", "old.txt", "mine.txt"):
        box.write(name, "old\n")
    box.settings(provider="command", commands_agent='sh "$OUTSIDE/agent.sh"', commit=commit)
    box.settings(commands_test="test -e one.txt")
    box.commit()
    box.plan(*PLAN)
    box.write("mine.txt", "The user's uncommitted edit.\n")
    (box.outside / "agent.sh").write_text(AGENT)
    (box.outside / "tmp").mkdir()
    shutil.rmtree(box.root / ".git" / "hooks", ignore_errors=True)
    return box


def copy_of(prepared, folder):
    shutil.copytree(prepared.root.parent, folder)
    box = object.__new__(Sandbox)
    box.root, box.outside = folder / prepared.root.name, folder / prepared.outside.name
    places = {"HOME": box.outside, "OUTSIDE": box.outside, "CHECKOUT": box.root}
    box.env = prepared.env | {name: str(path) for name, path in places.items()}
    return box


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def events(box, kind):
    found, _ = journal.read_from(box.root / ".git/flowplan/features/demo/journal.jsonl")
    return [event for event in found if event["type"] == kind]


def outcome(box):
    """All that must be the same whether or not the run was killed."""
    files = [path for path in box.root.rglob("*") if path.is_file()]
    names = {str(path.relative_to(box.root)): path for path in files}
    record = [json.loads(line) for line in lines(box.root / "flow/.rounds.jsonl")]
    return {
        "files": {
            name: path.read_text().replace(str(box.root), "")
            for name, path in names.items()
            if not name.startswith(".git/") and name != "flow/.rounds.jsonl"
        },
        "commits": box.git("log", "--format=%s", "--name-status"),
        "status": box.git("status", "--porcelain", "--branch"),
        "branches": box.git("branch", "--format=%(refname)"),
        "record": sorted((e["type"], e.get("phase", ""), e.get("status", "")) for e in record),
        "merged": sorted(event["phase"] for event in events(box, "merged")),
        "worktrees": [*box.root.glob(".git/worktrees/*"), *box.root.glob(".flowplan/*/*")],
        "temporary": [*box.outside.glob("tmp/*"), *(n for n in names if n.endswith(".tmp"))],
        # flowplan's own lock files are only names for the kernel's locks, which die with it.
        "locks": [
            name
            for name in names
            if name.endswith("owner.json")
            or (name.endswith(".lock") and not name.startswith(".git/flowplan/"))
        ],
    }


def repeated_turns(box, checkpointed):
    """Turns of the second attempt that the first had finished, or that the plan never needs."""
    needed = {"1": ["work", "repair"], "2": ["work", "conflict"], "3": ["work"]}
    left = Counter(f"{key} {kind}" for key in needed for kind in needed[key][checkpointed[key] :])
    return list(Counter(lines(box.outside / "turns-second")) - left)


def run_trial(prepared, expected, trial):
    """None if the fault never struck; otherwise what went wrong."""
    folder = Path(tempfile.mkdtemp(dir=prepared[trial.commit].root.parent.parent)) / "copy"
    box = copy_of(prepared[trial.commit], folder)
    code = execute(box, "first", saboteur(trial))
    problems = []
    if trial.fault == "full-disk":
        if code != 1 or "Free some space" not in (box.outside / "said-first").read_text():
            problems.append(f"exit {code}: {lines(box.outside / 'said-first')[-2:]}")
    elif code not in (0, -signal.SIGKILL):
        problems.append(f"first exit {code}: {lines(box.outside / 'said-first')[-2:]}")
    checkpointed = Counter(event["phase"] for event in events(box, "turn_ended"))
    if code and (again := execute(box, "second")):
        problems.append(f"second exit {again}: {lines(box.outside / 'said-second')[-3:]}")
    if repeated := repeated_turns(box, checkpointed):
        problems.append(f"turns repeated: {repeated}")
    for name, found in outcome(box).items():
        if found != (wanted := expected[trial.commit][name]):
            if name == "files":
                found = sorted({name for name, _ in found.items() ^ wanted.items()})
            problems.append(f"{name}: {found}")
    shutil.rmtree(folder.parent, ignore_errors=True)
    return problems if code else None


def run_until_struck(prepared, expected, trial):
    """A run may end before its kill is due, or another thread may make the write."""
    for attempt in range(5):
        sooner = trial._replace(delay=trial.delay / 10**attempt)
        if (problems := run_trial(prepared, expected, sooner)) is not None:
            break
    return problems


def reference(prepared, folder):
    """An undisturbed run: its outcome, and its writes."""
    box = copy_of(prepared, folder)
    log = os.open(box.outside / "writes", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    code = execute(box, "second", lambda write: os.write(log, json.dumps(write).encode() + b"\n"))
    os.close(log)
    assert code == 0, (box.outside / "said-second").read_text()
    found = outcome(box)
    assert found["files"]["shared.txt"] == "one two\n" and "old.txt" not in found["files"]
    assert found["files"]["mine.txt"] == prepared.read("mine.txt")
    assert not (found["worktrees"] or found["temporary"] or found["locks"]), found
    assert {"1 repair", "2 conflict"} < set(lines(box.outside / "turns-second"))
    return found, sorted(Write(*json.loads(line)) for line in lines(box.outside / "writes"))


def warm_up():
    """Load once what every trial would otherwise load for itself."""
    import flowplan

    for package in ("cli", "executor", "ladder", "shell"):
        folder = os.path.join(flowplan.__path__[0], package)
        for module in pkgutil.walk_packages([folder], f"flowplan.{package}."):
            importlib.import_module(module.name)
    for name in ("git", "networkx", "psutil", "markdown_it", "ruamel.yaml", "tree_sitter_bash"):
        importlib.import_module(name)
    environment = templates._environment()
    for name in environment.list_templates(["j2"]):
        environment.get_template(name)


def sweep(options, folder):
    chance = random.Random(options.seed)
    prepared, expected, places = {}, {}, []
    for commit in (False, True):
        prepared[commit] = prepare(folder / f"prepared-{commit}", commit)
        expected[commit], writes = reference(prepared[commit], folder / f"reference-{commit}")
        places += [(commit, write) for write in writes]
        print(f"commit={commit}: {len(writes)} durable writes", flush=True)

    def some(fault, among, count):
        chosen = chance.sample(among, min(count, len(among)))
        return [Trial(commit, fault, at, chance.uniform(0, 0.05)) for commit, at in chosen]

    growing = [place for place in places if not place[1].what.startswith("remove")]
    trials = some("write", places, options.writes) + some("moment", places, options.moments)
    trials += some("full-disk", growing, options.full_disk)
    counts = Counter()
    with ProcessPoolExecutor(options.jobs, get_context("fork")) as pool:
        results = pool.map(partial(run_until_struck, prepared, expected), trials)
        for number, (trial, problems) in enumerate(zip(trials, results, strict=True), 1):
            verdict = "missed" if problems is None else "FAILED" if problems else "resumed"
            counts[trial.fault, trial.commit, verdict] += 1
            if verdict != "resumed" or number % 50 == 0:
                print(f"{number}/{len(trials)} {verdict} {trial} {problems or ''}", flush=True)
    for (fault, commit, verdict), count in sorted(counts.items()):
        print(f"{fault:10} commit={commit!s:6} {verdict:8} {count}")
    return any(verdict == "FAILED" for _, _, verdict in counts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--writes", type=int, default=sys.maxsize, help="default: all")
    parser.add_argument("--moments", type=int, default=200)
    parser.add_argument("--full-disk", type=int, default=0, help="ENOSPC from a write onwards")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    warm_up()
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="kill-sweep-", ignore_cleanup_errors=True) as folder:
        failed = sweep(options, Path(folder).resolve())
    print(f"{time.monotonic() - started:.0f} s")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
