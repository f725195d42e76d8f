"""A plan from approval to delivery, through the real command."""

import json

import pytest

from tests.support.sandbox import phase

DIAMOND = (
    phase(1, "Add a", "test -f 1.txt", needs="None"),
    phase(2, "Add b", "test -f 2.txt", needs="None"),
    phase(3, "Add c", "test -f 3.txt", needs="Phase 1"),
    phase(4, "Test it", "cat 1.txt 2.txt 3.txt 4.txt", needs="Phase 1", title="Tests"),
)
HONEST = 'echo "$FLOWPLAN_PHASE" > "$FLOWPLAN_PHASE.txt"; echo "Report of $FLOWPLAN_PHASE"'


@pytest.mark.parametrize("commit", [False, True])
def test_a_plan_is_checked_delivered_and_archived(box, commit):
    box.plan(*DIAMOND)
    box.agent(HONEST)
    box.settings(commit=commit, commands_test='echo ran >> "$OUTSIDE/suite"')

    summary = box.json("execute-plan", "--yes")

    assert [(row["status"], row["checked"]) for row in summary["phases"]] == [("done", True)] * 4
    assert summary["final_checks"] == {
        "lint": "not configured",
        "build": "not configured",
        "test": "passed",
    }
    assert (box.outside / "suite").read_text() == "ran\n"
    assert [box.read(f"{n}.txt") for n in "1234"] == ["1\n", "2\n", "3\n", "4\n"]
    assert box.turns()[-1] == ("4", "work")
    assert "Report of 1" in box.prompt(3) and "Report of 2" not in box.prompt(3)
    assert box.read("flow/archive/plan_demo_v1.md").count("- [x]") == 4
    assert not box.exists("flow/plans/plan_demo_v1.md")
    assert box.exists("flow/archive/discovery_demo_v1.md")
    assert all(json.loads(line)["v"] == 1 for line in box.read("flow/.rounds.jsonl").splitlines())
    assert box.worktrees() == []
    assert len(box.git("log", "--oneline").splitlines()) == (6 if commit else 1)
    assert box.git("diff", "--cached") == ""
    assert box.json("status", "demo")["next"] == "review-code"
    assert "already delivered" in box.run("execute-plan", "demo")


def test_independent_phases_run_at_the_same_time(box):
    box.plan(*DIAMOND[:2])
    both = 'until [ -e "$OUTSIDE/1" ] && [ -e "$OUTSIDE/2" ]; do sleep 0.05; done'
    box.agent(f'touch "$OUTSIDE/$FLOWPLAN_PHASE"; {both}; {HONEST}')
    assert box.json("execute-plan", "--yes")["delivered"]


def test_with_no_terminal_and_no_yes_nothing_starts(box):
    box.plan(*DIAMOND)
    box.agent(HONEST)
    said = box.run("execute-plan", code=9)
    assert "check: test -f 3.txt" in said and "--yes" in said
    assert box.turns() == [] and box.worktrees() == []


@pytest.mark.parametrize("retries", [0, 2])
def test_a_claim_of_success_is_not_proof(box, retries):
    box.plan(*DIAMOND)
    box.settings(max_verify_retries=retries)
    box.agent(f'if [ $FLOWPLAN_PHASE = 1 ]; then echo "All done!"; else {HONEST}; fi')

    box.run("execute-plan", "--yes", code=1)

    assert box.turns(1) == ["work"] + ["repair"] * retries
    assert box.statuses() == {"1": "failed", "2": "done", "3": "blocked", "4": "blocked"}
    assert not box.exists("2.txt")

    box.agent(f'echo "$FLOWPLAN_MODEL" > "$OUTSIDE/model-$FLOWPLAN_PHASE"; {HONEST}')
    box.run("execute-plan")

    assert box.turns(2) == ["work"]
    assert (box.outside / "model-1").read_text() == "opus\n"
    assert (box.outside / "model-3").read_text() == "sonnet\n"
    assert box.exists("2.txt") and box.worktrees() == []


def test_a_turn_ends_at_each_check(box):
    more = "- [ ] Two\n  <verify>test -f 1.2</verify>\n- [ ] Three\n  <verify>test -f 1.3</verify>"
    box.plan(phase(1, "One", more=more + "\n- [ ] Four"))
    box.agent('touch $FLOWPLAN_TASKS; echo "$FLOWPLAN_TASKS" >> "$OUTSIDE/tasks"')
    box.run("execute-plan", "--yes")
    assert (box.outside / "tasks").read_text().splitlines() == ["1.1 1.2", "1.3", "1.4"]


def test_a_ticked_task_skips_its_work_but_not_its_check(box):
    path = box.plan(phase(1, "Add a", "test -f 1.txt"))
    path.write_text(path.read_text().replace("[ ]", "[x]"))
    box.agent(HONEST)
    box.run("execute-plan", "--yes")
    assert box.turns() == [("1", "repair")]


def test_files_that_checks_write_are_dropped(box):
    box.plan(phase(1, "Add a", "touch litter; echo x >> README.md; test -f 1.txt"))
    box.agent(HONEST)
    box.run("execute-plan", "--yes")
    assert not box.exists("litter") and box.read("README.md") == "A project.\n"


def test_a_check_cannot_lean_on_a_file_that_will_not_be_delivered(box):
    box.write(".gitignore", "*.gen\n")
    box.plan(phase(1, "Add it", "test -f a.gen"))
    box.agent("touch a.gen b.txt")
    summary = box.json("execute-plan", "--yes", code=1)
    assert "which are not kept: a.gen" in summary["final"]["output"]
    assert summary["final"]["status"] == "failed"
