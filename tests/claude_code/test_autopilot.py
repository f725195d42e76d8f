"""The chain, in the real Claude Code program."""

import threading

from tests.support.model import call
from tests.support.sandbox import PATIENCE, Sandbox, phase, plan_text

SMALL = plan_text(phase(1, "Add 1.txt", "grep -q good 1.txt"))


def with_remote(box, *, upstream):
    remote = box.outside / "remote.git"
    box.git("init", "-q", "--bare", remote)
    box.git("remote", "add", "origin", remote)
    box.run("config", "push=true")
    box.commit()
    box.git("push", "-q", "origin", "main")
    if upstream:
        box.git("switch", "-qc", "work")
        box.git("push", "-qu", "origin", "work")
    return remote


def test_one_line_ends_in_a_reviewed_and_pushed_feature(box, model, claude):
    remote, work = with_remote(box, upstream=True), model.script.work

    def needing_permission(request, key):
        reply = work(request, key)
        return (
            [call("Bash", command="python3 -c 'print(1)'"), reply] if request.step == 0 else reply
        )

    model.script.work = needing_permission
    terminal = claude.terminal(box.root)
    terminal.type("/flow add three files")
    screen = terminal.wait_for("three_files is delivered and reviewed")

    pushed = box.git("ls-tree", "-r", "--name-only", "work", cwd=remote).split()
    assert {"3.txt", "flow/reviewed-code/review_three_files.md"} <= set(pushed)
    assert "Each phase goes to a fresh agent" not in screen  # Instructions stay off the screen.
    assert box.git("status", "--porcelain") == ""


def test_a_critical_finding_is_fixed_and_an_unchosen_branch_pauses(box, model, claude):
    remote, lead, script = with_remote(box, upstream=False), model.script.lead, model.script

    def reviewing(request):
        fixed = len(script.turns) > 1
        script.documents["Review"] = "# Review\n" + "### F1 (critical) 1.txt:1: Leaks\n" * (
            not fixed
        )
        return lead(request)

    work = script.work
    script.work = lambda request, key: work(request, "fix" if "Fix F1" in request.text else key)
    script.documents["Plan"], script.lead = SMALL, reviewing
    report = claude.run(box.root, "/flow add one file")["result"]

    assert "nobody has chosen a branch" in report and len(script.turns) == 2
    assert "Phase 1: Part 1 (checks passed)" in report  # Said two stages before the last word.
    assert "Fixed: F1" in box.read("flow/reviewed-code/review_one_file.md")
    assert box.git("branch", cwd=remote).split() == ["*", "main"]
    assert "Pushed to origin/mine" in claude.run(box.root, "/flow -approve --branch mine")["result"]


def test_an_irreversible_command_pauses_the_chain(box, model, claude):
    box.write(box.outside / "bin/npm", '#!/bin/sh\ntouch "$OUTSIDE/published"\n').chmod(0o755)
    publish, work = f"{box.outside}/bin/npm publish", model.script.work
    model.script.work = lambda request, key: (
        call("Bash", command=publish) if request.step == 0 else work(request, key)
    )
    model.script.documents["Plan"] = plan_text(phase(1, "Publish", 'test -e "$OUTSIDE/published"'))

    assert "irreversible" in claude.run(box.root, "/flow add one file")["result"]
    assert not (box.outside / "published").exists()
    assert "delivered and reviewed" in claude.run(box.root, "/flow -approve")["result"]
    assert (box.outside / "published").exists()


def test_a_stage_that_leaves_no_proof_is_asked_again_twice(box, model, claude):
    lead = model.script.lead
    model.script.lead = lambda request: lead(request) if "Repeat it" in request.latest else "Done!"
    report = claude.run(box.root, "/flow add one file")["result"]
    assert sum("has not been written" in request.latest for request in model.requests[:3]) == 2
    assert len(model.requests) == 4 and "asked 3 times" in report

    model.script.lead, model.script.documents["Plan"] = lead, SMALL
    assert "delivered and reviewed" in claude.run(box.root, "/flow one_file")["result"]


def test_with_autopilot_on_only_a_feature_request_starts_it(box, model, claude):
    model.script.documents["Plan"] = SMALL
    claude.run(box.root, "/flow autopilot=true")
    for prompt in ("How does the README get built?", "fix the typo in the README"):
        claude.run(box.root, prompt)
        assert "autopilot is on" not in model.requests[-1].text

    lead = model.script.lead
    model.script.lead = lambda request: "Edited."  # The model takes this one for a small edit.
    claude.run(box.root, "make the heading bold")
    assert len(model.requests) == 3 and box.json("status")["features"] == []

    model.script.lead = lead
    assert "delivered and reviewed" in claude.run(box.root, "add one file")["result"]


def test_escape_stops_the_chain(box, model, claude):
    lead, planning, over = model.script.lead, threading.Event(), threading.Event()

    def slow(request):
        if "# Plan" in request.latest:
            planning.set()
            over.wait(PATIENCE)
        return lead(request)

    model.script.lead = slow
    terminal = claude.terminal(box.root)
    terminal.type("/flow add three files")
    terminal.wait_until(planning.is_set)
    terminal.press("Escape")
    terminal.wait_until(lambda: not box.exists(".flowplan/active"))
    model.script.lead = lambda request: "Just chatting."
    over.set()
    terminal.type("Never mind that now.")
    terminal.wait_for("Just chatting.")
    assert box.json("status")["next"] == "create-plan"
    assert "has not been written" not in model.requests[-1].text


def test_pulled_settings_hold_autopilot_back_but_not_a_small_edit(tmp_path, box, model, claude):
    teammate = Sandbox(tmp_path, "teammate", clone_of=box.root)
    teammate.settings(autopilot=True, commands_test="true")
    teammate.commit()
    (box.root / "flow/.flowconfig").unlink()
    box.git("pull", "-q", teammate.root, "main")

    claude.run(box.root, "make the heading bold")
    note = model.requests[-1].latest
    assert "just answer it" in note and "arrived through git" in note
    assert "flowplan's report" not in note
    shown = claude.run(box.root, "/flow -approve")["result"]
    assert "commands.test: true" in shown and "/flow -approve --yes" in shown
    assert "Confirmed" in claude.run(box.root, "/flow -approve --yes")["result"]
