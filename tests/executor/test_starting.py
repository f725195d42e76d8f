"""Where a run starts and works: the workspace settings, and repositories of every shape."""

import pytest

from flowplan.documents.features import slug_for
from flowplan.project.layout import find_project
from tests.support.sandbox import Sandbox, phase, plan_text

ONE = phase(1, "Add a", "test -f a")


@pytest.mark.parametrize("commit", [False, True])
def test_working_in_place(box, commit):
    box.write(".gitignore", "private.json\n")
    box.commit()
    for name in ("private.json", ".env", "__pycache__/a.pyc", "flow/notes.md"):
        box.write(name, "mine\n")
    box.settings(thread_worktrees=False, commit=commit)
    box.plan(phase(1, "One", "touch litter; test -f 1"), phase(2, "Two", "test -f 2", needs="None"))
    box.agent('[ "$PWD" -ef "$CHECKOUT" ] && touch $FLOWPLAN_PHASE && echo > .gitignore')
    if commit:
        box.write("draft", "mine\n")
        assert "(draft)" in box.run("execute-plan", "--yes", code=6)
        (box.root / "draft").unlink()

    summary = box.json("execute-plan", "--yes")

    assert summary["files"] == [".gitignore", "1", "2"]
    assert box.git("rev-list", "--count", "HEAD") == ("5" if commit else "2")
    assert box.git("diff", "--cached") == "" and box.worktrees() == []
    assert box.git("ls-files", "private.json", ".env", "litter", "flow/notes.md") == ""


def test_working_in_place_commits_nothing_to_another_branch(box):
    box.settings(thread_worktrees=False, commit=True)
    box.plan(ONE)
    box.agent("touch a; git checkout -qb other")
    assert "git checkout main" in box.run("execute-plan", "--yes", code=1)
    box.git("checkout", "-q", "main")
    box.run("execute-plan")
    assert box.git("ls-files", "a") and box.git("rev-list", "--count", "other") == "1"


@pytest.mark.parametrize(
    ("settings", "fresh"),
    [
        ({"worktree_start": "trunk", "commit": True}, True),
        ({"worktree_start": "branch:main", "base_refresh": False}, False),
        ({"worktree_start": "trunk", "base_refresh_timeout_ms": 200}, False),
    ],
    ids=["fetched", "not-fetched", "offline"],
)
def test_starting_elsewhere_delivers_to_a_branch(box, tmp_path, settings, fresh):
    clone = Sandbox(tmp_path, "clone", clone_of=str(box.root))
    box.write("upstream", "new\n")
    box.commit()
    clone.git("checkout", "-qb", "mine")
    clone.write("mine", "mine\n")
    clone.commit()
    if offline := "base_refresh_timeout_ms" in settings:
        clone.git("config", "remote.origin.uploadpack", "sleep 600 #")
    clone.settings(**settings)
    clone.plan(ONE)
    clone.agent("touch a")

    summary = clone.json("execute-plan", "--yes")

    files = clone.git("ls-tree", "--name-only", summary["branch"]).split()
    assert "a" in files and "mine" not in files and ("upstream" in files) == fresh
    assert not clone.exists("a") and clone.git("branch", "--show-current") == "mine"
    assert any("Could not fetch" in text for text in summary["warnings"]) == offline


@pytest.mark.parametrize(
    ("settings", "models"),
    [
        ({"wave_execution": False}, ["haiku", "opus"]),
        ({"phase_isolation": False}, ["haiku", "opus"]),
        ({"max_parallel": 1, "model_routing": False}, [None, None]),
    ],
    ids=["wave_execution", "phase_isolation", "max_parallel"],
)
def test_settings_that_take_one_phase_at_a_time(box, settings, models):
    heading = (
        "### Phase {0}: Part\n**Complexity**: {1}/10\n**Dependencies**: None\n\n- [ ] Do {0}\n"
    )
    box.plan(heading.format(1, 3), heading.format(2, 6))
    box.settings(**settings)
    box.agent("touch $FLOWPLAN_PHASE.txt; echo *.txt > $FLOWPLAN_PHASE.txt")
    summary = box.json("execute-plan", "--yes")
    assert "1.txt 2.txt\n" in (box.read("1.txt"), box.read("2.txt"))  # One saw the other's work.
    assert [row["model"] for row in summary["phases"]] == models


def test_each_tier_gets_the_model_that_is_named_for_it(box):
    heading = "### Phase {0}: Part\n**Complexity**: {0}/10\n\n- [ ] Do {0}\n"
    box.plan(*map(heading.format, (3, 4, 6)))
    box.settings(model_small="s", model_medium="m", model_large="l")
    box.agent("echo $FLOWPLAN_MODEL > $FLOWPLAN_PHASE.txt")
    box.run("execute-plan", "--yes")
    assert [box.read(f"{number}.txt") for number in (3, 4, 6)] == ["s\n", "m\n", "l\n"]


def test_a_project_inside_a_monorepo(box):
    box.plan(phase(1, "The outer project's", "false"))
    box.agent('touch a ../../top; flowplan status demo --json > "$OUTSIDE/status"')
    box.write("apps/web/flow/.flowconfig", box.read("flow/.flowconfig"))
    box.write("apps/web/flow/discovery/discovery_demo_v1.md", "# Discovery\n")
    box.write("apps/web/flow/plans/plan_demo_v1.md", plan_text(phase(1, "Add", "cat a src/b")))
    inner = box.write("apps/web/src/b", "b\n").parent
    box.commit()

    box.run("execute-plan", "--yes", cwd=inner)

    assert box.exists("apps/web/a") and box.exists("top")
    assert box.exists("apps/web/flow/archive") and not box.exists("flow/archive")
    assert '"running"' in (box.outside / "status").read_text()
    box.git("worktree", "add", "-q", "--detach", str(own := box.outside.resolve() / "own"))
    assert find_project(own / "apps/web/src").root == own / "apps/web"


def test_any_title_makes_a_file_name_a_ref_and_a_commit(box):
    titles = ["添加登录", "添加注销", "🎉", "🚀", "long " * 60 + "a", "long " * 60 + "b"]
    slugs = [slug_for(title) for title in titles]
    assert len(set(slugs)) == len(titles)
    for slug in slugs:
        box.git("check-ref-format", f"refs/heads/{slug}")
        (box.outside / f"discovery_{slug}_v1.md").touch()
    box.plan(*(phase(n, "Add", title=titles[2 * n - 2]) for n in (1, 2, 3)), feature=slugs[0])
    box.settings(commit=True)
    box.agent("touch $FLOWPLAN_PHASE")
    box.run("execute-plan", slugs[0], "--yes")
    _, long, *short = box.git("log", "-4", "--format=%s").splitlines()
    assert short == ["feat: 🎉", "feat: 添加登录"] and len(long) <= 72


def test_with_no_commit_no_identity_or_no_key_only_committing_is_refused(tmp_path):
    box = Sandbox(tmp_path, first_commit=False)
    box.plan(ONE)
    box.agent("touch a")
    box.settings(commit=True)
    assert "no commit yet" in box.run("execute-plan", "--yes", code=2)
    box.git("commit", "-q", "--allow-empty", "-m", "First")
    box.git("config", "commit.gpgsign", "true")
    box.git("config", "gpg.program", "false")
    assert "cannot sign" in box.run("execute-plan", "--yes", code=2)
    (box.outside / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert "no identity" in box.run("execute-plan", "--yes", code=2)
    assert box.turns() == []

    box.git("update-ref", "-d", "refs/heads/main")
    box.settings(commit=False)
    box.run("execute-plan", "--yes")
    assert box.exists("a")


def test_signed_commits_on_a_detached_head_in_a_shallow_clone(box, tmp_path):
    box.write("second", "2\n")
    box.commit()
    clone = Sandbox(tmp_path, "clone", clone_of=str(box.root))
    clone.git("fetch", "-q", "--depth=1")
    clone.git("checkout", "-q", "--detach")
    signer = clone.outside / "signer"
    signer.write_text(
        "#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature\n"
    )
    signer.chmod(0o755)
    clone.git("config", "gpg.program", str(signer))
    clone.git("config", "commit.gpgsign", "true")
    clone.settings(commit=True)
    clone.plan(ONE)
    clone.agent('touch a; git -C "$CHECKOUT" commit -q --allow-empty -m Meanwhile')

    clone.run("execute-plan", "--yes")

    assert clone.git("rev-parse", "--is-shallow-repository") == "true"
    assert clone.git("log", "--format=%s").splitlines()[1:3] == ["feat: part 1", "Meanwhile"]
    assert "gpgsig" in clone.git("cat-file", "commit", "HEAD^") and clone.exists("a")
    assert clone.git("branch", "--show-current") == ""
