"""The protocol's side: lists, calls, cancellation, and errors as results."""

import asyncio
import json
import os
import signal
import time
from concurrent.futures import Executor, ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import mcp.types as types
from mcp import MCPError, stdio_server
from mcp.server import Server, ServerRequestContext

from flowplan.mcp import board, history, knowledge, ladder, prompts, recipes, running, workspaces
from flowplan.mcp.calls import Call, Connection
from flowplan.mcp.tools import Failed, Tool
from flowplan.project.errors import FlowError
from flowplan.project.surprises import explained

TOOLS = {
    name: tool
    for module in (workspaces, recipes, running, history, ladder, knowledge, board)
    for name, tool in module.tools.items()
}
_AT_ONCE = 256
_LONGEST = 30_000  # Characters in one result.
_HEARTBEAT = 10  # Seconds. Clients give up on a call that stays silent.

Context = ServerRequestContext[Any]


def serve() -> None:
    connection, pool = Connection(), ThreadPoolExecutor(_AT_ONCE)

    def leave() -> None:
        """Let calls end their commands, remove their secret files and close their records."""
        connection.closing.set()
        pool.shutdown(cancel_futures=True)
        os._exit(0)  # After a signal, a thread is still waiting on standard input.

    async def over_stdio() -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, leave)
        server = make_server(connection, pool)
        async with stdio_server() as (read, write):  # Stray output now goes to standard error.
            await server.run(read, write, server.create_initialization_options())

    try:
        asyncio.run(over_stdio())
    except* BrokenPipeError:  # The client died as it was being answered.
        pass
    leave()


def make_server(connection: Connection, pool: Executor) -> Server[Any]:
    async def list_tools(_context: Context, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing for tool in TOOLS.values()])

    async def call_tool(
        context: Context, asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if asked.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {asked.name}.")
        call = connection.call(_client(context))
        started = time.monotonic()
        work = asyncio.wrap_future(pool.submit(_answer, TOOLS[asked.name], call, asked.arguments))
        try:
            while not (await asyncio.wait([work], timeout=_HEARTBEAT))[0]:
                await context.session.report_progress(round(time.monotonic() - started))
        finally:  # The client cancelled the call, or went away.
            call.caller.stop.set()
        return work.result()

    async def list_prompts(_context: Context, _page: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=list(prompts.PROMPTS.values()))

    async def get_prompt(
        context: Context, asked: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        try:
            text = prompts.text(asked.name, asked.arguments or {}, _client(context))
        except FlowError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        message = types.PromptMessage(role="user", content=_text(text))
        return types.GetPromptResult(messages=[message])

    return Server(
        "flowplan",
        version=version("flowplan"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def _client(context: Context) -> str:
    told = context.session.client_params
    return told.client_info.name if told else ""


def _answer(tool: Tool, call: Call, given: dict[str, Any] | None) -> types.CallToolResult:
    try:
        answer = tool(call, given or {})
    except Exception as error:
        answer = Failed(str(explained(error)))
    shown = call.masked(answer.text if isinstance(answer, Failed) else answer)
    if not isinstance(shown, str):
        shown = json.dumps(shown, ensure_ascii=False, separators=(",", ":"))
    if len(shown) > _LONGEST:
        shown = f"{shown[:_LONGEST]}\n[Cut: {len(shown):,} characters in all. Ask for less.]"
    return types.CallToolResult(content=[_text(shown)], is_error=isinstance(answer, Failed))


def _text(text: str) -> types.TextContent:
    # A file name that is not UTF-8 could not be sent.
    return types.TextContent(type="text", text=text.encode(errors="replace").decode())
