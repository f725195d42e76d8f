import json
import shutil
import subprocess

import pytest

from flowplan.claude_code import places, status_setting
from flowplan.claude_code.install import install, project_for_init, uninstall
from flowplan.claude_code.mcp_config import ENTRY, SERVERS, SKILL
from flowplan.claude_code.places import LOCAL_SETTINGS
from flowplan.claude_code.wiring import wanted_settings
from flowplan.project.errors import FlowError
from flowplan.project.known import known_projects
from flowplan.project.layout import find_project
from flowplan.project.settings import load_settings
from tests.support.claude import Claude
from tests.support.model import Model

COMMAND = ".claude/commands/create-plan.md"
THEIRS = {
    "model": "opus",
    "env": {"GREETING": "olá"},
    "permissions": {"allow": ["Bash(make *)", "Bash(flowplan status *)"], "deny": []},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    "worktree": {"baseRef": "fresh"},
}


def git(folder, *args):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", *args]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(root):
    git(root, "add", ".")
    git(root, "commit", "-m", "All")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def contents(root):
    """Every file and folder outside .git, and git's own list of exclusions."""
    paths = [p for p in root.rglob("*") if ".git" not in p.parts] + [root / ".git/info/exclude"]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def settings_of(project):
    return json.loads((project.root / LOCAL_SETTINGS).read_text())


def install_at(monkeypatch, folder):
    """Stand in for an install whose hook program notes a slash command and blocks it."""
    script = '#!/bin/sh\nif grep command_args >> "$0.log"; then exit 2; fi\n'
    program = put(folder / "flowplan-hook", script)
    program.chmod(0o755)
    monkeypatch.setattr("sysconfig.get_path", lambda *args: str(folder))
    return program


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "home/.claude"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    root = tmp_path / "First Last" / "it's é"
    put(root / "package.json", '{"scripts": {"test": "jest", "lint": "eslint ."}}')
    git(root, "init")
    commit_all(root)
    return find_project(root)


def test_init_writes_what_to_commit_and_hides_what_is_this_machines(project, monkeypatch):
    monkeypatch.setenv("PATH", shutil.which("git").removesuffix("/git"))
    report = install(project)
    assert report.hooked and not report.left_alone
    assert report.commands == {"lint": "npm run lint", "test": "npm test"}
    assert load_settings(project).commands == report.commands
    assert settings_of(project) == wanted_settings(places.hook_program())
    seen_by_git = set(git(project.root, "ls-files", "-o", "--exclude-standard").splitlines())
    assert seen_by_git == set(report.written) - {LOCAL_SETTINGS}
    assert {COMMAND, ".claude/agents/flowplan-phase.md", "flow/.flowconfig"} <= seen_by_git


def test_the_second_init_changes_nothing_and_uninstall_undoes_both(project):
    before = contents(project.root)
    first = install(project)
    installed = contents(project.root)
    second = install(project)
    assert (second.written, second.removed, contents(project.root)) == ([], [], installed)
    status_setting.turn_on(project)
    assert sorted(uninstall(project).removed) == sorted(first.written)
    assert contents(project.root) == before
    assert not uninstall(project).removed


def test_the_users_own_settings_win_and_come_back_as_they_were(project):
    text = json.dumps(THEIRS, indent=4, ensure_ascii=False) + "\n"
    path = put(project.root / LOCAL_SETTINGS, text)
    assert list(install(project).left_alone) == ["worktree.baseRef"]
    merged = settings_of(project)
    assert merged["worktree"] == THEIRS["worktree"] and merged["env"]["GREETING"] == "olá"
    assert merged["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert len(merged["hooks"]["Stop"]) == 2
    assert merged["permissions"]["allow"].count("Bash(flowplan status *)") == 1
    uninstall(project)
    assert path.read_text() == text


def test_a_value_in_the_teams_settings_is_not_overridden(project):
    put(project.root / ".claude/settings.json", json.dumps({"worktree": THEIRS["worktree"]}))
    assert "worktree.baseRef" in install(project).left_alone
    assert "worktree" not in settings_of(project)


def test_what_the_user_adds_after_init_outlives_uninstall_and_stays_out_of_git(project):
    install(project)
    settings, mine = settings_of(project), {"type": "command", "command": "say done"}
    settings["permissions"]["allow"].append("Bash(make *)")
    settings["hooks"]["Stop"][0]["hooks"].append(mine)
    settings["worktree"]["baseRef"] = "fresh"
    put(project.root / LOCAL_SETTINGS, json.dumps(settings))
    uninstall(project)
    assert settings_of(project) == {
        "hooks": {"Stop": [{"hooks": [mine]}]},
        "permissions": {"allow": ["Bash(make *)"]},
        "worktree": {"baseRef": "fresh"},
    }
    assert not git(project.root, "status", "--porcelain")


@pytest.mark.parametrize("broken", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}'])
def test_broken_settings_and_an_edited_command_are_left_alone_and_named(project, broken):
    theirs = {LOCAL_SETTINGS: broken, COMMAND: "Mine.", "flow/.flowconfig": "max_parallel: many"}
    for name, text in theirs.items():
        put(project.root / name, text)
    for _ in range(2):
        report = install(project)
        assert report.left_alone.keys() == theirs.keys() and not report.hooked
    assert not report.written
    uninstall(project)
    assert {name: (project.root / name).read_text() for name in theirs} == theirs


def test_settings_that_are_in_git_get_no_hooks(project):
    path = put(project.root / LOCAL_SETTINGS, "{}")
    commit_all(project.root)
    assert "git rm --cached" in install(project).left_alone[LOCAL_SETTINGS]
    assert path.read_text() == "{}"


def test_a_skill_that_hides_a_command_is_named(project):
    put(project.root / ".claude/skills/flow/SKILL.md", "")
    assert list(install(project).left_alone) == [".claude/skills/flow/SKILL.md"]


@pytest.mark.parametrize("manifest_lost", [False, True])
def test_a_moved_install_replaces_its_hooks(project, tmp_path, monkeypatch, manifest_lost):
    install_at(monkeypatch, tmp_path / "it's old")
    install(project)
    if manifest_lost:
        shutil.rmtree(project.state)
    program = install_at(monkeypatch, tmp_path / "new")
    assert install(project).written == [LOCAL_SETTINGS]
    assert settings_of(project) == wanted_settings(program)


def test_an_upgrade_replaces_only_files_that_nobody_edited(project, monkeypatch):
    names = [f".claude/commands/{name}.md" for name in ("edited", "plain", "retired")]
    monkeypatch.setattr(places, "shipped_files", lambda: dict.fromkeys(names, b"old\n"))
    install(project)
    edited, plain, retired = names
    put(project.root / edited, "Mine.")
    put(project.root / plain, "old\r\n")
    monkeypatch.setattr(places, "shipped_files", lambda: {edited: b"new", plain: b"new"})
    report = install(project)
    assert (report.written, report.removed, [*report.left_alone]) == ([plain], [retired], [edited])
    assert edited in uninstall(project).left_alone
    assert (project.root / edited).read_text() == "Mine."


def test_commands_that_are_set_stay(project):
    put(project.settings_file, "# Ours\ncommands.test: make check\n")
    assert install(project).commands == {"lint": "npm run lint", "test": "make check"}
    uninstall(project)
    assert project.settings_file.read_text().startswith("# Ours\ncommands.test: make check\n")


def test_uninstall_keeps_documents_and_what_hides_them(project):
    install(project)
    put(project.flow / "plans/plan_a_v1.md", "# Plan")
    before = contents(project.flow)
    assert "flow/" in uninstall(project).left_alone
    assert contents(project.flow) == before and not (project.root / ".claude").exists()


def test_a_teammate_gets_hooks_and_no_change_to_commit(project, tmp_path):
    put(project.root / "package.json", '{"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}')
    (project.root / "node_modules").mkdir()
    install(project)
    commit_all(project.root)
    assert not git(project.root, "ls-files", "*settings*")
    git(tmp_path, "clone", "-c", "core.autocrlf=true", project.root, "clone")
    clone = find_project(tmp_path / "clone")
    report = install(clone)
    assert (report.written, report.left_alone) == ([LOCAL_SETTINGS], {})
    assert not git(clone.root, "status", "--porcelain")
    assert uninstall(clone).removed == [LOCAL_SETTINGS]


def test_each_of_the_users_worktrees_is_set_up_apart(project, tmp_path):
    git(project.root, "worktree", "add", tmp_path / "second")
    second = find_project(tmp_path / "second")
    written = install(project).written
    install(second)
    assert sorted(uninstall(second).removed) == sorted(written)
    assert "settings.local" not in git(project.root, "status", "--porcelain", "-uall")
    assert sorted(uninstall(project).removed) == sorted(written)


def test_a_place_that_cannot_be_written_is_a_plain_error(project):
    put(project.root / ".claude", "A file.")
    with pytest.raises(FlowError, match=r"Cannot change .*\.claude"):
        install(project)


@pytest.mark.parametrize(
    ("start", "root"),
    [("apps/web", "apps/web"), ("apps/web/src", "apps/web"), ("docs", ""), ("node_modules/a", "")],
)
def test_only_a_folder_with_its_own_manifest_is_its_own_project(project, start, root):
    for name in ("apps/web/package.json", "apps/web/src/a", "docs/Makefile"):
        put(project.root / name, "{}")
    put(project.root / "node_modules/a/package.json", "{}")
    install(project)
    chosen = project_for_init(project.root / start)
    assert chosen == project._replace(root=project.root / root)
    install(chosen)
    assert find_project(project.root / start) == chosen


@pytest.mark.parametrize("below", ["", "apps/[web]"])
def test_claude_code_calls_the_installed_hook(project, tmp_path, monkeypatch, below):
    program = install_at(monkeypatch, tmp_path / "it's é" / "my bin")
    root = put(project.root / below / "go.mod", "").parent
    install(project_for_init(root))
    assert "settings.local" not in git(root, "status", "--porcelain", "-uall")
    with Model() as model, Claude(model, tmp_path / "home") as claude:
        claude.run(root, "/create-plan billing")
    assert '"command_args":"billing"' in program.with_suffix(".log").read_text()
    assert not model.requests


def test_init_notes_the_project_and_uninstall_forgets_it(project, tmp_path):
    git(tmp_path, "clone", project.root, "clone")
    clone = find_project(tmp_path / "clone")
    install(project), install(clone), install(clone)
    assert known_projects() == [project, clone]
    clone.root.rename(tmp_path / "away")
    assert known_projects() == [project]
    uninstall(project)
    (tmp_path / "away").rename(clone.root)
    assert known_projects() == [clone]


def test_a_home_that_cannot_be_written_does_not_stop_init(project, tmp_path):
    put(tmp_path / "home/.local", "A file.")
    report = install(project)
    assert report.hooked and list(report.left_alone) == ["the list of your projects"]


@pytest.mark.parametrize("undo", [uninstall, lambda project: install(project, mcp=False)])
def test_the_server_comes_only_when_asked_for_and_stays_until_taken_out(project, undo):
    before = contents(project.root)
    assert not install(project).mcp and "mcp__flowplan" not in json.dumps(settings_of(project))
    plain = contents(project.root)
    assert set(install(project, mcp=True).written) == {SERVERS, SKILL, LOCAL_SETTINGS}
    again = install(project)
    assert again.mcp and not (again.written or again.removed or again.left_alone)
    undo(project)
    assert contents(project.root) == (before if undo is uninstall else plain)


@pytest.mark.parametrize("theirs", [{}, {"mcpServers": {}}, {"mcpServers": {"db": {"url": "é"}}}])
def test_other_servers_come_back_as_they_were(project, theirs):
    text = json.dumps(theirs, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    path = put(project.root / SERVERS, text + "\r\n" if theirs else "{}\n")
    before = path.read_bytes()
    install(project, mcp=True)
    servers = json.loads(path.read_text())["mcpServers"]
    assert servers == theirs.get("mcpServers", {}) | {"flowplan": ENTRY}
    uninstall(project)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "theirs", ['{"a": 1,}', '{"mcpServers": []}', '{"mcpServers": {"flowplan": {"command": "uv"}}}']
)
def test_a_broken_server_list_or_the_users_own_entry_is_left_alone(project, theirs):
    path = put(project.root / SERVERS, theirs)
    assert not install(project).left_alone
    assert list(install(project, mcp=True).left_alone) == [SERVERS]
    uninstall(project)
    assert path.read_text() == theirs


def test_what_the_user_deleted_is_not_put_back_by_a_plain_init(project):
    install(project, mcp=True)
    (project.root / SKILL).unlink()
    assert install(project).mcp and not (project.root / SKILL).exists()
    (project.root / SERVERS).unlink()
    assert not install(project).mcp and not (project.root / SERVERS).exists()


def test_a_teammates_plain_init_tells_the_shared_entry_where_flowplan_is(project, tmp_path):
    install(project, mcp=True)
    commit_all(project.root)
    assert str(places.hook_program().parent) not in git(project.root, "show")
    git(tmp_path, "clone", project.root, "clone")
    clone = find_project(tmp_path / "clone")
    assert install(clone).written == [LOCAL_SETTINGS]
    assert shutil.which(settings_of(clone)["env"]["FLOWPLAN_PROGRAM"])
    assert uninstall(clone).removed == [LOCAL_SETTINGS]
    assert not git(clone.root, "status", "--porcelain")
