"""A real git repository to run the real `flowplan` in, with a shell script as the agent.

    box.plan(phase(1, "Add a", "test -f a"), phase(2, "Add b", "test -f b", needs="None"))
    box.agent('case $FLOWPLAN_PHASE in 1) touch a;; 2) touch b;; esac')
    summary = box.json("execute-plan", "--yes")
    assert box.turns() == [("1", "work"), ("2", "work")]

Scripts and checks can keep things in `$OUTSIDE`, and reach the user's checkout as `$CHECKOUT`.

Under pytest, `run` and `json` skip flowplan's slow start (see forking/). To test the start itself,
or signals, use `box.shell([FLOWPLAN, ...])` or `box.start`.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from tests.support.forking import Forker

FLOWPLAN = Path(sysconfig.get_path("scripts"), "flowplan")
PATIENCE = 120  # Seconds. Only a failing test waits this long.
_COMMON_ENV = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "LANG": "C.UTF-8",
    "GIT_CONFIG_NOSYSTEM": "1",
}
FORKER = Forker(_COMMON_ENV)


def phase(number, task, verify=None, *, needs=None, title=None, more=""):
    lines = [f"### Phase {number}: {title or f'Part {number}'}"]
    lines += [f"**Dependencies**: {needs}"] if needs else []
    lines += ["", f"- [ ] {task}"]
    lines += [f"  <verify>{verify}</verify>"] if verify else []
    return "\n".join([*lines, more, ""])


def plan_text(*phases):
    return "# Plan: Demo\n\n## Intent\n**Goal**: Show it.\n\n## Phases\n\n" + "\n".join(phases)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.02)
    return found


class Sandbox:
    def __init__(self, folder, name="project", *, clone_of=None, first_commit=True):
        self.root = folder / name
        self.outside = folder / f"{Path(name).name}-outside"
        self.outside.mkdir(parents=True)
        (self.outside / ".gitconfig").write_text(
            "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n"
        )
        self.env = _COMMON_ENV | {
            "HOME": str(self.outside),
            "OUTSIDE": str(self.outside),
            "CHECKOUT": str(self.root),
        }
        self.root.mkdir(parents=True)
        if clone_of:
            self.git("clone", "-q", clone_of, ".")
            return
        self.git("init", "-q")
        self.write("README.md", "A project.\n")
        if first_commit:
            self.commit()

    def git(self, *args, cwd=None):
        done = self.shell(["git", *args], cwd=cwd)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="Work by hand"):
        self.git("add", "-A")
        self.git("commit", "-qm", message)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def exists(self, name):
        return (self.root / name).exists()

    def settings(self, **values):
        """Add to flow/.flowconfig by hand. `commands_test` is `commands.test`."""
        path = self.root / "flow" / ".flowconfig"
        new = {key.replace("commands_", "commands."): value for key, value in values.items()}
        lines = path.read_text().splitlines() if path.exists() else []
        lines = [line for line in lines if line.partition(":")[0] not in new]
        lines += [f"{key}: {json.dumps(value)}" for key, value in new.items()]
        self.write(path, "\n".join(lines) + "\n")

    def plan(self, *phases, feature="demo", version=1):
        """Write a plan, and a discovery if the feature has none."""
        if not list(self.root.glob(f"flow/*/discovery_{feature}_v1.md")):
            self.write(f"flow/discovery/discovery_{feature}_v1.md", "# Discovery\n")
        return self.write(f"flow/plans/plan_{feature}_v{version}.md", plan_text(*phases))

    def agent(self, script):
        """Bash, run for each turn with the prompt in `$PROMPT`. It may be replaced between runs."""
        (self.outside / "agent.sh").write_text(
            'PROMPT=$(cat)\nwho="${FLOWPLAN_PHASE:-$FLOWPLAN_STAGE}"\n'
            'echo "$who $FLOWPLAN_TURN" >> "$OUTSIDE/turns"\n'
            'printf "%s\\n" "$PROMPT" > "$OUTSIDE/prompt-$who-$FLOWPLAN_TURN"\n'
            f"{script}\n"
        )
        command = f"bash {shlex.quote(str(self.outside / 'agent.sh'))}"
        self.settings(provider="command", commands_agent=command)

    def turns(self, who=None):
        """(phase or stage, kind) for every turn so far; or just the kinds, for one of them."""
        log = self.outside / "turns"
        found = (
            [tuple(line.split()) for line in log.read_text().splitlines()] if log.exists() else []
        )
        return found if who is None else [kind for name, kind in found if name == str(who)]

    def prompt(self, who, kind="work"):
        return (self.outside / f"prompt-{who}-{kind}").read_text()

    def shell(self, command, cwd=None, *, may_fork=False, **options):
        if may_fork and FORKER.suits(self.env):
            return FORKER.run(command, cwd or self.root, self.env, PATIENCE)
        return subprocess.run(
            command,
            cwd=cwd or self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **options,
        )

    def run(self, *args, code=0, cwd=None):
        """Run flowplan, require its exit code, and return all that it printed."""
        done = self._flowplan(args, code, cwd)
        return done.stdout + done.stderr

    def json(self, *args, code=0, cwd=None):
        return json.loads(self._flowplan([*args, "--json"], code, cwd).stdout)

    def _flowplan(self, args, code, cwd):
        done = self.shell([FLOWPLAN, *args], cwd, may_fork=True)
        said = done.stdout + done.stderr
        assert done.returncode == code, f"exit {done.returncode}, not {code}:\n{said}"
        assert "flowplan has a bug" not in said, said
        return done

    def start(self, *args):
        """flowplan in the background, for a test to wait for or kill."""
        return subprocess.Popen(
            [FLOWPLAN, *args],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # A suite that was started in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            text=True,
        )

    def statuses(self, feature="demo"):
        return {row["id"]: row["status"] for row in self.json("status", feature)["phases"]}

    def worktrees(self):
        """Besides the checkout itself."""
        listed = self.git("worktree", "list", "--porcelain").splitlines()
        return [Path(line[9:]) for line in listed if line.startswith("worktree ")][1:]
