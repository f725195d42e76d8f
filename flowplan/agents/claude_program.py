"""Where the Claude Code program is. Answered without loading the SDK."""

import importlib.util
import shlex
import shutil
from pathlib import Path


def claude_program() -> str | None:
    """The user's own `claude`, or else the copy inside the SDK. They share one sign-in."""
    if own := shutil.which("claude"):
        return own
    sdk = importlib.util.find_spec("claude_agent_sdk")
    if sdk is None or sdk.origin is None:
        return None
    return shutil.which("claude", path=Path(sdk.origin).parent / "_bundled")


def how_to_sign_in() -> str:
    program = "claude" if shutil.which("claude") else shlex.quote(claude_program() or "claude")
    return f"Run `{program} auth login`, or set ANTHROPIC_API_KEY to a working key."
