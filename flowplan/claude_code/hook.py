"""`flowplan-hook`: one Claude Code event in, one answer out.

This runs on every tool call of a run, so it imports each handler only when that is needed.
"""

import gc
import json
import os
import sys
from pathlib import Path

from flowplan.claude_code.answers import Answer, Event, Say, deny
from flowplan.claude_code.session import Session
from flowplan.claude_code.wiring import COMPANIONS, STATUS_LINE
from flowplan.project.layout import find_project


def main() -> None:
    gc.set_threshold(400_000)  # Importing makes many objects and no garbage.
    if sys.argv[1:] == [STATUS_LINE]:
        from flowplan.claude_code import status_line

        status_line.main()
        return
    # The `claude` provider's agents load the project's hooks too, but have a driver already.
    if "FLOWPLAN_AGENT" in os.environ:
        return
    event = json.load(sys.stdin.buffer)
    name = event["hook_event_name"]
    try:
        project = find_project(Path(os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]))
        answer = _handle(name, event, Session(project, event["session_id"]))
    except Exception as error:
        from flowplan.project.surprises import explained

        message = str(explained(error))
        answer = deny(message) if name == "PreToolUse" else Say(message).answer(name)
    if answer:
        print(json.dumps(answer))
    gc.freeze()  # Nothing needs collecting on the way out.


def _handle(name: str, event: Event, session: Session) -> Answer | None:
    if name in ("PreToolUse", "PermissionRequest"):
        from flowplan.claude_code import tools

        handler = tools.before_tool if name == "PreToolUse" else tools.before_prompt
        return handler(event, session)
    if name == "SessionStart":
        from flowplan.claude_code import greeting

        return greeting.session_start(event, session)
    if name == "SubagentStop" or (name == "StopFailure" and event.get("agent_id")):
        from flowplan.claude_code import phase_agent

        return phase_agent.stopped(event, session)
    if name == "UserPromptExpansion" and not _is_our_command(event, session.project.root):
        return None
    if name == "UserPromptExpansion" and event["command_name"] == "note":
        from flowplan.claude_code import notebook

        return notebook.answer(session.project, event.get("command_args") or "").answer(name)
    if name == "UserPromptExpansion" and event["command_name"] == "board":
        from flowplan.claude_code import board_verbs

        # Outside the conversation's lock, so that a slow remote holds up no run.
        if told := board_verbs.answer(session, event.get("command_args") or ""):
            return told.answer(name)
    if event.get("agent_id") or not session.is_listening(name):
        return None
    from flowplan.claude_code import conversation

    return conversation.handle(event, session)


def _is_our_command(event: Event, root: Path) -> bool:
    """A project or a user may have had a /learn or a /note before, and it stays theirs."""
    if (name := event["command_name"]) not in COMPANIONS:
        return True
    from flowplan.activity.transcripts import config_folder

    place = config_folder() if event.get("command_source") == "userSettings" else root / ".claude"
    files = (place / "skills" / name / "SKILL.md", place / "commands" / f"{name}.md")
    in_force = next((file for file in files if file.is_file()), None)
    return not in_force or b"flowplan instructions" in in_force.read_bytes()
