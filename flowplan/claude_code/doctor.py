"""Checks the set-up. It makes no model request and runs none of the project's commands."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from flowplan.agents.choice import choose, provider_for
from flowplan.agents.claude_program import claude_program, how_to_sign_in
from flowplan.claude_code import mcp_config, places
from flowplan.claude_code.places import LOCAL_SETTINGS
from flowplan.claude_code.settings_merge import merge, value_at
from flowplan.claude_code.wiring import wanted_settings
from flowplan.git.repo import Repo
from flowplan.ladder import chain, workers
from flowplan.project.errors import FlowError
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

OLDEST_GIT = "2.38"
OLDEST_CLAUDE = "2.1.358"  # The oldest that the hooks were tested with.
_PATIENCE = 60
_INIT = "Run `flowplan init`."


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str = ""


def diagnose(project: Project) -> list[Finding]:
    settings, provider = _settings(project)
    program = claude_program()
    findings = [
        _git(project),
        settings,
        _claude(program, project),
        _files(project),
        _hooks(project),
        *_server(project),
        *(_workers(project) if settings.ok else ()),
    ]
    if program:
        findings.append(_sign_in(program, project, needed=provider == "claude"))
    return findings


def _git(project: Project) -> Finding:
    fix = f"Install git {OLDEST_GIT} or newer."
    try:
        said = Repo(project.root).run("version")
    except FlowError:
        return Finding("git", False, "git does not run.", fix)
    return _new_enough("git", said, OLDEST_GIT, fix)


def _claude(program: str | None, project: Project) -> Finding:
    if program is None:
        return Finding("Claude Code", False, "It is not installed.", "Install Claude Code.")
    said = _run([program, "--version"], project.root)
    fix = "Run `claude update`, or install Claude Code again."
    return _new_enough("Claude Code", said.stdout or said.stderr, OLDEST_CLAUDE, fix, program)


def _new_enough(name: str, said: str, oldest: str, fix: str, program: str = "") -> Finding:
    version = re.search(r"\d+(\.\d+)+", said)
    if version is None:
        return Finding(name, False, f"It gave no version: {_last_line(said)}", fix)
    if list(map(int, version[0].split("."))) < list(map(int, oldest.split("."))):
        return Finding(name, False, f"{version[0]} is older than {oldest}.", fix)
    return Finding(name, True, f"{version[0]} ({program})" if program else version[0])


def _settings(project: Project) -> tuple[Finding, str]:
    try:
        settings = load_settings(project)
        for choice in (choose(settings.flat()), choose(settings.flat(), "review-code")):
            if choice.provider != "claude":
                provider_for(project, choice)
    except FlowError as problem:
        fix = "Correct that with `flowplan config`, or in the file."
        return Finding("settings", False, str(problem), fix), "claude"
    unset = [kind for kind in ("lint", "build", "test") if kind not in settings.commands]
    detail = f"provider={settings.provider}"
    if unset:
        detail += f"; not configured: {', '.join(f'commands.{kind}' for kind in unset)}"
    return Finding("settings", True, detail), settings.provider


def _files(project: Project) -> Finding:
    shipped = places.shipped_files()
    missing = [name for name in shipped if not (project.root / name).is_file()]
    if missing:
        which = "all of them" if len(missing) == len(shipped) else ", ".join(missing)
        return Finding("slash commands", False, f"Missing: {which}.", _INIT)
    return Finding("slash commands", True, "Installed.")


def _hooks(project: Project) -> Finding:
    def broken(detail: str, fix: str) -> Finding:
        return Finding("hooks", False, detail, fix)

    path = project.root / LOCAL_SETTINGS
    try:
        program = places.hook_program()
        settings, text = places.read_settings(path)
        hooks = {"hooks": wanted_settings(program)["hooks"]}
        current = merge(settings, hooks, []).settings == settings
    except FlowError as problem:
        return broken(str(problem), "Install flowplan again, then run `flowplan init`.")
    except (ValueError, OSError) as problem:
        detail = f"{LOCAL_SETTINGS} cannot be read ({problem})."
        return broken(detail, "Mend it, then run `flowplan init`.")
    if not current:
        stale = "They are incomplete, or lead to another install of flowplan."
        return broken(stale if program.name in text else "They are not installed.", _INIT)
    for file, layer in ({path: settings} | places.other_settings(project)).items():
        if layer.get("disableAllHooks"):
            return broken(f"{project.show(file)} turns all hooks off.", "Remove disableAllHooks.")
        if "disableAllHooks" in layer:
            break
    # An event that flowplan does not listen to: the program loads, and has nothing to do.
    event = {"hook_event_name": "Notification", "session_id": "doctor", "cwd": str(project.root)}
    said = _run([str(program)], project.root, json.dumps(event))
    if said.returncode:
        detail = f"{program} does not run: {_last_line(said.stderr)}"
        return broken(detail, "Install flowplan again, then run `flowplan init`.")
    return Finding("hooks", True, str(program))


def _server(project: Project) -> list[Finding]:
    """Only for the entry that `init --mcp` writes: any other could run anything."""
    try:
        if mcp_config.entry(mcp_config.read(project.root)[0]) != mcp_config.ENTRY:
            return []
        settings = places.read_settings(project.root / LOCAL_SETTINGS)[0]
    except (ValueError, OSError):
        return []
    named = str(value_at(settings, ["env", mcp_config.PROGRAM]))
    if program := shutil.which(named) or shutil.which("flowplan"):
        return [Finding("MCP server", True, program)]
    return [Finding("MCP server", False, "Claude Code cannot find flowplan to start it.", _INIT)]


def _workers(project: Project) -> list[Finding]:
    settings = load_settings(project)
    if not settings.temporal_address:
        return []
    try:
        chain.require_confirmed(project, False, ("temporal_address",))  # Before a key goes there.
        workers.require_ready(project, settings)
    except FlowError as problem:
        detail, _, fix = str(problem).partition("\n")
        return [Finding("workers", False, detail, fix)]
    return [Finding("workers", True, f"One answers at {settings.temporal_address}.")]


def _sign_in(program: str, project: Project, needed: bool) -> Finding:
    said = _run([program, "auth", "status", "--json"], project.root)
    try:
        status = dict(json.loads(said.stdout))
    except (ValueError, TypeError):
        detail = f"Claude Code could not tell: {_last_line(said.stderr or said.stdout)}"
        return Finding("sign-in", not needed, detail, how_to_sign_in())
    if status.get("loggedIn"):
        return Finding("sign-in", True, f"Found ({status.get('authMethod')}), but not tried.")
    if not needed:
        return Finding("sign-in", True, "None, and only the slash commands need one.")
    other = "To use another agent: `flowplan config provider=acp commands.agent=PROGRAM`."
    return Finding("sign-in", False, "Claude Code is not signed in.", f"{how_to_sign_in()} {other}")


def _run(command: list[str], folder: Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            input=stdin,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE,
        )
    except (OSError, subprocess.TimeoutExpired) as problem:
        return subprocess.CompletedProcess(command, 1, "", str(problem))


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:300] or "it printed nothing"
