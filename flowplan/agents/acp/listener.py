"""The client's side of one turn: hears what the agent does, and answers when it asks."""

import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from acp import RequestError
from acp.schema import RequestPermissionRequest, ToolCallUpdate, UsageUpdate
from pydantic import ValidationError

from flowplan.activity.trail import Call
from flowplan.agents.acp import failures
from flowplan.agents.acp.calls import ToolCall
from flowplan.agents.acp.dialects import Dialect
from flowplan.agents.desk import Desk
from flowplan.agents.turn import BUDGET_SPENT, Reply, Request
from flowplan.project.errors import LimitReached

_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Listener:
    def __init__(
        self, request: Request, reply: Reply, cancel: Callable[[], Awaitable[None]]
    ) -> None:
        self.request = request
        self.reply = reply
        self.cancel = cancel
        self.desk = Desk(request, reply)
        self.dialect = Dialect()
        self.live = False  # Before the prompt, the agent only replays an earlier conversation.
        self.spent = 0.0  # By the whole conversation.
        self.refused: dict[str, str] = {}  # What and why, since the last prompt.
        self.chunks: list[str] = []  # Of its latest message.
        self._message: object = None
        self._calls: dict[str, ToolCall] = {}
        self._allowed: set[str] = set()  # An agent may ask under another id than the call's.

    @property
    def is_stopped(self) -> bool:
        return bool(self.reply.held or self.reply.error)

    @property
    def is_over_budget(self) -> bool:
        budget = self.request.budget_usd
        return budget is not None and self.reply.cost_usd >= budget

    @property
    def failure(self) -> str | None:
        """The agent's own notices come whole, and belong to no message of the model's."""
        if self.dialect.failure and self.chunks and self._message is None:
            found = re.fullmatch(self.dialect.failure, self.chunks[-1], re.S)
            return found[1] if found else None
        return None

    async def __call__(self, method: str, params: Any, is_notification: bool) -> Any:
        was_stopped, answer = self.is_stopped, None
        if method == "session/request_permission":
            answer = self._permission(params)
        elif not is_notification:  # Files and terminals are not offered: agents have their own.
            raise RequestError.method_not_found(method)
        elif method == "session/update" and self.live:
            self.request.on_output()
            self._update(params["update"])
        if self.is_stopped and not was_stopped:
            await self.cancel()
        return answer

    def _update(self, update: dict[str, Any]) -> None:
        match update["sessionUpdate"]:
            case "agent_message_chunk":
                if self._message != (message := update.get("messageId")):
                    self.chunks, self._message = [], message
                self.chunks.append(str(update["content"].get("text", "")))
            case "tool_call" | "tool_call_update":
                self._progress(ToolCallUpdate.model_validate(update))
            case "usage_update":
                cost = UsageUpdate.model_validate(update).cost
                if cost and cost.currency.upper() == "USD" and cost.amount > 0:
                    self._count(cost.amount)

    def _count(self, total: float) -> None:
        # A lower total means that the agent started counting again.
        self.reply.cost_usd += total - self.spent if total >= self.spent else total
        self.spent = total
        # Many agents report only with their last word, when there is nothing left to stop.
        if self.is_over_budget and not self.chunks:
            self.reply.error = self.reply.error or LimitReached(BUDGET_SPENT)

    def _progress(self, update: ToolCallUpdate) -> None:
        known = self._calls.get(update.tool_call_id)
        was_open = known is not None and not known.is_over
        call = self._heard_of(update)
        asked = call.asked or call.subject in self._allowed
        if was_open and call.status == "completed" and not asked:
            decision = call.decision(str(self.request.folder), self.request.bounds)
            if decision.action not in ("allow", "default"):
                self.reply.error = failures.unasked(call.subject)

    def _heard_of(self, update: ToolCallUpdate) -> ToolCall:
        if not (call := self._calls.get(update.tool_call_id)):
            call = self._calls[update.tool_call_id] = ToolCall(self.dialect)
            self.chunks = []
        before = call.subject, call.is_over
        call.add(update)
        if before != (call.subject, call.is_over):
            aim = call.aim.replace(f"{self.request.folder}/", "")
            ended = time.time() if call.is_over else None
            shown = Call(call.tool, aim, call.started, ended, call.status == "failed")
            self.request.on_call(update.tool_call_id, shown)
            self.desk.announce(call.subject)
        return call

    def _permission(self, params: Any) -> dict[str, Any]:
        try:
            asked = RequestPermissionRequest.model_validate(params)
        except ValidationError:
            self.refused["A request for permission"] = "It could not be read."
            return _CANCELLED
        call = self._heard_of(asked.tool_call)
        call.asked = True
        if self.is_stopped:
            return _CANCELLED
        what = call.subject
        decision = self.desk.settle(
            call.decision(str(self.request.folder), self.request.bounds), what
        )
        if decision.action == "default":
            decision = self.desk.prompt(what)
        # Never "always": the agent would stop asking, and some would store that for good.
        once = {option.kind: option.option_id for option in reversed(asked.options)}
        chosen = once.get("allow_once" if decision.action == "allow" else "reject_once")
        if decision.action != "allow":
            self.refused[what] = decision.reason
        elif chosen is None:
            self.refused[what] = "It can be allowed once only, and that was not offered."
        if decision.action != "allow" or chosen is None:
            call.refused = True
            self._heard_of(asked.tool_call)
        else:
            self._allowed.add(what)
        if chosen is None:
            return _CANCELLED
        return {"outcome": {"outcome": "selected", "optionId": chosen}}
