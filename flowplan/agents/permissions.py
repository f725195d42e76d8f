"""The one policy for agents' tools, in Claude Code's terms, whichever driver carries the turn.

A hook loads this afresh for every tool call, so it imports little, and the parser only for a shell
command.
"""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from flowplan.agents.bounds import Bounds
from flowplan.shell.guard import judge
from flowplan.shell.guard.paths import Territory, resolve

_PATH_FIELDS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
# The tools of `flowplan mcp` that change nothing and run nothing.
READING_TOOLS = (
    "get_info",
    "list_workspaces",
    "get_workspace",
    "list_executables",
    "get_executable",
    "sync_executables",
    "get_schema",
    "get_execution_logs",
    "get_status",
    "check_gate",
    "check_plan",
    "resume_work",
    "search_project",
    "get_map",
    "board_pull",
    "board_list",
    "board_search",
    "board_show",
    "board_status",
)
_OWN_TOOL = r"mcp__(?:flow|.*flowplan.*)__(.+)"  # The user may have named the server.


class Decision(NamedTuple):
    # "default" leaves the call to Claude Code's own rules and prompt.
    action: Literal["allow", "default", "ask", "deny", "hand_back"]
    reason: str


_DEFAULT = Decision("default", "")


def decide(tool: str, tool_input: Mapping[str, Any], cwd: str, bounds: Bounds) -> Decision:
    if tool in _PATH_FIELDS:
        return _on_file(tool_input.get(_PATH_FIELDS[tool]), cwd, bounds)
    # The server works in the user's checkout, on recipes and code that the guard cannot read.
    if (own := re.fullmatch(_OWN_TOOL, tool)) and own[1] not in READING_TOOLS:
        return Decision("deny", "This tool is off during a stage. Use Bash and your file tools.")
    if command := shell_command(tool, tool_input):
        return _on_command(command, cwd, bounds, is_bash=tool in ("Bash", "Monitor"))
    return _DEFAULT


def shell_command(tool: str, tool_input: Mapping[str, Any]) -> str | None:
    """The command that a tool call would run, if it runs one."""
    command = tool_input.get("command")
    runs_one = tool in ("Bash", "Monitor", "PowerShell") or tool.startswith("mcp__")
    return command if runs_one and isinstance(command, str) else None


def subject(tool: str, given: Mapping[str, Any]) -> str:
    """A shell command as it is; any other call as the tool and what it is aimed at."""
    if tool == "Bash":
        return str(given["command"])
    aims = (str(given[key]) for key in ("file_path", "pattern", "path") if given.get(key))
    return " ".join((tool, *aims))


def _territory(bounds: Bounds) -> Territory:
    return Territory(bounds.workplace, bounds.checkout, bounds.protected, bounds.document)


def _on_file(path: object, cwd: str, bounds: Bounds) -> Decision:
    if not isinstance(path, str) or not path:
        return Decision("deny", "The call names no file. Give the path of the file to write.")
    territory = _territory(bounds)
    path = os.path.join(cwd, os.path.expanduser(path.replace("\0", "")))
    # After a symlink, `..` means one folder to the system and another to a tool that tidies first.
    targets = [resolve(path, cwd), resolve(os.path.normpath(path), cwd)]
    for verdict in map(territory.write, targets):
        if verdict.action != "pass":
            return Decision(verdict.action, verdict.reason)
    if all(each == territory.document or territory.zone(each) == "workplace" for each in targets):
        return Decision("allow", "This file is yours to write.")
    return _DEFAULT


def _on_command(command: str, cwd: str, bounds: Bounds, *, is_bash: bool) -> Decision:
    from flowplan.shell.guard.checks import only_checks

    verdict = judge(
        command,
        cwd,
        workplace=bounds.workplace,
        checkout=bounds.checkout,
        protected=bounds.protected,
        document=bounds.document,
    )
    if verdict.action == "ask" and command.strip() in map(str.strip, bounds.permitted):
        return Decision("allow", "A person has allowed this command.")
    if verdict.action != "pass" and (verdict.action != "ask" or bounds.guarded):
        return Decision(verdict.action, verdict.reason)
    if not is_bash:  # Read as Bash, it may mean something else: good enough only to refuse it.
        return _DEFAULT
    if bounds.any_shell:
        return Decision("allow", "The settings let you run whatever the guard passes.")
    if only_checks(command, bounds.checks, cwd, _territory(bounds)):
        return Decision("allow", "This is an approved check.")
    return _DEFAULT
