"""Teammates: personal settings, settings that arrive through git, and merging `flow/`."""

from tests.support.sandbox import Sandbox, phase

AGENT = (
    'cat >/dev/null; if [ -n "$FLOWPLAN_OUTPUT" ]; then echo Fine > "$FLOWPLAN_OUTPUT";'
    ' else touch "$FLOWPLAN_FEATURE"; fi'
)


def teammate(box, tmp_path, **settings):
    box.settings(provider="command", commands_agent=AGENT, **settings)
    box.commit()
    return Sandbox(tmp_path, "theirs", clone_of=box.root)


def test_local_settings_stay_in_this_clone_and_win(box):
    assert box.json("config", "--local", "max_parallel=2")["max_parallel"] == 2
    assert box.git("status", "--porcelain") == ""
    assert "your own max_parallel still wins" in box.run("config", "max_parallel=8")
    assert box.json("config", "--local", "--unset", "max_parallel")["max_parallel"] == 8
    assert box.json("config", "--reset")["max_parallel"] == 4


def test_pulled_settings_are_confirmed_once_in_each_clone(box, tmp_path):
    theirs = teammate(box, tmp_path)
    assert "commands.agent" in theirs.run("discovery-plan", "a b", "--feature", "a", code=9)
    assert not theirs.exists("flow/discovery")
    theirs.run("approve", "--yes")
    theirs.run("discovery-plan", "a b", "--feature", "a")

    box.settings(commands_test="make test", push=True)
    box.commit()
    theirs.git("pull", "-q")
    theirs.run("config", "pr=false")  # Touches a neighbour of `push`, and confirms nothing.
    theirs.plan(phase(1, "Add a"), feature="a")
    pulled = theirs.json("execute-plan", "--dry-run")["pulled_settings"]
    assert pulled == {"push": True, "commands.test": "make test"}


def test_two_people_who_each_finish_a_feature_merge_cleanly(box, tmp_path):
    theirs = teammate(box, tmp_path, commit=True)
    for clone, feature in ((box, "a"), (theirs, "b")):
        clone.plan(phase(1, "Add it", f"test -f {feature}"), feature=feature)
        clone.run("execute-plan", "--yes")
        clone.run("review-code")
        clone.write("flow/reviewed-code/review_local.staged.md", feature)
        assert clone.git("status", "--porcelain") == ""

    theirs.git("pull", "-q", "--no-rebase", "--no-edit")

    assert [row["next"] for row in theirs.json("status")["features"]] == ["done", "done"]
    assert theirs.statuses("a") == {"1": "done"}
