"""A person at a real terminal, under tmux."""

import os
import shutil
import tempfile

import pytest

from tests.support.needs import need
from tests.support.sandbox import phase, plan_text, wait_until


class Shell:
    def __init__(self, box, socket):
        self.box, self.socket = box, socket
        shell = "PS1='$ ' exec bash --norc --noprofile"
        self.tmux("new-session", "-d", "-x", "100", "-y", "50", shell)

    def tmux(self, *args):
        done = self.box.shell(["tmux", "-u", "-f", os.devnull, "-S", self.socket, *args])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-")

    def type(self, text, then):
        """Enter a line, and wait until `then` has appeared once more."""
        before = self.screen().count(then)
        self.tmux("send-keys", "-l", text + "\n")
        wait_until(lambda: self.screen().count(then) > before)


@pytest.fixture
def shell(box):
    need(shutil.which("tmux"), "tmux")
    # Not under tmp_path: a socket's path may be only about 100 bytes long.
    with tempfile.TemporaryDirectory() as folder:
        yield (shell := Shell(box, f"{folder}/socket"))
        shell.tmux("kill-server")


def test_a_person_comments_skips_interrupts_and_answers(box, shell):
    phases = [
        phase(1, "Add a", "test -f a", more="- [ ] (manual) Look at it"),
        phase(2, "Add b", "test -f b"),
        phase(3, "Add c"),
    ]
    (box.outside / "plan").write_text(plan_text(*phases))
    box.agent(
        """case "$who $PROMPT" in
        discovery*Blue*) echo Blue > "$FLOWPLAN_OUTPUT";;
        discovery*) echo "BLOCKED: Which colour?";;
        create-plan*) cp "$OUTSIDE/plan" "$FLOWPLAN_OUTPUT";;
        1*) until [ -e "$OUTSIDE/go" ]; do sleep 0.05; done; touch a;;
        3*Round*) touch c;;
        3*) echo "BLOCKED: Which shape?";;
        esac"""
    )
    shell.type("flowplan discovery-plan add a button --feature demo", then="Which colour?")
    shell.type("Blue", then="Write the plan now?")
    shell.type("y", then="Next: flowplan execute-plan demo")

    shell.type("flowplan execute-plan", then="Run these phases")
    shell.type("ok?", then="Type one of these numbers")  # Neither approves nor sends it back.
    shell.type("3", then="What should change?")
    shell.type("Fewer phases", then="Run these phases")
    assert "Fewer phases" in box.prompt("create-plan")
    shell.type("2", then="Skip which phase")
    shell.type("2", then="Run these phases")
    assert "will run without it: phase 3" in shell.screen()
    shell.type("Y", then="work on 1.1 (sonnet)")

    shell.tmux("send-keys", "C-c")
    wait_until(lambda: "All work is kept" in shell.screen())
    (box.outside / "go").touch()
    shell.type('flowplan execute-plan; echo "exit $?"', then="has a task for you")
    shell.type("y", then="Which shape?")
    shell.type("Round", then="exit 0")

    assert box.exists("a") and box.exists("c") and box.turns(2) == []
    assert shell.screen().count("Which shape?") == 1
