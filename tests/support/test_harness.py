"""The harness itself: other tests believe what it tells them."""

import subprocess

import pytest

from tests.support.claude import Claude
from tests.support.model import Model, call, in_order


def test_the_terminal_takes_a_prompt_and_an_answer(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    script = in_order(call("Bash", command="touch made"), "All finished.")
    with Model(script) as model, Claude(model, tmp_path / "home") as claude:
        terminal = claude.terminal(folder)
        terminal.type("it's `two`\nlines; é")
        terminal.wait_for("Do you want to proceed?")
        assert not (folder / "made").exists()
        terminal.press("Enter")
        terminal.wait_for("All finished.")
    assert "it's `two`\nlines; é" in model.requests[0].latest
    assert (folder / "made").exists()


def test_parallel_sub_agents_are_told_apart(tmp_path):
    def script(request):
        if request.is_subagent or request.step:
            return "Done."
        agent = {"description": "Work", "isolation": "worktree", "run_in_background": False}
        return [call("Agent", prompt=prompt, **agent) for prompt in ("One.", "Two.")]

    folder = tmp_path / "project"
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", *identity, "commit", "--allow-empty", "-qm."], cwd=folder, check=True)
    with Model(script) as model, Claude(model, tmp_path / "home") as claude:
        assert claude.run(folder, "Go.")["result"] == "Done."
    first, one, two, last = model.requests
    assert first.cwd == folder and one.agent_id != two.agent_id
    assert all(agent.cwd.name == f"agent-{agent.agent_id}" for agent in (one, two))
    assert [result.tool for result in last.results] == ["Agent", "Agent"]


def test_a_script_that_raises_fails_the_test(tmp_path):
    with pytest.raises(ZeroDivisionError), Model(lambda request: 1 / 0) as model:
        Claude(model, tmp_path / "home").run(tmp_path, "Go.")
