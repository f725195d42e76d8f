"""Claude Code as the agent, through the Agent SDK. Each turn is one run of the program."""

import asyncio
import logging
import os
import uuid
from collections import deque
from typing import NamedTuple

from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    ResultMessage,
    SystemMessage,
)

from flowplan.agents.claude_program import how_to_sign_in
from flowplan.agents.claude_tools import ToolDesk
from flowplan.agents.turn import BUDGET_SPENT, Reply, Request, quoted_cause
from flowplan.project.errors import FlowError, LimitReached, NotSignedIn, ServiceDown
from flowplan.shell import orphans

_A_WEEK = 7 * 86_400  # How long a hook may wait for a person. Claude Code has no "for ever".
_LARGEST_MESSAGE = 128 << 20  # One image read by the agent is over the SDK's default.
_BAD_SIGN_IN = "authentication_failed"
# The user's own environment wins over these.
_DEFAULTS = {
    "BASH_DEFAULT_TIMEOUT_MS": str(30 * 60_000),
    "BASH_MAX_TIMEOUT_MS": str(120 * 60_000),
    # Nothing wakes an agent that ends its turn to wait for a background command.
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    # Memory files lie outside every agent's bounds, and flowplan makes the commits.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
}

# Failures reach the user through the reply. With no handler, Python would print them as well.
logging.getLogger("claude_agent_sdk").addHandler(logging.NullHandler())


class ClaudeProvider:
    remembers = True

    def take_turn(self, request: Request) -> Reply:
        if request.budget_usd is not None and request.budget_usd <= 0:
            return Reply(session=request.session, error=LimitReached(BUDGET_SPENT))
        turn = _Turn(request)
        with asyncio.Runner() as runner:
            try:
                # Not runner.run, which would hold Ctrl-C back while the person is being asked.
                runner.get_loop().run_until_complete(turn.take())
            finally:
                orphans.end_marked(turn.mark[orphans.MARK])
        return turn.reply


class _Session(NamedTuple):
    """Claude Code reports a conversation's whole cost, so the handle holds the cost so far."""

    id: str | None
    spent: float

    @classmethod
    def read(cls, handle: str | None) -> "_Session":
        name, _, spent = (handle or "").partition("@")
        return cls(name or None, float(spent or 0))

    def __str__(self) -> str:
        return f"{self.id}@{self.spent}"


class _Turn:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.reply = Reply()
        self.mark = orphans.new_mark()
        self.earlier = _Session.read(request.session)
        # Chosen here, so that even a killed turn's spend can be traced to its phase.
        self.session_id = self.earlier.id or str(uuid.uuid4())
        self.trouble: str | None = None  # The kind of API error that the turn is suffering from.
        self.stderr: deque[str] = deque(maxlen=5)

    async def take(self) -> None:
        result = None
        self.request.on_session(self.session_id)
        try:
            async with ClaudeSDKClient(self._options()) as client:
                await client.query(self.request.prompt)
                result = await self._follow(client)
        except Exception as error:  # The SDK raises plain Exceptions too.
            self.stderr.appendleft(str(error).partition("\n")[0])
        if result is None:
            self.reply.error = _failure("Claude Code stopped early", " ".join(self.stderr))
            return
        total = result.total_cost_usd or 0.0
        # A lower total means that Claude Code started counting again.
        self.reply.cost_usd = total - self.earlier.spent if total >= self.earlier.spent else total
        self.reply.session = str(_Session(result.session_id, total))
        self.reply.error = _error_of(result, self.trouble)
        if self.reply.error is None:
            self.reply.text = result.result or ""

    async def _follow(self, client: ClaudeSDKClient) -> ResultMessage | None:
        async for message in client.receive_response():
            match message:
                case SystemMessage(subtype="init"):
                    # It was found. A new conversation is sure to be on disk only once it ends.
                    self.reply.session = self.request.session
                case SystemMessage(subtype="api_retry", data=data):
                    # One retry may renew a token. Ten would make a bad key look like a hang.
                    if data["error"] == self.trouble == _BAD_SIGN_IN:
                        await client.interrupt()
                    self.trouble = data["error"]
                    cause = data["error_status"] or "no connection"
                    self.request.on_activity(
                        f"Waiting for the API ({cause}), try {data['attempt']}"
                    )
                case AssistantMessage(error=error):
                    self.trouble = error
                case ResultMessage():
                    return message
        return None

    def _options(self) -> ClaudeAgentOptions:
        request = self.request
        desk = ToolDesk(request, self.reply)
        defaults = {name: value for name, value in _DEFAULTS.items() if name not in os.environ}
        guard = HookMatcher(hooks=[desk.before_use], timeout=_A_WEEK, on_failure="block")
        return ClaudeAgentOptions(
            cwd=request.folder,
            model=request.model,
            resume=self.earlier.id,
            session_id=None if self.earlier.id else self.session_id,
            max_budget_usd=request.budget_usd,
            env={**defaults, **request.env, **self.mark},
            system_prompt={"type": "preset", "preset": "claude_code"},
            tools=desk.tools,
            strict_mcp_config=True,
            # Named, because the user's defaultMode may be one that skips every prompt.
            permission_mode="default",
            hooks={"PreToolUse": [guard]},
            can_use_tool=desk.on_prompt,
            # Prompts quote checks' output, where an @path must not attach that file.
            verbatim_prompts=True,
            max_buffer_size=_LARGEST_MESSAGE,
            stderr=self.stderr.append,
        )


def _error_of(result: ResultMessage, trouble: str | None) -> FlowError | None:
    interrupted = (result.terminal_reason or "").startswith("aborted")
    if not (result.is_error or interrupted):
        return None
    said = quoted_cause(result.result or " ".join(result.errors or ()))
    status = result.api_error_status or 0
    if result.subtype == "error_max_budget_usd":
        return LimitReached(BUDGET_SPENT)
    if trouble == _BAD_SIGN_IN or status == 401:
        return NotSignedIn(
            f"Claude Code is not signed in, or its key was refused.\n{how_to_sign_in()}"
        )
    if interrupted:
        return FlowError("Claude Code was interrupted. Run this again to carry on.")
    if trouble in ("rate_limit", "billing_error") or status in (402, 429):
        return LimitReached(
            f"Claude's usage limit is reached: {said}\n"
            "Wait for it to reset or add credit, then run this again."
        )
    if trouble == "server_error" or status >= 500:
        return ServiceDown(
            f"Claude's API is not answering: {said}\n"
            "Check the connection, and run this again in a few minutes."
        )
    return _failure("Claude Code could not finish its turn", said)


def _failure(what: str, said: str) -> FlowError:
    cause = f"{what}: {quoted_cause(said)}" if said else f"{what}."
    return FlowError(f"{cause}\nRun this again; if it repeats, run `flowplan doctor`.")
