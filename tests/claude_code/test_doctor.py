import json
import os
import shutil

import pytest

from flowplan.claude_code.doctor import diagnose
from flowplan.claude_code.install import install
from flowplan.claude_code.places import LOCAL_SETTINGS
from flowplan.project.layout import find_project
from tests.claude_code.test_install import git, install_at, put
from tests.support.claude import PROGRAM, Claude
from tests.support.model import Model


@pytest.fixture
def programs(tmp_path):
    """First on PATH, so that a `claude` of the developer's own plays no part."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "claude").symlink_to(PROGRAM)
    return folder


@pytest.fixture
def project(tmp_path, programs, monkeypatch):
    with Model() as model:
        Claude(model, tmp_path / "home").adopt(monkeypatch)
        monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
        git(tmp_path, "init", "repo")
        yield find_project(tmp_path / "repo")
    assert not model.requests and not model.side_requests


def stand_in(path, script):
    path.unlink(missing_ok=True)
    put(path, f"#!/bin/sh\n{script}\n").chmod(0o755)


def faults(project):
    found = {finding.name: finding for finding in diagnose(project) if not finding.ok}
    assert all(finding.fix for finding in found.values())
    return found


def test_all_is_well_after_init(project):
    assert faults(project).keys() == {"slash commands", "hooks"}
    install(project)
    assert not faults(project)


def test_none_of_the_repositorys_commands_runs(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    ran = project.root / "ran"
    put(project.settings_file, f"commands.setup: touch {ran}\ncommands.test: touch {ran}\n")
    put(project.root / ".claude/settings.json", json.dumps({"apiKeyHelper": f"touch {ran}"}))
    install(project)
    diagnose(project)
    assert not ran.exists()


def test_old_programs_are_named(project, programs):
    stand_in(programs / "claude", "echo '2.1.99 (Claude Code)'")
    stand_in(programs / "git", "echo git version 2.9.5")
    found = faults(project)
    assert "2.9.5" in found["git"].detail and "2.1.99" in found["Claude Code"].detail


def test_a_sign_in_is_needed_unless_another_program_is_the_agent(project, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    fix = faults(project)["sign-in"].fix
    assert "claude auth login" in fix and "provider=acp" in fix
    put(project.settings_file, "provider: command\n")
    assert "commands.agent" in faults(project)["settings"].detail
    put(project.settings_file, "provider: command\ncommands.agent: my-agent\n")
    assert not faults(project).keys() & {"sign-in", "settings"}


def test_hooks_that_would_not_run_are_found(project, tmp_path, monkeypatch):
    def trouble():
        return faults(project)["hooks"].detail

    program = install_at(monkeypatch, tmp_path / "old")
    install(project)
    stand_in(program, "echo No module named flowplan >&2; exit 1")
    assert "No module named flowplan" in trouble()

    put(project.root / ".claude/settings.json", '{"disableAllHooks": true}')
    assert ".claude/settings.json turns all hooks off" in trouble()

    shutil.rmtree(program.parent)
    install_at(monkeypatch, tmp_path / "new")
    assert "another install" in trouble()

    put(project.root / LOCAL_SETTINGS, "{")
    assert "cannot be read" in trouble()
