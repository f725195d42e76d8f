"""`flowplan-hook`: one Claude Code event in, one answer out.

This runs on every tool call of a run, so it imports each handler only when that is needed.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

from flowplan.claude_code.session import Session
from flowplan.project.errors import FlowError
from flowplan.project.layout import find_project

Event = dict[str, Any]


def main() -> None:
    # The `claude` provider's agents load the project's hooks too, but have a driver already.
    if "FLOWPLAN_AGENT" in os.environ:
        return
    event = json.load(sys.stdin.buffer)
    try:
        project = find_project(Path(os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]))
        answer = _handle(event, Session(project, event["session_id"]))
    except (FlowError, OSError) as error:
        answer = _failure(event, str(error))
    if answer:
        print(json.dumps(answer))


def _handle(event: Event, session: Session) -> Event | None:
    name = event["hook_event_name"]
    if name in ("PreToolUse", "PermissionRequest"):
        from flowplan.claude_code import tools

        return (
            tools.before_tool(event, session)
            if name == "PreToolUse"
            else tools.prompt(event, session)
        )
    if name == "SessionStart":
        from flowplan.claude_code import greeting

        return greeting.session_start(event, session)
    if name == "SubagentStop" or (name == "StopFailure" and event.get("agent_id")):
        from flowplan.claude_code import phase_agent

        return phase_agent.stopped(event, session)
    if event.get("agent_id") or not (name == "UserPromptExpansion" or session.is_listening(name)):
        return None
    from flowplan.claude_code import conversation

    return conversation.handle(event, session)


def _failure(event: Event, message: str) -> Event:
    from flowplan.claude_code.answers import Say, deny

    if event["hook_event_name"] == "PreToolUse":
        return deny(message)
    return (
        Say(user=message).answer(
            event["hook_event_name"], typed=event["hook_event_name"] == "UserPromptExpansion"
        )
        or {}
    )
