"""Phases and features that run side by side, and the user's git hooks."""

import pytest

from tests.support.sandbox import phase, wait_until


def together(count):
    """Script that holds each agent until all have started."""
    return (
        'mkdir -p "$OUTSIDE/in"; touch "$OUTSIDE/in/$FLOWPLAN_FEATURE-$FLOWPLAN_PHASE"\n'
        f'until [ $(ls "$OUTSIDE/in" | wc -l) -ge {count} ]; do sleep 0.1; done\n'
    )


def after(number):
    """Script that holds an agent until another phase is merged."""
    merged = f"grep -q '.x. Task {number}' \"$CHECKOUT\"/flow/plans/*"
    return f"until {merged}; do sleep 0.1; done"


def independent(count):
    return [phase(n, f"Task {n}", needs="None") for n in range(1, count + 1)]


def hook(box, path, script):
    box.write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_commits_go_one_at_a_time_through_ignored_hooks(box):
    box.write(".gitignore", ".husky/_\n")
    box.commit()
    box.write(".env", "KEY=not-ignored\n")
    box.git("config", "core.hooksPath", ".husky/_")
    hook(
        box,
        ".husky/_/pre-commit",
        """mkdir "$OUTSIDE/lock" || touch "$OUTSIDE/overlap"; trap 'rmdir "$OUTSIDE/lock"' EXIT
        if grep -qs forbidden 2.txt; then echo "No forbidden words"; exit 1; fi
        if grep -qs ugly 1.txt; then echo pretty > 1.txt; exit 1; fi
        if grep -qs ugly 3.txt; then echo pretty > 3.txt; git add -A; fi""",
    )
    hook(box, ".husky/_/commit-msg", '! grep "part 3" "$1" || { echo Name a ticket; exit 1; }')
    box.plan(*independent(3))
    box.settings(commit=True)
    box.agent(
        together(3)
        + """case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
        2-work) echo forbidden > 2.txt;;
        2-repair) echo fine > 2.txt;;
        3-repair) echo 'SUBJECT: ABC-1 add three';;
        *) echo ugly > $FLOWPLAN_PHASE.txt;;
        esac"""
    )

    box.run("execute-plan", "--yes")

    assert [box.git("show", f"HEAD:{n}.txt") for n in "123"] == ["pretty", "fine", "pretty"]
    assert box.turns(1) == ["work"] and not (box.outside / "overlap").exists()
    assert "No forbidden words" in box.prompt(2, "repair")
    assert "SUBJECT" in box.prompt(3, "repair") and "SUBJECT" not in box.prompt(2, "repair")
    assert "ABC-1 add three" in box.git("log", "--format=%s")
    assert box.git("log", "--", ".env") == ""


@pytest.mark.parametrize("folder", [".git/hooks", "tracked-hooks"])
def test_a_hook_that_keeps_refusing_stops_the_phase(box, folder):
    hook(box, f"{folder}/pre-commit", "echo Not today; exit 1")
    if folder == "tracked-hooks":
        box.commit()
        box.git("config", "core.hooksPath", folder)
    box.plan(*independent(1))
    box.settings(commit=True, max_verify_retries=0)
    box.agent("touch a")
    assert "Not today" in box.run("execute-plan", "--yes", code=1)
    assert not box.exists("a")


def test_eight_phases_start_while_another_program_holds_gits_locks(box):
    locks = [box.write(f".git/{name}.lock", "") for name in ("index", "config", "packed-refs")]
    box.plan(*independent(8))
    box.settings(max_parallel=8)
    box.agent(together(8) + "touch $FLOWPLAN_PHASE")
    with box.start("execute-plan", "--yes") as run:
        wait_until(lambda: box.exists(".flowplan/worktrees") or run.poll() is not None)
        for lock in locks:
            lock.unlink()
        assert run.communicate()[0] and run.returncode == 0
    assert all(map(box.exists, "12345678")) and box.worktrees() == []


def test_one_file_edited_by_three_phases(box):
    box.write("f", "a\n2\n3\n4\n5\nz\n")
    box.plan(*independent(3))
    box.agent(
        together(3)
        + f"""case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
        1-work) sed s/a/one/ f > g;;
        2-work) sed s/z/two/ f > g;;
        3-work) sed s/a/three/ f > g; {after(1)}; {after(2)};;
        3-conflict) [ -e "$OUTSIDE/lazy" ] || exec touch "$OUTSIDE/lazy"; grep -v '^[<=>]' f > g;;
        esac; mv g f"""
    )
    box.run("execute-plan", "--yes")
    assert box.read("f") == "three\none\n2\n3\n4\n5\ntwo\n"
    assert (box.turns(2), box.turns(3)) == (["work"], ["work", "conflict", "conflict"])


@pytest.mark.parametrize(("first", "repaired"), [(1, "2"), (2, "final")])
def test_a_rename_and_a_new_call_are_reconciled_in_either_order(box, first, repaired):
    box.write("lib.sh", "old() { true; }\n")
    box.plan(
        phase(1, "Task 1", "grep new lib.sh", needs="None"),
        phase(2, "Task 2", "sh call.sh", needs="None"),
    )
    box.agent(
        together(2)
        + f"""case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
        1-work) echo 'new() {{ true; }}' > lib.sh;;
        2-work) echo '. ./lib.sh; old' > call.sh;;
        *) echo '. ./lib.sh; new' > call.sh;;
        esac; [ $FLOWPLAN_PHASE = {first} ] || {after(first)}"""
    )
    box.run("execute-plan", "--yes")
    assert box.turns()[2:] == [(repaired, "repair")]
    assert box.shell(["sh", "call.sh"]).returncode == 0


@pytest.mark.parametrize("commit", [False, True])
def test_two_features_run_at_once_but_one_does_not_run_twice(box, commit):
    for feature in "ab":
        box.plan(phase(1, "Add it", f"test -f {feature}"), feature=feature)
    box.settings(commit=commit)
    box.agent(together(3) + "touch $FLOWPLAN_FEATURE")
    with box.start("execute-plan", "a", "--yes") as a, box.start("execute-plan", "b", "--yes") as b:
        try:
            wait_until(lambda: len(box.turns()) == 2)
            box.run("execute-plan", "a", "--yes", code=6)
        finally:
            (box.outside / "in").mkdir(exist_ok=True)
            for name in "123":
                (box.outside / "in" / name).touch()
        said = a.communicate()[0] + b.communicate()[0]
    assert (a.returncode, b.returncode) == (0, 0), said
    assert box.exists("a") and box.exists("b") and box.worktrees() == []
    assert "Changed in your checkout" not in said
    if commit:
        assert box.git("status", "--porcelain") == "?? flow/.flowconfig"
