"""The user goes on working during a run. The agent's script plays their part, in $CHECKOUT."""

import re

import pytest

from tests.support.sandbox import phase

LINES = "one\n2\n3\n4\n5\nsix\n"
WORK = "sed -i.bak s/six/agent/ shared; rm shared.bak; touch new"


@pytest.fixture
def box(box):
    box.write("shared", LINES)
    box.commit()
    box.plan(phase(1, "Edit it", "grep agent shared"))
    return box


def meanwhile(box, script):
    box.agent(f'{WORK}; cd "$CHECKOUT"; {script}')


def follow(box, said, start):
    """Run the printed command that starts so."""
    command = re.search(f"`({start}[^`]*)`", said)[1]
    done = box.shell(["sh", "-c", command])
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("commit", [False, True])
def test_the_users_edits_staging_and_commits_are_kept(box, commit):
    box.write("draft", "mine\n")
    box.settings(commit=commit, commands_test='ls >> "$OUTSIDE/suite"')
    meanwhile(
        box,
        "touch theirs; git add theirs; git commit -qm Theirs; echo staged > README.md; "
        "git add README.md; sed s/one/user/ shared > s; mv s shared",
    )

    summary = box.json("execute-plan", "--yes")

    assert box.read("shared") == "user\n2\n3\n4\n5\nagent\n" and box.exists("new")
    assert box.git("diff", "--cached", "--name-only") == "README.md"
    assert summary["left_out"] == ["draft"] * commit
    seen_by_suite = (box.outside / "suite").read_text().split()
    assert ("theirs" in seen_by_suite, "draft" in seen_by_suite) == (commit, not commit)
    if commit:
        subjects = box.git("log", "-3", "--format=%s").splitlines()
        assert subjects == ["docs: record demo", "feat: part 1", "Theirs"]
        assert box.git("show", "HEAD:shared").startswith("one")


def test_replayed_commits_that_no_longer_pass_are_repaired_first(box):
    box.settings(commit=True, commands_test="test ! -e new -o ! -e theirs -o -e glue")
    box.agent(
        f"""[ $FLOWPLAN_PHASE = final ] && exec touch glue
        {WORK}; cd "$CHECKOUT"; touch theirs; git add theirs; git commit -qm Theirs"""
    )
    box.run("execute-plan", "--yes")
    assert box.turns("final") == ["repair"] and "glue" in box.git("ls-files")


@pytest.mark.parametrize("commit", [False, True])
def test_after_a_clash_the_printed_merge_finishes_the_job(box, commit):
    box.write("scratch", "not for git\n")
    box.settings(commit=commit)
    meanwhile(box, "sed s/six/user/ shared > s; mv s shared")

    said = box.run("execute-plan", "--yes", code=6)

    assert box.read("shared").endswith("user\n") and not box.exists("new")
    assert box.git("diff", "--name-only", "HEAD", "flowplan/demo").split() == ["new", "shared"]
    box.git("commit", "-qm", "Mine", "shared")
    box.git("config", "branch.main.mergeOptions", "-Xtheirs")
    follow(box, said, "git merge")
    follow(box, said, "flowplan execute-plan")
    assert box.read("shared").endswith("agent\n") and box.exists("flow/archive/plan_demo_v1.md")
    assert box.turns() == [("1", "work")]


@pytest.mark.parametrize("commit", [False, True])
def test_a_merge_by_hand_is_checked_before_the_run_closes(box, commit):
    box.settings(commit=commit, max_verify_retries=0)
    meanwhile(
        box, "sed s/six/user/ shared > s; mv s shared; touch own; git add own; git commit -qam Mine"
    )
    said = box.run("execute-plan", "--yes", code=6)
    assert ("commits made since conflict in shared" in said) == commit
    box.git("config", "branch.main.mergeOptions", "-Xours")
    follow(box, said, "git merge")

    said = box.run("execute-plan", code=1)
    assert "a check fails on the merged tree" in said and "checks passed" not in said

    box.agent("echo agent >> shared")
    assert box.json("execute-plan")["files"] == ["new", "shared"]
    assert box.read("shared").endswith("user\nagent\n")
    assert bool(box.git("status", "--porcelain", "shared")) != commit

    box.agent('echo Fine > "$FLOWPLAN_OUTPUT"')
    box.run("review-code")
    assert ("b/own" in box.prompt("review-code")) != commit


@pytest.mark.parametrize("commit", [False, True])
def test_after_a_switch_the_printed_checkout_finishes_the_job(box, commit):
    box.settings(commit=commit)
    meanwhile(box, "git checkout -qb other")
    said = box.run("execute-plan", "--yes", code=6)
    assert box.read("shared") == LINES and not box.exists("new")
    follow(box, said, "git checkout")
    follow(box, said, "flowplan execute-plan")
    assert box.exists("new") and box.git("rev-list", "--count", "other") == "2"


def test_head_does_not_move_under_a_merge_nor_a_file_over_an_ignored_one(box):
    box.git("branch", "side", box.git("commit-tree", "-p", "HEAD", "-m", "Side", "HEAD^{tree}"))
    box.settings(commit=True)
    meanwhile(box, "git merge -q --no-ff --no-commit side")
    assert "in the middle of a merge" in box.run("execute-plan", "--yes", code=6)

    box.git("merge", "--abort")
    box.write(".git/info/exclude", "new\n")
    box.write("new", "mine\n")
    assert "changes to new are in the way" in box.run("execute-plan", code=6)
    assert (box.read("new"), box.read("shared")) == ("mine\n", LINES)


@pytest.mark.parametrize("commit", [False, True])
def test_a_partial_delivery_that_was_thrown_away_is_not_called_done(box, commit):
    box.plan(phase(1, "Add a", "test -f a"), phase(2, "Fail", "false"))
    box.settings(commit=commit, max_verify_retries=0)
    box.agent("touch a")
    box.run("execute-plan", "--yes", "--partial")
    (box.root / "a").unlink()
    box.write("own", "mine\n")
    box.commit()

    box.agent("true")
    assert box.json("execute-plan", "--skip", "2", code=1)["phases"][0]["broken"]

    box.agent("touch a")
    assert box.json("execute-plan")["files"] == ["a"] and box.exists("a")
