"""The real Claude Code program, in a home of its own and talking only to a scripted `Model`.

    with Model(script) as model, Claude(model, tmp_path / "home") as claude:
        result = claude.run(project, "/create-plan billing")  # claude -p; gives its result JSON

        terminal = claude.terminal(project)  # The interactive program, under tmux.
        terminal.type("/execute-plan billing")
        terminal.wait_for("Run this plan?")
        terminal.press("Down", "Enter")
        terminal.wait_until(lambda: (project / "billing.py").exists())

`claude.env` is the whole environment. Add to it before starting, pass it to a subprocess that uses
the SDK, or call `claude.adopt(monkeypatch)` to use the SDK in the test's own process.

Under pytest, the hooks of a `run` skip their slow start (see forking/). A terminal's do not.
"""

import contextlib
import importlib.util
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.needs import need
from tests.support.sandbox import FORKER

PROGRAM = Path(importlib.util.find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"
PATIENCE = 120  # Seconds. Only a failing test waits this long.
_KEY = "dummy-key-for-the-scripted-model"


class Claude:
    def __init__(self, model, home):
        self.model = model
        self.config = home / ".claude"
        self.config.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
        }
        self._terminals = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for terminal in self._terminals:
            terminal.close()

    def adopt(self, monkeypatch):
        """Make this the process's whole environment, which the SDK hands to the program."""
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def trust(self, folder):
        """Answer the first-run dialogs. Allow rules count only in a trusted folder."""
        file = self.config / ".claude.json"
        state = json.loads(file.read_text()) if file.exists() else {}
        state["hasCompletedOnboarding"] = True
        state["customApiKeyResponses"] = {"approved": [_KEY[-20:]], "rejected": []}
        project = state.setdefault("projects", {}).setdefault(str(folder.resolve()), {})
        project["hasTrustDialogAccepted"] = True
        file.write_text(json.dumps(state))

    def run(self, folder, prompt, *options, mode="default", trusted=True):
        """One `claude -p`. The answer has "result", "is_error", "permission_denials" and more."""
        if trusted:
            self.trust(folder)
        done = subprocess.run(
            [PROGRAM, "-p", "--output-format=json", f"--permission-mode={mode}", *options],
            input=prompt,
            cwd=folder,
            env=FORKER.for_hooks(self.env),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.stdout, f"claude exited {done.returncode}: {done.stderr}"
        return json.loads(done.stdout)

    def terminal(self, folder, *options, mode="default"):
        """The interactive program, ready for a prompt."""
        need(shutil.which("tmux"), "tmux")
        self.trust(folder)
        terminal = Terminal([PROGRAM, f"--permission-mode={mode}", *options], folder, self)
        self._terminals.append(terminal)
        terminal.wait_for("❯")
        return terminal


class Terminal:
    def __init__(self, command, folder, claude):
        self._claude = claude
        # Not under tmp_path: a socket's path may be only about 100 bytes long.
        self._sockets = Path(tempfile.mkdtemp(prefix="tmux"))
        size = ("-x", "200", "-y", "100")
        keep = ("set-option", "-g", "remain-on-exit", "on", ";")  # So a crash can be read.
        start = ("new-session", "-d", "-P", "-F", "#{pid} #{pane_pid}", *size, "-c", folder)
        pids = self._tmux(*keep, *start, *command).split()
        self._server, self.process = (psutil.Process(int(pid)) for pid in pids)

    def type(self, text):
        """Enter a prompt. It is pasted, so it may hold newlines."""
        before = self.screen()
        self._tmux("load-buffer", "-", ";", "paste-buffer", "-p", "-d", stdin=text)
        self.wait_until(lambda: self.screen() != before)
        self.press("Enter")

    def press(self, *keys):
        """Keys by their tmux names: Enter, Down, Escape, C-c, 1."""
        for key in keys:
            time.sleep(0.2)  # Keys that arrive together are read as a paste.
            self._tmux("send-keys", key)

    def screen(self):
        """What the terminal shows, and what has scrolled off it."""
        return self._tmux("capture-pane", "-p", "-J", "-S", "-").rstrip()

    def wait_for(self, text):
        """Wait until the screen holds the text, however it is wrapped, and return the screen."""
        wanted = " ".join(text.split())
        self.wait_until(lambda: wanted in " ".join(self.screen().split()), repr(text))
        return self.screen()

    def wait_until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self._claude.model.errors or time.monotonic() > deadline:
                raise AssertionError(f"Gave up waiting for {what}. The screen:\n{self.screen()}")
            time.sleep(0.1)

    def close(self):
        """End the program and all it started. `self.process.kill()` ends the program alone."""
        if not self._sockets.exists():
            return
        for process in (*self._server.children(recursive=True), self._server):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(self._sockets)

    def _tmux(self, *args, stdin=""):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._sockets / "socket", *args]
        done = subprocess.run(
            command, input=stdin, env=self._claude.env, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout
