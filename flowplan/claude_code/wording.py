"""The rulebook's messages name terminal commands, which Claude Code's shell is refused."""

import re

from flowplan.claude_code.wiring import COMMANDS

_QUOTED = re.compile(r"`flowplan ([a-z-]+)((?: [^`\n]*)?)`")
_FLOW_VERBS = ("status", "approve", "reject", "publish", "abandon", "undo")


def with_slash_commands(text: str) -> str:
    return _QUOTED.sub(_slash_command, text)


def _slash_command(found: re.Match[str]) -> str:
    name, rest = found.groups()
    if name in COMMANDS:
        return f"`/{name}{rest}`"
    if name in _FLOW_VERBS:
        return f"`/flow -{name}{rest}`"
    return f"`/flow{rest}`" if name in ("config", "auto") else found[0]
