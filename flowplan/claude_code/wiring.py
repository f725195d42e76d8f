"""What flowplan needs in Claude Code's settings."""

import shlex
from pathlib import Path
from typing import Any

AGENT = "flowplan-phase"
STATUS_LINE = "status-line"  # An argument of `flowplan-hook`, which starts faster than `flowplan`.
COMPANIONS = ("brainstorm", "create-contract", "learn", "note", "write-tests")
COMMANDS = (
    "discovery-plan",
    "create-plan",
    "execute-plan",
    "review-code",
    "review-pr",
    "resume-work",
    "flow",
    "board",
    *COMPANIONS,
)
# None of these approves anything or runs a repository's commands.
_HARMLESS = (
    *(f"{name} *" for name in ("status", "gate", "check", "next", "resume-work")),
    *("map *", "search *"),
    *(f"board {verb} *" for verb in ("list", "show", "search", "status", "log", "standup")),
    *("board pull", "board decisions", "board whoami"),  # With options, these write or wait.
)
# Checks run inside hooks, and have time limits of their own.
_A_DAY = 86_400
_CHECKING = "flowplan is checking"
_NO_RUN = "No run needs this agent now. Do nothing more, and end your turn."


def wanted_settings(hook_program: Path) -> dict[str, Any]:
    always = f"exec {shlex.quote(str(hook_program))}"
    # Outside a stage or a run, everyday events cost one shell test and start no Python.
    marker = "$CLAUDE_PROJECT_DIR/.flowplan/active/${CLAUDE_PID:-$PPID}"
    when_active = f'[ -e "{marker}" ] || exit 0; {always}'
    # But a phase's agent can be launched or woken outside a run, where nothing would guard it.
    refuse = f"""grep -q '_type":"{AGENT}"' || exit 0; echo '{_NO_RUN}' >&2; exit 2"""
    before_tools = f'[ -e "{marker}" ] || {{ {refuse}; }}; {always}'

    def hook(command: str, matcher: str = "", **options: str) -> list[dict[str, Any]]:
        entry = {"type": "command", "command": command, "timeout": _A_DAY, **options}
        return [{"hooks": [entry]} | ({"matcher": matcher} if matcher else {})]

    tools = (
        "^(Bash|Monitor|PowerShell|mcp__.*|Write|Edit|MultiEdit|NotebookEdit|Read|Glob|Grep"
        "|Agent|SendMessage|AskUserQuestion)$"
    )
    return {
        "hooks": {
            "SessionStart": hook(always),
            "SessionEnd": hook(when_active),
            "UserPromptExpansion": hook(
                always, "|".join(COMMANDS), onFailure="block", statusMessage=_CHECKING
            ),
            "UserPromptSubmit": hook(always, statusMessage=_CHECKING),
            "PreToolUse": hook(before_tools, tools, onFailure="block"),
            "PermissionRequest": hook(when_active),
            "PostToolUse": hook(when_active, "AskUserQuestion"),
            "PostToolBatch": hook(when_active),
            "SubagentStop": hook(when_active, AGENT),
            "Stop": hook(when_active),
            "StopFailure": hook(when_active),
            "Interrupt": hook(when_active),
        },
        "permissions": {"allow": [f"Bash(flowplan {rule})" for rule in _HARMLESS]},
        "env": {
            # Claude Code's two ten-minute limits would otherwise end a long check.
            "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": str(_A_DAY * 1000),
            "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "0",
        },
        "worktree": {"baseRef": "head"},
    }
