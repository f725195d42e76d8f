"""What flowplan needs in Claude Code's settings."""

import shlex
from pathlib import Path
from typing import Any

AGENT = "flowplan-phase"
COMMANDS = (
    "discovery-plan",
    "create-plan",
    "execute-plan",
    "review-code",
    "review-pr",
    "resume-work",
    "flow",
)
# None of these approves anything or runs a repository's commands.
_HARMLESS = ("status", "gate", "check", "next", "resume-work")
# Checks run inside hooks, and have time limits of their own.
_A_DAY = 86_400


def wanted_settings(hook_program: Path) -> dict[str, Any]:
    always = f"exec {shlex.quote(str(hook_program))}"
    # Outside a stage or a run, everyday events cost one shell test and start no Python.
    when_active = f'[ -e "$CLAUDE_PROJECT_DIR/.flowplan/active" ] || exit 0; {always}'

    def hook(command: str, matcher: str = "", **options: str) -> list[dict[str, Any]]:
        entry = {"type": "command", "command": command, "timeout": _A_DAY, **options}
        return [{"hooks": [entry]} | ({"matcher": matcher} if matcher else {})]

    acting = "Bash|Write|Edit|MultiEdit|NotebookEdit|Agent|SendMessage|AskUserQuestion"
    return {
        "hooks": {
            "SessionStart": hook(always),
            "SessionEnd": hook(when_active),
            "UserPromptExpansion": hook(always, "|".join(COMMANDS), onFailure="block"),
            "UserPromptSubmit": hook(always),
            "PreToolUse": hook(when_active, f"{acting}|Read|Glob|Grep", onFailure="block"),
            "PermissionRequest": hook(when_active),
            "PostToolUse": hook(when_active, "AskUserQuestion"),
            "PostToolBatch": hook(when_active),
            "SubagentStop": hook(when_active, AGENT),
            "Stop": hook(when_active),
            "StopFailure": hook(when_active),
            "Interrupt": hook(when_active),
        },
        "permissions": {"allow": [f"Bash(flowplan {name} *)" for name in _HARMLESS]},
        "env": {
            # Claude Code's two ten-minute limits would otherwise end a long check.
            "CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS": str(_A_DAY * 1000),
            "CLAUDE_CODE_PRINT_BG_WAIT_CEILING_MS": "0",
        },
        "worktree": {"baseRef": "head"},
    }
