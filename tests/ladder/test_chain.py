"""`flowplan auto`, from a sentence to a pull request."""

import os
import signal
from itertools import cycle

from flowplan.executor.run import Run
from flowplan.project.layout import Project
from tests.ladder.published import ADD, CLEAN, CRITICAL, REQUEST, connect, program, script
from tests.support.forge import LoopbackForge
from tests.support.sandbox import FLOWPLAN, phase, plan_text

STAGES = ["discovery", "create-plan", "1", "review-code"]


def stages(box):
    return [who for who, *_ in box.turns()]


def test_one_sentence_ends_in_a_reviewed_feature_and_a_pull_request(box):
    script(box, ADD + "- [ ] Explain it\n")
    remote = connect(box, pr=True, commands_test="true")
    box.git("tag", "-am", "Private", "private")
    box.git("config", "push.followTags", "true")
    with LoopbackForge("github", remote.path) as forge:
        box.env |= forge.env
        result = box.json("auto", "add a demo")
        [pull] = forge.pulls

        assert (result["next"], result["publication"]["pull_request"]) == ("done", pull.url)
        assert list(dict.fromkeys(stages(box))) == STAGES
        assert (pull.head, pull.base, pull.title, pull.draft) == ("work", "main", "Demo", False)
        assert pull.body.partition("\n")[2] == (
            "## Intent\n**Goal**: Show it.\n\n"
            "## Risk: medium\n- No check ran for task 1.2\n- Changes 1 line of code in 1 file\n\n"
            "## Changes\n- Phase 1: Add the module\n\n"
            "## Checks run\n- Task 1.1 passed: `` test -f a.py ``\n- Unchecked: task 1.2\n"
            "- Lint: not configured\n- Build: not configured\n- Test: passed"
        )
        assert remote.changed() == ["work"]
        assert remote.refs()["work"] == box.git("rev-parse", "HEAD")
        assert {"a.py", "flow/reviewed-code/review_demo.md"} <= set(remote.files("work"))
        assert (box.git("status", "--porcelain"), box.worktrees()) == ("", [])

        pull.open, turns = False, box.turns()  # Merged, and its branch deleted.
        remote.git("branch", "-D", "work")
        assert "delivered and reviewed" in box.run("auto", "add a demo")
        assert pull.url in box.run("publish")
        assert "another name" in box.run("auto", "add something else", "--feature", "demo", code=2)
        assert (len(forge.pulls), remote.changed(), box.turns()) == (1, [], turns)


def test_the_chain_survives_a_kill_at_every_hand_off(box):
    kills = box.outside / "kills"
    # Each place kills flowplan the first time that it is reached, before the fix and after it.
    stop = program(
        box,
        box.outside / "stop",
        'place="$1$(grep -qs 2 "$CHECKOUT/a.py" && echo " again")"\n'
        'grep -qsx "$place" "$OUTSIDE/kills" && exit\n'
        'echo "$place" >> "$OUTSIDE/kills"; kill -9 "$(cat "$OUTSIDE/pid")"; exit 1',
    )
    turn = '$who$(grep -qs "Fix F1" <<< "$PROMPT" && echo " fix")'
    script(
        box,
        work="""if grep -q "Fix F1" <<< "$PROMPT"; then echo 'a = 2' > a.py
            cp "$OUTSIDE"/clean "$OUTSIDE"/review-code.md; else echo 'a = 1' > a.py; fi""",
        review=CRITICAL,
        before=f'{stop} "before {turn}" || exit',
        after=f'{stop} "after {turn}"',
    )
    box.write(box.outside / "clean", CLEAN)
    remote = connect(box, pr=True, commands_test=f'{stop} "before delivering $(cat a.py)"')
    in_checkout = '[ "$PWD" = "$CHECKOUT" ] || exit 0\n'
    program(box, box.root / ".git/hooks/pre-commit", f'{in_checkout}{stop} "after delivering"')
    program(
        box, box.root / ".git/hooks/post-commit", f'{in_checkout}{stop} "$(git log -1 --format=%s)"'
    )
    program(box, box.root / ".git/hooks/pre-push", f'{stop} "before pushing"')
    program(box, remote.path / "hooks/post-receive", f'echo >> pushes; {stop} "after pushing"')

    def kill():
        os.kill(int((box.outside / "pid").read_text()), signal.SIGKILL)

    with LoopbackForge("github", remote.path) as forge:
        box.env |= forge.env
        forge.fail(kill, times=1, on="GET")
        forge.fail(kill, times=1, on="POST")  # Which is carried out all the same.
        deaths = 0
        for command in cycle([REQUEST, ("auto", "demo")]):
            done = box.shell(
                ["sh", "-c", 'echo $$ > "$OUTSIDE/pid"; exec "$@"', "-", FLOWPLAN, *command]
            )
            if done.returncode != -signal.SIGKILL:
                break
            deaths += 1

    assert done.returncode == 0, done.stdout + done.stderr
    places = kills.read_text().splitlines()
    turns = [*STAGES, "1 fix", "review-code again"]
    assert {f"{when} {who}" for when in ("before", "after") for who in turns} < set(places)
    assert (len(places), deaths) == (22, 24), places
    # A document that was written before the kill is not asked for again.
    assert [stages(box).count(who) for who in ("discovery", "create-plan", "review-code")] == [
        2,
        2,
        4,
    ]
    assert remote.git("log", "--reverse", "--format=%s", "main..work").splitlines() == [
        "feat: add the module",
        "docs: record demo",
        "docs: review demo",
        "fix: address the review of demo",
        "docs: record demo",
        "docs: review demo",
    ]
    assert (remote.path / "pushes").read_text() == "\n" and len(forge.pulls) == 1
    assert "Fixed: F1" in box.read("flow/reviewed-code/review_demo.md")
    assert (box.git("status", "--porcelain"), box.worktrees()) == ("", [])


def test_a_stage_without_proof_stops_the_chain_and_nothing_is_published_before_review(box):
    script(box, before='[ "$who" = create-plan ] && exit')
    remote = connect(box)
    assert "asked 3 times" in box.run(*REQUEST, code=1)
    assert box.turns("create-plan") == ["work", "repair", "repair"]

    misfiled = 'FLOWPLAN_OUTPUT="${FLOWPLAN_OUTPUT/review_demo/review_other}"'
    script(box, before=misfiled)
    assert "review_demo.md" in box.run("auto", code=1)
    box.run("execute-plan", "demo")
    assert remote.changed() == []

    script(box, before=f'[ "$FLOWPLAN_TURN" = work ] && {misfiled}')
    box.run("auto", "demo")
    assert box.turns("review-code") == ["work", "repair", "repair", "work", "repair"]
    assert "exactly that name" in box.prompt("review-code", "repair")
    assert "flow/reviewed-code/review_other.md" not in remote.files("work")
    assert remote.changed() == ["work"]


def test_a_critical_finding_that_outlasts_its_one_round_of_fixes_is_high_risk(box):
    script(box, work="echo 'a = 1' >> a.py", review=CRITICAL + "### F2 (major) a.py:1: Slow\n")
    remote = connect(box)
    paused = box.json(*REQUEST, "--yes", code=9)["publication"]

    assert stages(box) == [*STAGES, "1", "review-code"]
    assert "Leaks accounts" in box.prompt("1") and "Slow" not in box.prompt("1")
    assert (paused["pauses"], paused["risk"]["reasons"][0]) == (
        ["risk"],
        "Open critical finding F1",
    )

    assert "Not published" in box.run("reject", "--yes")
    assert "flowplan publish demo" in box.run("auto", "demo")
    assert (len(box.turns()), remote.changed()) == (6, [])


def irreversible(box):
    """A check that the guard asks about. This `npm` only leaves a mark."""
    program(box, box.outside / "bin/npm", 'touch "$OUTSIDE/marker"')
    box.env["PATH"] = f"{box.outside / 'bin'}{os.pathsep}{box.env['PATH']}"
    script(box, phase(1, "Add a.py", "test -f a.py && npm publish"))
    return box.outside / "marker"


def test_an_irreversible_command_waits_for_a_person(box):
    marker, remote = irreversible(box), connect(box)
    assert "npm publish" in box.run(*REQUEST, "--yes", code=9)
    assert "--yes" in box.run("approve", code=9)
    assert "npm publish" in box.run("reject", "--yes", code=1)
    assert (marker.exists(), remote.changed()) == (False, [])

    box.run("auto", "demo", code=9)
    box.run("approve", "--yes")
    assert (marker.exists(), remote.changed()) == (True, ["work"])


def test_unguarded_autopilot_skips_the_guards_question_and_no_other(box):
    marker, remote = irreversible(box), connect(box, upstream=None, guarded_autopilot=False)
    assert box.json(*REQUEST, code=9)["publication"]["pauses"] == ["branch"]
    assert (marker.exists(), remote.changed()) == (True, [])


def test_a_question_in_discovery_becomes_an_assumption_and_a_refusal_never_publishes(box):
    asks = '[[ $who = discovery && $PROMPT != *"Which?"* ]] && echo "BLOCKED: Which?" && exit'
    script(box, phase(1, "Add a.py", "git stash"), before=asks)
    remote = connect(box)
    assert "guard refused" in box.run(*REQUEST, code=1)
    assert len(box.turns("discovery")) == 2
    assert "all its phases" in box.run("publish", "demo", "--yes", code=5)
    assert remote.changed() == []


def test_a_spent_budget_stops_stages_and_phases_until_it_is_raised(box, model, claude):
    model.script.documents["Plan"] = plan_text(phase(1, "Add 1.txt", "grep -q good 1.txt"))
    box.write("flow/discovery/discovery_demo_v1.md", "# Discovery\n")

    def stopped_at_the_cap(stage):
        box.settings(budget_usd=spent())
        asked = len(model.requests)
        assert "budget_usd" in box.run("auto", "demo", code=7)
        assert (len(model.requests), box.json("status", "demo")["next"]) == (asked, stage)
        box.settings(budget_usd=100)

    def spent():
        return Run(Project(box.root, box.root, box.root / ".git"), "demo").spent

    box.run("create-plan", "demo")
    stopped_at_the_cap("execute-plan")
    box.run("execute-plan", "demo")
    stopped_at_the_cap("review-code")
    assert "delivered and reviewed" in box.run("auto", "demo")
    assert model.script.turns == [("1", "work")]


def test_with_autopilot_on_a_typed_stage_carries_on(box):
    script(box, before='[ $who != review-code ] || [ -e "$OUTSIDE/quota" ] || exit 75')
    box.settings(autopilot=True)
    box.plan(phase(1, "From before this discovery", "false"))
    box.run("execute-plan", code=9)
    typed = ("discovery-plan", "add a demo", "--feature", "demo")

    box.run(*typed, code=7)
    (box.outside / "quota").touch()
    assert box.json(*typed)["next"] == "done"
    assert stages(box) == [*STAGES, "review-code"]

    assert box.json("create-plan", "demo")["next"] == "done"
    assert box.exists("flow/archive/plan_demo_v3.md")


def test_a_plan_written_by_hand_is_mended_and_never_planned_again(box):
    script(box)
    path = "flow/plans/plan_demo_v1.md"
    box.write(path, plan_text(phase(1, "Add a.py", needs="Phase 7", title="Add the module")))
    assert f"Mend the plan first. {path}:9: " in box.json("status")["note"]

    box.write(path, plan_text(phase(1, "Add a.py", title="Add the module")))
    box.run("execute-plan", "--yes")
    assert box.json("auto", "demo")["next"] == "done"
    assert stages(box) == ["1", "review-code"]
    assert "extra care: Add the module." in box.prompt("review-code")
    assert box.json("status", "demo")["command"] is None
