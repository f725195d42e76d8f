"""The whole ladder on a sample project, through the same code as any other run."""

import os
import shlex
import shutil
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from flowplan.cli.session import climb
from flowplan.git.repo import Repo
from flowplan.ladder import configuring
from flowplan.ladder.terminal import Ladder
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project

_REQUEST = "Let the cart take a percentage discount, and print a receipt that shows it"


def run_demo(live: bool, keep: Path | None, as_json: bool) -> int:
    if keep and keep.exists():
        raise BadInput(f"{keep} exists already. Name a new folder.")
    with tempfile.TemporaryDirectory(prefix="flowplan-demo-") as temporary:
        folder, started_in = (keep or Path(temporary, "shop")).resolve(), Path.cwd()
        _make_sample(folder, live)
        os.chdir(folder)
        try:
            return climb(lambda ladder: _climb(ladder, live, keep), as_json)
        finally:
            os.chdir(started_in)


def _make_sample(folder: Path, live: bool) -> None:
    source = Path(str(files("flowplan") / "templates" / "demo"))
    shutil.copytree(source / "project", folder, ignore=shutil.ignore_patterns("__pycache__"))
    repo, python = Repo(folder), shlex.quote(sys.executable)
    repo.run("init", "--quiet")
    repo.run("add", "--all")
    repo.run("update-ref", "HEAD", repo.store(repo.run("write-tree"), None, "A small shop\n"))
    settings = ["commands.test=python3 -m unittest -q"]
    if not live:
        agent = f"{python} {shlex.quote(str(source / 'recorded_agent.py'))}"
        settings += ["provider=command", f"commands.agent={agent}"]
    configuring.configure(find_project(folder), settings, [], False, True)


def _climb(ladder: Ladder, live: bool, keep: Path | None) -> None:
    agent = "Claude" if live else "a recording, so no model is called (--live uses Claude)"
    ladder.screen.say(f"The agent is {agent}. Gates, worktrees, checks and merges are real.")
    ladder.screen.say(f'$ flowplan auto "{_REQUEST}"')
    ladder.result["agent"] = "claude" if live else "recorded"
    ladder.start_auto(_REQUEST, "receipts")
    gone = "The sample is removed now. To look at it, add --keep FOLDER."
    ladder.screen.say(f"The sample and its documents are in {keep}." if keep else gone)
