"""Answers Claude Code's questions about tool calls: by the bounds, by the person, or with a no."""

from collections.abc import Mapping
from typing import Any, Literal, cast

from claude_agent_sdk import (
    HookContext,
    HookInput,
    HookJSONOutput,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    PreToolUseHookInput,
    ToolPermissionContext,
)

from flowplan.agents.permissions import decide, subject
from flowplan.agents.turn import Person, Reply, Request

QUESTION_TOOL = "AskUserQuestion"
_CODING_TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep")
_DECLINED = "The user declined this. Do not try another route to it; carry on without it."
_NOBODY_THERE = (
    "This needs the user's permission, and nobody is there to give it. "
    "Carry on without it, and say in your reply what you could not do."
)
_HELD = "It now waits for the user's approval. Do not work around it: end your turn."


class ToolDesk:
    """Serves one turn, and notes in its reply what was not run.

    Asking the person blocks the turn's event loop on purpose. The loop serves this turn alone,
    and parallel tool calls then ask one at a time.
    """

    def __init__(self, request: Request, reply: Reply) -> None:
        self.request = request
        self.reply = reply

    @property
    def tools(self) -> list[str]:
        may_ask = self.request.person is not None and self.request.bounds.document is not None
        return [*_CODING_TOOLS, QUESTION_TOOL] if may_ask else list(_CODING_TOOLS)

    async def before_use(
        self, event: HookInput, _id: str | None, _context: HookContext
    ) -> HookJSONOutput:
        """Sees every call, before Claude Code's own rules."""
        call = cast(PreToolUseHookInput, event)
        tool, given = call["tool_name"], call["tool_input"]
        if tool == QUESTION_TOOL:
            return {}
        self.request.on_activity(self._activity(tool, given))
        decision = decide(tool, given, call["cwd"], self.request.bounds)
        match decision.action:
            case "default":
                return {}
            case "allow":
                return _verdict("allow", decision.reason)
            case "ask":
                return self._ask_first(subject(tool, given), decision.reason)
            case "hand_back":
                _note(self.reply.handed_back, subject(tool, given))
        return _verdict("deny", decision.reason)

    async def on_prompt(
        self, tool: str, given: dict[str, Any], _context: ToolPermissionContext
    ) -> PermissionResult:
        """Sees the calls for which Claude Code would show a prompt."""
        person = self.request.person
        if person and tool == QUESTION_TOOL:
            answers = {asked["question"]: _answer(person, asked) for asked in given["questions"]}
            return PermissionResultAllow(updated_input={**given, "answers": answers})
        what = subject(tool, given)
        if person and person.confirm(_question(what)):
            return PermissionResultAllow()
        _note(self.reply.denied, what)
        return PermissionResultDeny(message=_DECLINED if person else _NOBODY_THERE)

    def _ask_first(self, what: str, reason: str) -> HookJSONOutput:
        if self.request.person is None:
            self.reply.held = self.reply.held or what
            return _verdict("deny", f"{reason} {_HELD}")
        if self.request.person.confirm(_question(what, reason)):
            return _verdict("allow", "The user allowed it.")
        _note(self.reply.denied, what)
        return _verdict("deny", _DECLINED)

    def _activity(self, tool: str, given: Mapping[str, Any]) -> str:
        what = subject(tool, given).replace(f"{self.request.folder}/", "")
        return what.strip().partition("\n")[0]


def _question(what: str, reason: str = "") -> str:
    lines = ("The agent asks to run:", *(f"  {line}" for line in what.splitlines()), reason)
    return "\n".join(lines).rstrip() + "\nAllow it?"


def _answer(person: Person, asked: Mapping[str, Any]) -> str:
    labels = {
        ": ".join(filter(None, (option["label"], option.get("description")))): option["label"]
        for option in asked["options"]
    }
    several = " (To choose several, type their names.)" if asked.get("multiSelect") else ""
    answer = person.ask(asked["question"] + several, list(labels))
    return str(labels.get(answer, answer))


def _note(listed: list[str], what: str) -> None:
    if what not in listed:
        listed.append(what)


def _verdict(decision: Literal["allow", "deny"], reason: str) -> HookJSONOutput:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }
    }
