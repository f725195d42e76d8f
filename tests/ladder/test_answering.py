"""Each way that a run stops short, and the command that gets it going again."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.sandbox import phase, plan_text

PHASES = (
    phase(1, "Add a", "cat 1.txt"),
    phase(2, "Add b", "test -f 2.txt", needs="None"),
    phase(3, "Add c", "test -f 3.txt", needs="Phase 1"),
)
HONEST = 'touch "$FLOWPLAN_PHASE.txt"'


def fail(box, **settings):
    """Phase 1 fails and phase 2 finishes. Returns the summary."""
    box.plan(*PHASES)
    box.settings(max_verify_retries=0, **settings)
    box.agent(
        'echo "$FLOWPLAN_MODEL" > "$OUTSIDE/model-$who"\n'
        f'case "$who $PROMPT" in *"Spell it right"*|[23]*) {HONEST};; *) touch one.txt;; esac'
    )
    return box.run("execute-plan", "--yes", code=1)


def printed(summary, label):
    return shlex.split(re.search(rf"{label}.*?flowplan (.*)", summary)[1])


def test_a_failed_phase_is_tried_again_one_tier_up_with_a_hint(box):
    summary = fail(box)
    assert "1.txt: No such file" in summary
    box.run(*printed(summary, "Try again")[:-1], "Spell it right")
    assert (box.outside / "model-1").read_text() == "opus\n"
    assert box.exists("1.txt") and box.exists("one.txt") and box.turns(2) == ["work"]


def test_a_failed_phase_is_fixed_by_hand_in_its_worktree(box):
    summary = fail(box)
    Path(re.search("Its work is in (.*)", summary)[1], "1.txt").write_text("By hand\n")
    box.run(*printed(summary, "Fix it by hand"))
    assert box.read("1.txt") == "By hand\n" and box.turns(1) == ["work"]


def test_a_wrong_check_is_corrected_by_a_person_only(box):
    summary = fail(box)
    plan = "flow/plans/plan_demo_v1.md"
    box.write(plan, box.read(plan).replace("cat 1.txt", "cat one.txt"))
    assert "+ Add a [check: cat one.txt]" in box.run("execute-plan", "--yes", code=9)
    box.run(*printed(summary, "Edit the plan's check"), "--yes")
    assert box.exists("one.txt") and box.exists("3.txt") and box.turns(1) == ["work"]


def test_a_failed_phase_is_skipped_after_seeing_what_depends_on_it(box):
    summary = fail(box)
    assert "would run without it: phase 3" in summary
    result = box.json(*printed(summary, "Skip it"))
    assert [row["status"] for row in result["phases"]] == ["skipped", "done", "done"]
    assert box.exists("3.txt") and not box.exists("one.txt")
    assert "- [ ] Add a" in box.read("flow/archive/plan_demo_v1.md")


@pytest.mark.parametrize("commit", [False, True])
def test_the_finished_phases_are_delivered_and_the_rest_follows(box, commit):
    summary = fail(box, commit=commit, commands_test='echo ran >> "$OUTSIDE/suite"')

    result = box.json(*printed(summary, "Deliver the finished"))

    assert result["partial"] and not result["delivered"] and not result["deliverable"]
    assert (box.outside / "suite").read_text() == "ran\n"
    assert box.exists("2.txt") and not box.exists("one.txt")
    assert box.json("status")["next"] == "execute-plan"

    box.write("2.txt", "Edited since\n")
    assert box.json("execute-plan", "--hint", "Spell it right")["delivered"]
    assert box.exists("3.txt") and box.read("2.txt") == "Edited since\n"
    assert ("3.txt" in box.git("ls-files")) == commit and box.worktrees() == []


def test_a_plan_is_sent_back_with_a_comment_or_run_without_a_phase(box):
    box.plan(*PHASES[:2])
    (box.outside / "next").write_text(plan_text(*PHASES))
    box.agent(f'[ $who = create-plan ] && cp "$OUTSIDE/next" "$FLOWPLAN_OUTPUT" || {HONEST}')
    assert "add --yes" in box.run("reject", "-m", "Add c too", code=9)

    assert box.json("reject", "-m", "Add c too", "--yes")["path"] == "flow/plans/plan_demo_v2.md"

    assert "Add c too" in box.prompt("create-plan") and len(box.turns()) == 1
    assert "Use one of 1, 2, 3" in box.run("execute-plan", "--skip", "7", code=2)
    said = box.run("execute-plan", "--skip", "1", code=9)
    assert "without it: phase 3" in said and "flowplan approve" not in said
    box.run("execute-plan", "--skip", "1", "--yes")
    assert box.turns(1) == [] and box.exists("3.txt")


def test_skipping_a_phase_keeps_the_order_of_those_around_it(box):
    box.plan(PHASES[0], phase(2, "Add b"), phase(3, "Add c", "test -f 3.txt"))
    box.agent(f"[ $who = 1 ] || test -f 1.txt && {HONEST}")
    assert box.json("execute-plan", "--skip", "2", "--yes")["delivered"]


def test_a_task_for_a_person_waits_while_other_phases_go_on(box):
    look = "- [ ] (manual) Look at it"
    box.plan(phase(1, "Add a", "test -f 1.txt", more=look), *PHASES[1:])
    box.agent(HONEST)
    assert "(manual) Look at it" in box.run("execute-plan", "--yes", code=9)
    assert box.statuses() == {"1": "waiting", "2": "done", "3": "pending"}

    box.run("reject", "-m", "Too small", "--yes", code=9)
    assert "Too small" in box.prompt(1, "repair")
    assert "A person rejected this" in box.run("reject", "--yes", code=1)
    box.run("execute-plan", "--yes", code=9)

    assert box.json("approve", "--yes")["delivered"]
    assert box.turns(1) == ["work", "repair"]


def test_agents_questions_are_answered_one_by_one_and_spend_no_repair(box):
    box.plan(*PHASES[:2])
    box.settings(max_verify_retries=0)
    box.agent(
        f'case "$PROMPT" in *Answer:*) {HONEST};; *) touch draft$who; echo "BLOCKED: Q$who?";; esac'
    )
    said = box.run("execute-plan", "--yes", code=9)
    assert "Phase 1 asks: Q1?" in said and "--phase ID" in said

    box.run("approve", "--phase", "2", "-m", "Use blue", "--yes", code=9)
    result = box.json("reject", "-m", "Never red", "--yes")

    assert "Approved. Use blue" in box.prompt(2) and "Rejected. Never red" in box.prompt(1)
    assert [row["repairs"] for row in result["phases"]] == [0, 0] and box.exists("draft1")


def test_weak_and_missing_checks_are_named(box):
    box.write(".gitignore", ".env\n")
    box.write(".env", "A=1\n")
    box.plan(phase(1, "Add a", "test -f README.md"), phase(2, "Add b"), phase(3, "Add nothing"))
    box.agent(f"[ $who = 3 ] || {HONEST}")

    approval, summary = box.run("execute-plan", "--yes").split("demo: delivered")

    assert approval.count("No check") == 2 and "ignored files: .env" in approval
    assert "weak, passed before the work: 1.1" in summary
    assert "Part 2 (unchecked)" in summary and "Part 3 (unchecked; no change)" in summary
    assert [row["checked"] for row in box.json("status")["phases"]] == [True, False, False]
