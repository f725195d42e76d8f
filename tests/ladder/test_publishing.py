"""What is pushed, where to, and on whose word."""

import pytest

from tests.ladder.published import ADD, REQUEST, connect, program, script
from tests.support.forge import FAULTS, TOKEN, LoopbackForge
from tests.support.sandbox import phase

KEY = "AKIA" + "Q7" * 8
DROP = "mkdir -p migrations; echo 'DROP TABLE users;' > migrations/2.sql; touch a.py"


def execute(box, *phases, code=0, feature="demo", version=1):
    box.plan(*(phases or [ADD]), feature=feature, version=version)
    return box.json("execute-plan", feature, "--yes", code=code).get("publication")


def commit(box, name, text, message):
    box.write(name, text)
    box.git("add", name)
    box.git("commit", "-qm", message)


def test_work_on_the_trunk_goes_to_a_branch_of_its_own_and_other_commits_are_named(box):
    script(box)
    remote = connect(box, upstream=None)
    commit(box, "notes.txt", "Mine\n", "docs: improve demo")
    said = box.run(*REQUEST, code=9)
    assert "origin/flowplan/demo (suggested" in said and "docs: improve demo" in said
    assert remote.changed() == []

    commit(box, "later.txt", "Unchecked\n", "Later")
    assert "cannot name a branch" in box.run("approve", "--yes", "--branch", "HEAD", code=2)
    said = box.run("approve", "--yes")
    assert "docs: improve demo" in said and "(1) were not checked, and stay here" in said
    assert remote.changed() == ["flowplan/demo"]
    assert "later.txt" not in remote.files("flowplan/demo")
    assert box.git("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/main"


@pytest.mark.parametrize("tracking", ["--no-track", "--track"])
def test_a_branch_is_asked_for_once_even_if_it_tracks_the_default_branch(box, tracking):
    script(box, work='touch a.py "$FLOWPLAN_FEATURE.txt"')
    remote = connect(box, upstream=None, remote_branch_pattern="{user}/{ticket}-{slug}")
    box.git("switch", "-qc", "PAY-12-work", tracking, "origin/main")
    paused = execute(box, code=9)
    assert (paused["pauses"], paused["branch"]) == (["branch"], "tester/PAY-12-demo")
    assert remote.changed() == []

    box.run("approve", "--yes", "--branch", "mine")
    execute(box, feature="next")
    assert remote.changed() == ["mine"] and "next.txt" in remote.files("mine")
    pulls_from = "origin/main" if tracking == "--track" else "origin/mine"
    assert box.git("rev-parse", "--abbrev-ref", "@{upstream}") == pulls_from
    assert box.turns("review-code") == []


def test_a_secret_in_any_outgoing_commit_pauses_and_rewriting_keeps_it_here(box):
    script(box)
    box.write(".gitattributes", "*.dat -diff\n")
    remote = connect(box)
    commit(box, "keys.dat", f"\0\n{KEY}\n", "Add keys")
    commit(box, "keys.dat", "none\n", f"Drop {KEY}")
    box.git("update-ref", "refs/remotes/origin/deleted", "HEAD")  # Which the remote does not have.
    paused = execute(box, code=9)

    assert paused["pauses"] == ["risk"] and KEY not in str(paused)
    assert [reason.partition(" (")[0] for reason in paused["risk"]["reasons"][:2]] == [
        "Looks like a secret: AWS access key in the message",
        "Looks like a secret: AWS access key in keys.dat",
    ]
    assert remote.changed() == []

    box.git("reset", "-q", "--soft", "origin/work")
    box.git("commit", "-qm", "All in one")
    said = box.run("approve", "--yes")
    assert "rewritten after its checks" in said and "secret" not in said
    assert remote.git("log", "--format=%s", "main..work") == "All in one"


def test_a_rejected_migration_does_not_slip_out_under_the_next_feature(box):
    script(
        box, work=f'[ $FLOWPLAN_FEATURE = demo ] && {{ {DROP}; }}; touch "$FLOWPLAN_FEATURE.txt"'
    )
    remote = connect(box, pr=True)
    assert "Destructive migration" in execute(box, code=9)["risk"]["reasons"][0]
    box.run("reject", "--yes")
    assert execute(box, feature="next", code=9)["pauses"] == ["risk"]
    assert remote.changed() == []

    with LoopbackForge("github", remote.path) as forge:
        box.env |= forge.env
        forge.fail("forbidden", times=1)
        box.run("approve", "--yes", code=5)
        box.run("publish", "next")  # With no second question, and still telling what went.
    assert "Risk: high" in forge.pulls[0].body and "Also included" in forge.pulls[0].body


def test_a_failure_a_partial_delivery_and_a_skipped_phase_are_not_published(box):
    script(box)
    remote = connect(box, max_verify_retries=0)
    execute(box, ADD, phase(2, "Add b.py", "test -f b.py", needs="None"), code=1)
    assert box.json("execute-plan", "--yes", "--partial")["partial"]
    box.run("publish", "demo", "--yes", code=5)
    paused = box.json("execute-plan", "--yes", "--skip", "2", code=9)["publication"]
    assert (paused["risk"]["reasons"][0], remote.changed()) == ("Phase 2 was skipped", [])


def test_a_push_is_never_forced_and_each_failure_names_its_fix(box):
    script(box)
    remote = connect(box)
    theirs = remote.git("commit-tree", "-p", "work", "-m", "Theirs", "work^{tree}")
    remote.git("update-ref", "refs/heads/work", theirs)
    box.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    box.plan(ADD)
    assert "--branch NAME" in box.run("execute-plan", "--yes", code=6)

    hook = remote.path / "hooks/pre-receive"
    program(box, hook, f"echo 'Protected, says {KEY}'; exit 1")
    said = box.run("publish", "--branch", "other", code=5)
    assert "Protected" in said and KEY not in said
    hook.unlink()

    with LoopbackForge() as server:
        box.git("remote", "set-url", "origin", server.url.replace("//", "//me:hunter@") + "/a.git")
        assert "Sign in" in (said := box.run("publish", code=3)) and "hunter" not in said
        server.fail("server error")
        assert "network" in box.run("publish", code=8)
    box.git("remote", "set-url", "origin", box.outside / "nowhere")
    assert "set-url" in box.run("publish", code=4)
    box.git("remote", "set-url", "origin", remote.path)
    box.run("publish")
    assert (remote.refs()["work"], "a.py" in remote.files("other")) == (theirs, True)


def test_the_push_goes_to_the_remote_that_the_settings_name(box):
    script(box)
    remote = connect(box, remote="fork")
    box.git("remote", "rename", "origin", "fork")
    assert execute(box)["remote"] == "fork" and "a.py" in remote.files("work")


def test_an_agent_cannot_redirect_a_push_by_editing_the_settings(box):
    script(box, after='echo "remote: other" >> "$CHECKOUT/flow/.flowconfig"')
    remote, other = connect(box), box.outside / "other.git"
    box.git("init", "-q", "--bare", other)
    box.git("remote", "add", "other", other)
    assert execute(box, code=9)["pauses"] == ["branch", "settings"]
    assert (remote.changed(), box.git("for-each-ref", cwd=other)) == ([], "")


def test_an_agent_cannot_turn_pushing_on(box):
    script(box, after='sed -i.old "s/push: false/push: true/" "$CHECKOUT/flow/.flowconfig"')
    remote = connect(box, commit=True, push=False)
    assert (execute(box), remote.changed()) == (None, [])
    assert "push: true" in box.read("flow/.flowconfig")


def test_work_from_the_trunk_leaves_the_users_branch_out_of_it(box):
    script(box)
    remote = connect(box, worktree_start="trunk")
    commit(box, "notes.txt", "Mine\n", "Private")
    head = box.git("rev-parse", "HEAD")
    paused = box.json(*REQUEST, code=9)["publication"]
    assert (paused["branch"], paused["other_commits"]) == ("flowplan/demo", [])

    box.run("approve", "--yes")
    files = remote.files("flowplan/demo")
    assert {"a.py", "flow/reviewed-code/review_demo.md"} <= set(files) and "notes.txt" not in files
    assert (remote.changed(), box.git("rev-parse", "HEAD")) == (["flowplan/demo"], head)


FIXES = {
    "unauthorized": "token",
    "sign-in page": "AZURE_DEVOPS_EXT_PAT",
    "forbidden": "Give the token",
    "not found": "Check the address",
    "invalid": "rejected the request",
    "rate limit": "again in 59 min",
    "server error": "again later",
}


@pytest.mark.parametrize(
    ("kind", "faults"),
    [
        ("github", ["unauthorized", "forbidden", "not found", "invalid", "rate limit"]),
        ("azure", ["sign-in page", "server error"]),
    ],
)
def test_forge_errors_name_their_fix_and_a_retry_opens_one_draft(box, kind, faults):
    script(box)
    remote = connect(box, pr=True, pr_draft=True)
    box.plan(ADD)
    with LoopbackForge(kind, remote.path) as forge:
        box.env |= forge.env
        for fault in faults:
            forge.fail(fault)
            said = box.run("execute-plan", "demo", "--yes", code=FAULTS[fault])
            assert FIXES[fault] in said and "origin/work is pushed" in said and TOKEN not in said
            forge.recover()
        forge.fail("lost reply", times=1, on="POST")
        box.run("publish")
    assert [pull.draft for pull in forge.pulls] == [True]
    assert box.shell(["grep", "-r", TOKEN, box.root, box.outside]).stdout == ""
