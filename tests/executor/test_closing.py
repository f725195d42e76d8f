"""Archiving a delivered plan, abandoning a run, and taking a delivery back."""

import pytest

from tests.support.sandbox import phase

HONEST = 'echo "$FLOWPLAN_PHASE" > "$FLOWPLAN_PHASE.txt"'
TWO = (phase(1, "Add it", "test -f 1.txt"), phase(2, "Add it", "test -f 2.txt"))
PLAN = "flow/plans/plan_demo_v1.md"


def test_a_plan_spoilt_during_the_run_is_archived_as_approved_and_the_edit_masked(box):
    box.write(".gitignore", ".env\n")
    box.write(".env", "API_TOKEN=very-secret-value-123\n")
    box.plan(TWO[0])
    box.agent(rf"""printf '\xff' | cat .env - >> "$CHECKOUT/{PLAN}"; {HONEST}""")

    [edited] = box.json("execute-plan", "--yes")["edited_plan"]

    kept = (box.root / edited).read_bytes()
    assert b"API_TOKEN" in kept and b"very-secret" not in kept
    assert box.read("flow/archive/plan_demo_v1.md").count("[x]") == 1


def test_abandon_clears_the_runs_ticks_keeps_its_work_and_lets_the_next_run_start_afresh(box):
    path = box.plan(phase(0, "Add it"), *TWO)
    path.write_text(before := path.read_text().replace("[ ]", "[x]", 1))
    box.agent(f"{HONEST}; [ $FLOWPLAN_PHASE = 1 ] || exit 75")
    summary = box.json("execute-plan", "--yes", code=7)
    box.write(f"{summary['phases'][2]['worktree']}/by-hand.txt", "Mine.\n")

    refs = box.json("abandon")["refs"]

    assert box.read(PLAN) == before and box.worktrees() == [] and not box.exists("1.txt")
    kept = {name for ref in refs for name in box.git("ls-tree", "--name-only", ref).split()}
    assert kept >= {"1.txt", "2.txt", "by-hand.txt"}
    box.agent(HONEST)
    box.run("execute-plan", "demo", "--yes")
    assert box.turns(1) == ["work", "work"] and not box.exists("by-hand.txt")


@pytest.mark.parametrize("commit", [False, True])
def test_undo_takes_back_only_the_delivery_and_not_past_later_edits(box, commit):
    box.write("old.txt", "Old.\n")
    box.commit()
    before = box.plan(phase(1, "Replace old.txt", "test -f 1.txt")).read_text()
    box.settings(commit=commit)
    box.agent(f"rm old.txt; {HONEST}")
    box.write("README.md", "Mine.\n")
    box.run("execute-plan", "--yes")
    box.write("1.txt", "A later edit.\n")
    box.write("staged.txt", "")
    box.git("add", "staged.txt")

    assert "1.txt" in box.run("undo", code=6)
    assert box.read("1.txt") == "A later edit.\n" and not box.exists("old.txt")

    box.write("1.txt", "1\n")
    assert box.json("undo")["files"] == ["1.txt", "old.txt"]
    assert box.read("old.txt") == "Old.\n" and not box.exists("1.txt")
    assert box.read("README.md") == "Mine.\n" and box.read(PLAN) == before
    assert box.git("diff", "--cached", "--name-only") == "staged.txt"
    assert ("revert: demo" in box.git("log", "--format=%s")) == commit
    box.run("execute-plan", "--yes")
    assert box.exists("1.txt") and box.turns(1) == ["work", "work"]


def test_undo_after_a_partial_delivery_drops_the_rest_of_the_run(box):
    box.plan(*TWO)
    box.agent(f"[ $FLOWPLAN_PHASE = 1 ] && {HONEST}")
    assert box.json("execute-plan", "--yes", "--partial")["partial"] and box.exists("1.txt")

    box.run("undo")

    assert not box.exists("1.txt") and "[x]" not in box.read(PLAN) and box.worktrees() == []
    assert box.statuses() == {"1": "pending", "2": "pending"}


def test_undo_on_a_named_branch_spares_earlier_deliveries_and_later_commits(box):
    box.agent(HONEST)
    box.settings(commit=True, worktree_start="branch:main")
    box.plan(TWO[0])
    branch = box.json("execute-plan", "--yes")["branch"]
    first = box.git("rev-parse", branch)
    box.plan(TWO[1], version=2)
    assert box.json("execute-plan", "--yes")["branch"] == branch
    second = box.git("rev-parse", branch)
    later = box.git("commit-tree", "-p", branch, "-m", "Later", f"{branch}^{{tree}}")
    box.git("branch", "--force", branch, later)

    assert branch in box.run("undo", code=6)
    assert box.git("rev-parse", branch) == later

    box.git("branch", "--force", branch, second)
    assert box.json("undo")["files"] == ["2.txt"]
    assert box.git("rev-parse", branch) == first
    box.run("undo")
    assert box.git("branch", "--list", branch) == "" and box.exists(PLAN)
    assert box.read("flow/.rounds.jsonl").count('"type": "undone"') == 2


def test_undo_reverts_a_named_branch_that_was_merged(box):
    box.agent(HONEST)
    box.settings(worktree_start="branch:main")
    box.plan(TWO[0])
    box.git("merge", "-q", box.json("execute-plan", "--yes")["branch"])

    box.run("undo")

    assert not box.exists("1.txt") and box.git("log", "-1", "--format=%s") == "revert: demo"
