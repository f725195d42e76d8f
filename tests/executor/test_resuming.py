"""Whatever stops a run, the same command carries on."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.sandbox import Sandbox, phase, wait_until

HONEST = 'echo "$FLOWPLAN_PHASE" > "$FLOWPLAN_PHASE.txt"'
TWO = (phase(1, "Add one", "test -f 1.txt"), phase(2, "Add two", "test -f 2.txt"))


def noted_pid(box, name):
    path = box.outside / name
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stop_in_phase_two(box):
    box.plan(*TWO)
    box.agent(f"[ $FLOWPLAN_PHASE = 2 ] && echo half > half.txt && exit 75; {HONEST}")
    box.run("execute-plan", "--yes", code=7)
    box.agent(HONEST)


def test_a_kill_or_a_full_disk_at_any_write_resumes_to_the_same_result():
    options = ["--writes", "5", "--moments", "1", "--full-disk", "2", "--jobs", "2"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.kill_sweep", *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "resumed" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_agents_end_with_their_coordinator_and_their_edits_are_kept(box, how):
    box.plan(*TWO)
    escapes = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(300)"
    box.agent(f"""
        if [ $FLOWPLAN_PHASE = 2 ] && [ ! -e half.txt ]; then
            echo half > half.txt
            (python -c '{escapes}' > "$OUTSIDE/escaped" 2>&1 &)
            echo $$ > "$OUTSIDE/agent"; sleep 300
        fi
        {HONEST}""")
    coordinator = box.start("execute-plan", "--yes")
    pids = [noted_pid(box, name) for name in ("agent", "escaped")]

    coordinator.send_signal(how)

    said = coordinator.communicate()[0]
    if how == signal.SIGINT:
        assert coordinator.returncode == 130
        assert "the same command carries on" in said and "Traceback" not in said
    wait_until(lambda: not any(map(is_running, pids)))
    box.run("execute-plan", "--yes")
    assert box.turns() == [("1", "work"), ("2", "work"), ("2", "work")]
    assert box.read("half.txt") == "half\n" and box.worktrees() == []


def test_a_check_cut_short_is_ended_before_the_next_run_and_its_litter_dropped(box):
    hang = 'touch litter; echo x >> README.md; echo $$ > "$OUTSIDE/check"; sleep 300'
    again = 'ps -o stat= -p "$(cat "$OUTSIDE/check")" > "$OUTSIDE/survivor"; true'
    check = f'test -f 1.txt && if [ -e "$OUTSIDE/check" ]; then {again}; else {hang}; fi'
    box.plan(phase(1, "Add one", check))
    box.agent(HONEST)
    coordinator = box.start("execute-plan", "--yes")
    pid = noted_pid(box, "check")
    # With the watcher gone too, only the next run can end the check.
    for child in psutil.Process(coordinator.pid).children():
        if "flowplan.shell.orphans" in " ".join(child.cmdline()):
            child.kill()
    coordinator.kill()
    coordinator.communicate()
    assert is_running(pid)

    box.run("execute-plan", "--yes")

    assert not is_running(pid)
    assert (box.outside / "survivor").read_text().strip()[:1] in ("", "Z")
    assert box.turns() == [("1", "work")]
    assert box.exists("1.txt") and not box.exists("litter")
    assert box.read("README.md") == "A project.\n"


def test_a_usage_limit_keeps_every_agents_edits_and_spends_no_repair(box):
    box.plan(*(phase(n, "Add it", f"test -f {n}.txt", needs="None") for n in (1, 2, 3)))
    box.settings(max_verify_retries=1)
    box.agent("""
        [ $FLOWPLAN_TURN = work ] && exit
        touch half-$FLOWPLAN_PHASE "$OUTSIDE/at-$FLOWPLAN_PHASE"
        until [ $(ls "$OUTSIDE"/at-* | wc -l) = 3 ]; do sleep 0.05; done
        exit 75""")

    summary = box.json("execute-plan", "--yes", code=7)

    assert [row["status"] for row in summary["phases"]] == ["pending"] * 3
    box.agent(f"test -f half-$FLOWPLAN_PHASE && {HONEST}")
    summary = box.json("execute-plan", "--yes")
    assert [(row["repairs"], row["model"]) for row in summary["phases"]] == [(1, "sonnet")] * 3
    assert all(box.exists(f"half-{n}") for n in (1, 2, 3))


def test_an_agent_that_crashes_fails_only_its_phase_and_keeps_its_edits(box):
    box.plan(TWO[0], phase(2, "Add two", "test -f 2.txt", needs="None"))
    box.agent(f"[ $FLOWPLAN_PHASE = 1 ] && touch half && echo Segfault >&2 && exit 3; {HONEST}")

    one, two = box.json("execute-plan", "--yes", code=1)["phases"]

    assert (one["status"], two["status"]) == ("failed", "done")
    assert "exited with 3: Segfault" in one["reason"]
    Path(one["worktree"], "by-hand").touch()
    box.agent(HONEST)
    box.run("execute-plan", "--yes")
    assert box.exists("half") and box.exists("by-hand") and box.turns(2) == ["work"]


def test_a_run_outlasts_a_stash_of_its_plan_and_the_loss_of_its_worktrees(box):
    box.agent(HONEST)
    box.commit()
    box.write("README.md", "Mine.\n")
    stop_in_phase_two(box)
    box.git("stash", "--include-untracked")
    shutil.rmtree(box.root / ".flowplan", ignore_errors=True)
    box.git("gc", "-q", "--prune=now")

    box.run("execute-plan", "demo", "--yes")

    assert box.turns(1) == ["work"] and box.worktrees() == []
    assert [box.read(name) for name in ("1.txt", "2.txt", "half.txt")] == ["1\n", "2\n", "half\n"]
    assert box.read("README.md") == "A project.\n" and box.git("stash", "list")
    assert box.read("flow/archive/plan_demo_v1.md").count("- [x]") == 2
    assert "already delivered" in box.run("execute-plan", "demo", "--yes")


def test_a_run_resumed_on_another_branch_waits_to_be_delivered_on_its_own(box):
    box.settings(commit=True)
    stop_in_phase_two(box)
    box.git("switch", "-qc", "other")

    assert "switched branch" in box.run("execute-plan", "--yes", code=6)

    assert not box.exists("1.txt")
    box.git("switch", "-q", "main")
    box.run("execute-plan", "--yes")
    assert box.exists("2.txt") and box.turns(2) == ["work", "work"]
    assert len(box.git("log", "--oneline", "other").splitlines()) == 1


def test_an_answer_from_a_second_terminal_is_taken_up_while_other_phases_run(box):
    box.plan(TWO[0], phase(2, "Add two", "test -f 2.txt", needs="None"))
    box.agent(f"""
        if [ $FLOWPLAN_PHASE = 2 ]; then
            until [ -e "$OUTSIDE/answered" ]; do sleep 0.05; done
        elif [[ $PROMPT = *Turquoise* ]]; then touch "$OUTSIDE/answered"
        else echo "BLOCKED: Which colour?"; exit; fi
        {HONEST}""")
    coordinator = box.start("execute-plan", "--yes")
    journal = box.root / ".git/flowplan/features/demo/journal.jsonl"
    wait_until(lambda: journal.exists() and "Which colour?" in journal.read_text())

    assert "Which colour?" in box.run("approve", "--yes", "-m", "Turquoise")

    said = coordinator.communicate()[0]
    assert coordinator.returncode == 0, said
    assert box.turns(1) == ["work", "work"] and box.turns(2) == ["work"]


def test_a_teammate_has_the_record_but_none_of_the_work(box, tmp_path):
    box.agent(HONEST)
    box.plan(phase(9, "Add nine", "test -f 9.txt"), feature="earlier")
    box.run("execute-plan", "earlier", "--yes")
    box.plan(phase(1, "Add one"), TWO[1])
    box.agent(f"[ $FLOWPLAN_PHASE = 2 ] && exit 75; {HONEST}")
    box.run("execute-plan", "demo", "--yes", code=7)
    box.commit()
    mate = Sandbox(tmp_path, "mate", clone_of=box.root)
    mate.agent(HONEST)

    assert mate.statuses("earlier") == {"9": "done"}
    note = mate.json("status", "demo")["note"]
    assert "Tester" in note and "refs/flowplan/" in note and "fresh start" in note

    mate.run("abandon", "demo")
    assert "[x]" not in mate.read("flow/plans/plan_demo_v1.md")
    mate.git("checkout", "flow/plans", "flow/.rounds.jsonl")
    mate.run("execute-plan", "demo", "--yes")
    assert mate.turns() == [("1", "work"), ("2", "work")]


def test_a_line_torn_in_the_journal_or_the_record_loses_nothing(box):
    box.plan(phase(1, "Add a", "test -f a"), phase(2, "Add b", "test -f b"))
    box.agent("touch a; [ $FLOWPLAN_PHASE = 1 ]")
    box.run("execute-plan", "--yes", code=1)
    (journal,) = (box.root / ".git").rglob("journal.jsonl")
    for path in (journal, box.root / "flow/.rounds.jsonl"):
        path.write_bytes(path.read_bytes() + b'{"type": "mer')

    box.agent("touch b")
    box.run("execute-plan")

    assert box.turns(1) == ["work"] and box.json("status", "demo")["next"] == "review-code"
