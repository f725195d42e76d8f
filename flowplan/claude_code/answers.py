"""The shapes in which Claude Code takes a hook's answer."""

from typing import Any, NamedTuple

Event = dict[str, Any]
Answer = dict[str, Any]
CONTEXT_LIMIT = 9_500  # Past 10,000 characters, the model gets only a preview.


class Say(NamedTuple):
    user: str = ""
    model: str = ""

    def then(self, other: "Say") -> "Say":
        pairs = zip(self, other, strict=True)
        return Say(*("\n\n".join(text.strip() for text in pair if text) for pair in pairs))

    def answer(self, event: str) -> Answer | None:
        if (
            event == "UserPromptExpansion" and not self.model
        ):  # Blocking a command costs no request.
            hidden = {"hookEventName": event, "suppressOriginalPrompt": True}
            return {"decision": "block", "reason": self.user, "hookSpecificOutput": hidden}
        answer: Answer = {"systemMessage": self.user.strip()} if self.user else {}
        if self.model:
            answer["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": self.model}
        return answer or None


def before_tool(**fields: object) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}


def decision(verdict: str, reason: str) -> Answer:
    return before_tool(permissionDecision=verdict, permissionDecisionReason=reason)


def deny(reason: str) -> Answer:
    return decision("deny", reason)
