"""What `init --mcp` adds: an entry that is fit to commit, and this machine's part of it."""

from pathlib import Path

from flowplan.agents.permissions import READING_TOOLS
from flowplan.claude_code.places import read_settings
from flowplan.claude_code.settings_merge import Json, Misshapen
from flowplan.project.templates import render

SERVERS = ".mcp.json"
SKILL = ".claude/skills/flowplan-tools/SKILL.md"
TABLE = "mcpServers"
PROGRAM = "FLOWPLAN_PROGRAM"
_NAME = "flowplan"
# A shell reads the variable, since under `claude -p` a ${...} here misses the settings' `env`.
ENTRY = {
    "type": "stdio",
    "command": "sh",
    "args": ["-c", f'[ -x "${PROGRAM}" ] && exec "${PROGRAM}" mcp; exec flowplan mcp'],
}


def read(root: Path) -> tuple[Json, str]:
    """The file's contents and text. Raises ValueError if they cannot be understood."""
    config, text = read_settings(root / SERVERS)
    if not isinstance(config.get(TABLE, {}), dict):
        raise Misshapen(f"{TABLE} is not a JSON object")
    return config, text


def entry(config: Json) -> Json | None:
    found: Json | None = config.get(TABLE, {}).get(_NAME)
    return found


def placed(config: Json, wanted: bool, *, tidy: bool) -> Json:
    """With flowplan's entry or without it. `tidy` also drops a table that this leaves empty."""
    if wanted:
        return config | {TABLE: config.get(TABLE, {}) | {_NAME: ENTRY}}
    if entry(config) is None:
        return config
    others = {name: server for name, server in config[TABLE].items() if name != _NAME}
    if tidy and not others:
        return {key: value for key, value in config.items() if key != TABLE}
    return config | {TABLE: others}


def with_server(settings: Json, hook_program: Path) -> Json:
    """The local settings, which also say where flowplan is and allow the tools that only read."""
    allowed = [f"mcp__{_NAME}__{tool}" for tool in READING_TOOLS]
    return settings | {
        "env": settings["env"] | {PROGRAM: str(hook_program.with_name("flowplan"))},
        "permissions": {"allow": settings["permissions"]["allow"] + allowed},
    }


def skill() -> bytes:
    return render("mcp/skill").encode()
