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

from flowplan.agents.desk import Desk
from flowplan.agents.permissions import decide, subject
from flowplan.agents.turn import Person

QUESTION_TOOL = "AskUserQuestion"
_CODING_TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep")


class ToolDesk(Desk):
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
        what = subject(tool, given)
        self.announce(what)
        decision = self.settle(decide(tool, given, call["cwd"], self.request.bounds), what)
        if decision.action == "default":
            return {}
        return _verdict("allow" if decision.action == "allow" else "deny", decision.reason)

    async def on_prompt(
        self, tool: str, given: dict[str, Any], _context: ToolPermissionContext
    ) -> PermissionResult:
        """Sees the calls for which Claude Code would show a prompt."""
        person = self.request.person
        if person and tool == QUESTION_TOOL:
            answers = {asked["question"]: _answer(person, asked) for asked in given["questions"]}
            return PermissionResultAllow(updated_input={**given, "answers": answers})
        decision = self.prompt(subject(tool, given))
        if decision.action == "allow":
            return PermissionResultAllow()
        return PermissionResultDeny(message=decision.reason)


def _answer(person: Person, asked: Mapping[str, Any]) -> str:
    labels = {
        ": ".join(filter(None, (option["label"], option.get("description")))): option["label"]
        for option in asked["options"]
    }
    several = " (To choose several, type their names.)" if asked.get("multiSelect") else ""
    answer = person.ask(asked["question"] + several, list(labels))
    return str(labels.get(answer, answer))


def _verdict(decision: Literal["allow", "deny"], reason: str) -> HookJSONOutput:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }
    }
