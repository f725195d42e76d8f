"""An ACP agent's turn: one run of its program, which opens or reopens a conversation."""

import asyncio
import contextlib
import json
from importlib.metadata import version
from typing import Any, NamedTuple

from acp import PROTOCOL_VERSION, RequestError

from flowplan.agents.acp import failures, link, options
from flowplan.agents.acp.dialects import asking_environment, dialect_of
from flowplan.agents.acp.link import Link
from flowplan.agents.acp.listener import Listener
from flowplan.agents.turn import BUDGET_SPENT, Reply, Request
from flowplan.project.errors import FlowError, LimitReached

_EXPLANATIONS = 20  # In one turn.
_MISSHAPEN = (KeyError, TypeError, AttributeError)


class AcpProvider:
    remembers = True

    def __init__(self, command: str, setting: str) -> None:
        self.command = command
        self.setting = setting  # The one that names the command.

    def take_turn(self, request: Request) -> Reply:
        if request.budget_usd is not None and request.budget_usd <= 0:
            return Reply(session=request.session, error=LimitReached(BUDGET_SPENT))
        try:
            program = Link(self.command, request.folder, asking_environment() | request.env)
        except OSError as error:
            return Reply(error=FlowError(f"The agent could not start: {error}.\nRun this again."))
        turn = _Turn(request, program, self.setting)
        with asyncio.Runner() as runner, program:
            # Not runner.run, which would hold Ctrl-C back while the person is being asked.
            runner.get_loop().run_until_complete(turn.take())
            if turn.listener.live:
                program.let_finish()
        return turn.reply


class _Session(NamedTuple):
    id: str
    spent: float  # Agents report a conversation's whole cost.
    folder: str
    model: str | None

    @classmethod
    def to_reopen(cls, request: Request) -> "_Session | None":
        """A conversation is tied to its folder, and keeps a model that it was once given."""
        if not request.session:
            return None
        earlier = cls(*json.loads(request.session))
        fits = earlier.folder == str(request.folder) and (request.model or not earlier.model)
        return earlier if fits else None


class _Turn:
    def __init__(self, request: Request, program: Link, setting: str) -> None:
        self.request = request
        self.program = program
        self.setting = setting
        self.reply = Reply()
        self.listener = Listener(request, self.reply, self._cancel)
        self.session = ""
        self.reopen_by: str | None = None  # The method, if the agent has one.

    async def take(self) -> None:
        request, reply = self.request, self.reply
        async with self.program.connected(self.listener):
            try:
                await self._greet()
                await self._converse(await self._open())
            except (FlowError, RequestError, OSError, *_MISSHAPEN) as error:
                # An agent that was told to stop may answer with an error.
                if not self.listener.is_stopped:
                    reply.error = await self._explained(error)
        if self.listener.live and self.reopen_by and not reply.error:
            kept = _Session(self.session, self.listener.spent, str(request.folder), request.model)
            reply.session = json.dumps(kept)

    async def _greet(self) -> None:
        ours = {"name": "flowplan", "version": version("flowplan")}
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": ours}
        try:
            agent = await self.program.call("initialize", hello)
        except RequestError as error:
            raise failures.of_start(self.setting, "refused to start", str(error)) from None
        if (spoken := agent["protocolVersion"]) != PROTOCOL_VERSION:
            what = f"speaks version {spoken} of the protocol, and flowplan {PROTOCOL_VERSION}"
            raise failures.of_start(self.setting, what, "")
        self.listener.dialect = dialect_of((agent.get("agentInfo") or {}).get("name", ""))
        can = agent.get("agentCapabilities") or {}
        if (can.get("sessionCapabilities") or {}).get("resume") is not None:
            self.reopen_by = "session/resume"
        elif can.get("loadSession"):
            self.reopen_by = "session/load"

    async def _open(self) -> str:
        """Returns the prompt that suits what the agent remembers."""
        request, dialect = self.request, self.listener.dialect
        place: dict[str, Any] = {"cwd": str(request.folder), "mcpServers": []}
        place |= {"_meta": dialect.meta} if dialect.meta else {}
        opened, prompt = None, request.prompt
        if self.reopen_by and (earlier := _Session.to_reopen(request)):
            with contextlib.suppress(RequestError):
                opened = await self.program.call(self.reopen_by, place | {"sessionId": earlier.id})
                self.session, self.listener.spent = earlier.id, earlier.spent
        if opened is None:
            opened = await self.program.call("session/new", place)
            self.session, prompt = opened["sessionId"], request.whole_prompt or prompt
        request.on_session(self.session)
        for method, params in options.changes(opened, dialect, request.model):
            await self.program.call(method, params | {"sessionId": self.session})
        self.reply.model = request.model or options.model_in_use(opened)
        return prompt

    async def _converse(self, prompt: str) -> None:
        """A refusal carries no reason, and many agents stop at one. So the reasons follow."""
        listener, told = self.listener, set[str]()
        listener.live = True
        for _ in range(_EXPLANATIONS + 1):
            listener.refused, listener.chunks = {}, []
            said = {"sessionId": self.session, "prompt": [{"type": "text", "text": prompt}]}
            stop = (await self.program.call("session/prompt", said, patient=True))["stopReason"]
            self.reply.text = "".join(listener.chunks).strip() or self.reply.text
            if listener.is_stopped:
                return
            if stop == "end_turn" and (words := listener.failure):
                raise failures.of_words(words)
            if not (listener.refused and stop == "cancelled") and (error := failures.of_stop(stop)):
                raise error
            if listener.refused.keys() <= told:
                return
            if listener.is_over_budget:
                raise LimitReached(BUDGET_SPENT)
            told |= listener.refused.keys()
            prompt = _explanation(listener.refused)

    async def _cancel(self) -> None:
        await self.program.connection.send_notification(
            "session/cancel", {"sessionId": self.session}
        )

    async def _explained(self, error: Exception) -> FlowError:
        match error:
            case FlowError():
                return error
            case RequestError():
                return failures.of_request(error)
            case TimeoutError():
                what = f"gave no answer in {link.START_SECONDS:g} s"
            case OSError():
                await asyncio.to_thread(self.program.let_finish)
                code = self.program.process.poll()
                what = "closed its output" if code is None else f"exited with {code}"
            case _:
                what = "gave an answer that is not ACP"
        if self.listener.live:
            return failures.of_exit(what, self.program.last_words())
        return failures.of_start(self.setting, what, self.program.last_words())


def _explanation(refused: dict[str, str]) -> str:
    reasons = "\n".join(f"- {what}\n  {why}" for what, why in refused.items())
    return (
        f"flowplan did not allow these:\n{reasons}\n\n"
        "Carry on with your task. If it is finished, give your final reply again."
    )
