"""Before each tool call: the guard for a phase's agent, and the bounds of a stage that writes."""

from flowplan.agents.bounds import Bounds
from flowplan.claude_code.answers import Answer, Event, decision, deny
from flowplan.claude_code.session import Session
from flowplan.claude_code.wiring import AGENT
from flowplan.project import journal
from flowplan.project.files import read_json

_READING = ("Read", "Glob", "Grep")
_HELD = "Only a person may allow this, and none is here. Do not work around it: end your turn now."
_NOT_THE_TALK = "A {stage} changes only {output}. Allow this if you have moved on from it."
_NO_ONE = "No one is here to allow this. Use your file tools and the approved checks instead."


def before_tool(event: Event, session: Session) -> Answer | None:
    tool, given = event["tool_name"], event["tool_input"]
    if event.get("agent_type") == AGENT:
        return _for_phase_agent(event, session)
    if tool == "Agent" and given.get("subagent_type") == AGENT:
        from flowplan.claude_code import dispatch

        return dispatch.launch(event, session)
    if tool == "SendMessage" and "calls" in session.data:
        return deny("flowplan carries the agents' turns. Leave them to work, and end your turn.")
    if tool == "AskUserQuestion" and "approval" in session.data:
        from flowplan.claude_code import approval

        return approval.write_question(session)
    if tool == "AskUserQuestion" and "chain" in session.data and _is_writing(session):
        return deny(
            "Autopilot asks nothing. Choose the safest answer, and write it as an assumption."
        )
    if "writing" in session.data:
        answer = _judge(event, session, Bounds(*session.data["bounds"]))
        verdict = answer and answer["hookSpecificOutput"]["permissionDecision"]
        if verdict == "allow" or _is_writing(session):
            return answer
        # The user's last words were an answer, or else a new request. Only they know which.
        if verdict and "asked" in session.data:
            return decision("ask", _NOT_THE_TALK.format(**session.data["writing"]))
    return None


def _is_writing(session: Session) -> bool:
    """Once the user has spoken again, the conversation is theirs and nothing is refused."""
    return "writing" in session.data and not session.data.keys() & {"loose", "tentative"}


def _for_phase_agent(event: Event, session: Session) -> Answer | None:
    if not (agent := read_json(session.agent_file(event["agent_id"]))):
        from flowplan.claude_code import phase_agent

        agent = phase_agent.adopt(event, session)
    if "over" in agent:
        return deny(f"{agent['over']} Do nothing more, and end your turn.")
    return _judge(event, session, Bounds(*agent["bounds"]))


def _judge(event: Event, session: Session, bounds: Bounds) -> Answer | None:
    if event["tool_name"] in _READING:
        return None
    from flowplan.agents.permissions import decide

    action, reason = decide(event["tool_name"], event["tool_input"], event["cwd"], bounds)
    if action == "ask" and _is_unattended(session):
        _note(event, session, "held")
        return deny(f"{reason} {_HELD}")
    if action == "hand_back":
        _note(event, session, "handed_back")
        return deny(reason)
    return None if action == "default" else decision(action, reason)


def before_prompt(event: Event, session: Session) -> Answer | None:
    """Claude Code is about to ask for permission. An unattended run never waits for that."""
    ours = event.get("agent_type") == AGENT or _is_writing(session)
    if not (ours and _is_unattended(session)):
        return None
    _note(event, session, "denied")
    verdict = {"behavior": "deny", "message": _NO_ONE}
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": verdict}}


def _is_unattended(session: Session) -> bool:
    return not session.attended or "chain" in session.data


def _note(event: Event, session: Session, kind: str) -> None:
    if event.get("agent_type") == AGENT:
        from flowplan.agents.permissions import subject

        what = subject(event["tool_name"], event["tool_input"])
        journal.append(session.refusals_file(event["agent_id"]), {"kind": kind, "what": what})
