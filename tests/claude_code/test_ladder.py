"""The whole ladder in the real Claude Code program, against a scripted model."""

import threading

from tests.support.sandbox import PATIENCE

TURNS = [("1", "work"), ("2", "repair"), ("2", "work"), ("3", "work")]


def in_parallel(model):
    """Make phases 1 and 2 each wait for the other to start."""
    script, both = model.script, threading.Barrier(2)
    work = script.work

    def waiting(request, phase_id):
        if phase_id in "12" and request.step == 0:
            both.wait(PATIENCE)
        return work(request, phase_id)

    script.work = waiting


def leading(model):
    return [request for request in model.requests if not request.is_subagent]


def assert_finished(box, model):
    assert sorted(model.script.turns) == TURNS
    assert [box.read(f"{n}.txt") for n in "123"] == ["good\n"] * 3
    assert box.json("status", "demo")["next"] == "done"
    assert box.worktrees() == []
    assert box.git("branch", "--format=%(refname:short)") == "main"
    assert not box.exists(".flowplan/active")


def test_four_commands_without_a_screen(box, model, claude):
    in_parallel(model)
    claude.run(box.root, "/discovery-plan three files --feature demo")
    claude.run(box.root, "/create-plan")
    before = len(leading(model))
    report = claude.run(box.root, "/execute-plan --yes")["result"]
    assert len(leading(model)) - before == 3  # One for each wave, and one for the report.
    claude.run(box.root, "/review-code")

    assert "demo: delivered" in report and "1 repair" in report
    assert {request.model.split("-")[1] for request in model.requests if request.is_subagent} == {
        "sonnet"
    }
    assert_finished(box, model)


def test_four_commands_in_the_interactive_terminal(box, model, claude):
    in_parallel(model)
    terminal = claude.terminal(box.root)
    terminal.type("/discovery-plan three files --feature demo")
    terminal.wait_for("Over to you.")
    terminal.type("/create-plan @flow/discovery/discovery_demo_v1.md ")
    terminal.wait_until(lambda: terminal.screen().count("Over to you.") == 2)
    before = len(leading(model))
    terminal.type("/execute-plan")
    assert "check: grep -q good 2.txt" in terminal.wait_for("Not now")
    assert model.script.turns == []
    terminal.press("Enter")
    terminal.wait_for("demo: delivered")
    terminal.wait_until(lambda: terminal.screen().rpartition("demo: delivered")[2].count("Over"))
    assert len(leading(model)) - before <= 3 + 2 + 3  # Phases, waves, and three more.
    terminal.type("/review-code")
    terminal.wait_for("no open findings")
    terminal.wait_until(lambda: not box.exists(".flowplan/active"))
    assert_finished(box, model)


def test_four_commands_through_the_claude_provider(box, model, claude):
    in_parallel(model)
    box.run("discovery-plan", "three files", "--feature", "demo")
    box.run("create-plan")
    assert box.json("execute-plan", "--yes")["cost_usd"] > 0
    box.run("review-code")
    assert_finished(box, model)
