"""What the protocol leaves to each agent: how it is made to ask, and how it words a command."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple


class Dialect(NamedTuple):
    mode: str = "default"  # The session mode in which it asks, if it offers that one.
    options: Mapping[str, str] = {}  # Other session options that it needs in order to ask.
    meta: Mapping[str, Any] | None = None  # Sent along when a session is opened.
    command_in_title: bool = False  # It sends no input with a shell call.
    quotes_command: bool = False  # It asks about a command as one shell word.
    failure: str | None = None  # It ends a failed turn as usual, after a notice of this pattern.


# In Claude Code an `ask` rule beats the user's `allow` rules, which would skip the guard.
_CLAUDE_ASKS = {"permissions": {"ask": ["Bash", "Monitor", "Edit", "Write", "NotebookEdit"]}}
_DIALECTS = {
    "claude": Dialect(
        meta={"claudeCode": {"options": {"settings": _CLAUDE_ASKS, "strictMcpConfig": True}}}
    ),
    "codex": Dialect(mode="read-only", quotes_command=True, failure=r"(?!Warning|\*)(.+)\n\n"),
    "copilot": Dialect(
        mode="https://agentclientprotocol.com/protocol/session-modes#agent",
        options={"allow_all": "off"},
        failure=r"Error: (.+)",
    ),
    "gemini": Dialect(command_in_title=True),
}
# OpenCode's last matching rule wins. The stars make these new keys, so they follow the user's.
# Its sub-agents' requests never reach the client, and would wait for ever.
_OPENCODE_ASKS = {"bash*": "ask", "edit*": "ask", "task*": "deny"}


def dialect_of(agent_name: str) -> Dialect:
    return next((one for name, one in _DIALECTS.items() if name in agent_name.lower()), Dialect())


def asking_environment() -> dict[str, str]:
    """Given to every agent, since none says who it is before it has started."""
    agents = {"build": {"permission": _OPENCODE_ASKS}}  # Its rules beat the general ones.
    return {
        "OPENCODE_PERMISSION": _added("OPENCODE_PERMISSION", _OPENCODE_ASKS)
        or json.dumps(_OPENCODE_ASKS),
        "OPENCODE_CONFIG_CONTENT": _added("OPENCODE_CONFIG_CONTENT", {"agent": agents})
        or os.environ["OPENCODE_CONFIG_CONTENT"],
    }


def _added(variable: str, ours: Mapping[str, Any]) -> str | None:
    """The user's own JSON with ours merged in. None if theirs is not plain JSON."""
    try:
        return json.dumps(_merged(json.loads(os.environ.get(variable) or "{}"), ours))
    except ValueError:
        return None


def _merged(theirs: Any, ours: Any) -> Any:
    if not (isinstance(theirs, dict) and isinstance(ours, dict)):
        return ours
    return theirs | {key: _merged(theirs.get(key), value) for key, value in ours.items()}
