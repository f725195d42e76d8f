import psutil

from flowplan.executor.run import Run
from flowplan.project import journal
from flowplan.project.layout import find_project
from tests.support.sandbox import PATIENCE, wait_until

# For agents: `hold NAME` says who is there, and waits until the test opens that gate.
HOLD = """
hold() {
  echo "$WORKER $$" > "$OUTSIDE/at-$1.new"; mv "$OUTSIDE/at-$1.new" "$OUTSIDE/at-$1"
  until [ -e "$OUTSIDE/go-$1" ]; do sleep 0.1; done
}
"""


def held(box, gate):
    """The worker whose agent has come to the gate, and that agent."""
    wait_until((note := box.outside / f"at-{gate}").exists)
    worker, _, pid = note.read_text().partition(" ")
    note.unlink()
    return worker, psutil.Process(int(pid))


def let_go(box, gate):
    (box.outside / f"go-{gate}").touch()


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def run_of(box):
    return Run(find_project(box.root), "demo")


def jobs_sent(box):
    entries, _ = journal.read_from(run_of(box).folder / "journal.jsonl")
    return [entry["job"] for entry in entries if entry["type"] == "sent"]


def ends_with(process, code):
    said, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == code, said
    return said


def tree(box):
    """Of the user's files, without flow/, whose record names the run."""
    box.git("add", "--all", "--", ".", ":!flow")
    return box.git("write-tree")
