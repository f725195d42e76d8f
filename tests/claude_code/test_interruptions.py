"""What a user or a model does to a run that is under way, in the real Claude Code program."""

import re

from tests.support.model import call
from tests.support.sandbox import phase

ONE = phase(1, "Add 1.txt", "grep -q good 1.txt")


def test_a_run_stays_guarded_through_a_second_process_and_a_clear(box, model, claude):
    box.plan(ONE, phase(2, "Add 2.txt", "test -f 2.txt"))
    script, work, lead, sent = model.script, model.script.work, model.script.lead, []

    def straying(request, key):
        stray = call("Bash", command=f"echo x > {box.root}/stray")
        return stray if request.step == 1 else work(request, key)

    def chatty(request):
        sent.extend(result for result in request.results if result.tool == "SendMessage")
        agent = re.search(r"agentId: (\w+)", request.latest)
        message = agent and call("SendMessage", to=agent[1], message="Hurry.", summary="Hurry")
        return message or lead(request)

    script.work, script.lead = straying, chatty
    held, go_on = script.hold("1")
    terminal = claude.terminal(box.root)
    terminal.type("/execute-plan --yes")
    terminal.wait_until(held.is_set)
    terminal.wait_for("Over to you.")

    (transcript,) = claude.config.glob("projects/*/*.jsonl")
    refusal = claude.run(box.root, "/execute-plan", "--resume", transcript.stem)["result"]
    assert "being worked on" in refusal and "`/flow -status demo`" in refusal
    terminal.type("/clear")
    terminal.wait_until(lambda: "Over to you." not in terminal.screen())
    go_on.set()

    terminal.wait_for("demo: delivered")
    assert script.turns == [("1", "work"), ("2", "work")]
    assert not box.exists("stray") and box.worktrees() == []
    assert sent and all(result.failed for result in sent)


def test_escape_during_the_final_checks_stops_the_run(box, model, claude):
    box.plan(ONE)
    box.settings(commands_test='[ -e 1.txt ] && mkdir "$OUTSIDE/once" && sleep 100; true')
    terminal = claude.terminal(box.root)
    terminal.type("/execute-plan --yes")
    terminal.wait_until((box.outside / "once").exists)
    terminal.wait_for("flowplan is checking")
    terminal.press("Escape")
    terminal.wait_for("You stopped the run.")
    assert not box.exists("1.txt")

    assert box.json("execute-plan")["delivered"]  # The terminal takes it over.
    assert model.script.turns == [("1", "work")] and box.worktrees() == []


def test_an_agent_that_is_woken_after_its_run_can_do_nothing(box, model, claude):
    box.plan(ONE)
    box.settings(thread_worktrees=False, agent_shell="allow")
    work, wait = model.script.work, 'until [ -e "$OUTSIDE/go" ]; do sleep 0.1; done'

    def lingering(request, key):
        if request.step == 0:
            return [call("Bash", command=wait, run_in_background=True), work(request, key)]
        return model.script.writes(request, "late") if request.step == 2 else "Done."

    def late_results():
        return [r.results for r in model.requests if r.is_subagent and r.step == 3]

    model.script.work = lingering
    terminal = claude.terminal(box.root)
    terminal.type("/execute-plan --yes")
    terminal.wait_for("demo: delivered")
    (box.outside / "go").touch()
    terminal.wait_until(late_results)
    assert "No run needs this agent" in late_results()[0][0].text
    assert not box.exists("late.txt")
