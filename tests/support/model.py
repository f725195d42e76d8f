"""A scripted Messages API on loopback, for tests that run the real Claude Code program.

    def script(request):
        if request.results:
            return "Done."
        return ["Writing it.", call("Write", file_path=f"{request.cwd}/a.py", content="")]

    with Model(script) as model:  # or Model(in_order(call(...), "Done."))
        ...
    assert len(model.requests) == 2

A script returns text, a `call`, a list of those (several calls run in parallel) or a `Failure`.
Parallel agents call it from several threads. If it raises, so does leaving the `with` block.
"""

import contextlib
import json
import re
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple

from tests.support.loopback import Loopback

USAGE = {"input_tokens": 1000, "output_tokens": 100}  # Of every reply, unless `Model.usage` is set.


def call(tool, /, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def in_order(*replies):
    """A script that gives these replies one by one, then repeats the last."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Failure:
    status: int
    message: str = "Scripted failure."
    headers: dict = field(default_factory=dict)


class ToolResult(NamedTuple):
    tool: str
    text: str
    failed: bool


class Request:
    def __init__(self, raw, headers):
        self.size = len(raw)
        self.body = json.loads(raw)
        self.headers = {name.lower(): value for name, value in headers.items()}
        self.model = self.body["model"]
        self.tools = [tool["name"] for tool in self.body.get("tools", [])]
        self.agent_id = self.headers.get("x-claude-code-agent-id")
        self.is_subagent = self.agent_id is not None

        messages = self.body["messages"]
        answered = [at for at, message in enumerate(messages) if message["role"] == "assistant"]
        fresh = messages[answered[-1] + 1 :] if answered else messages
        self.step = len(answered)  # How many replies this conversation has had.
        self.text = f"{_text(self.body.get('system', ''))}\n{_text(messages)}"
        self.latest = _text(fresh)  # Since the last reply: prompts, tool results, hooks' words.
        called = {block["id"]: block["name"] for block in _blocks(messages, "tool_use")}
        self.results = [
            ToolResult(called[block["tool_use_id"]], _text(block), block.get("is_error", False))
            for block in _blocks(fresh, "tool_result")
        ]

    @property
    def cwd(self):
        named = re.findall(r"(?:Primary working|Working) directory: (.+)", self.text)
        return Path(named[-1].partition(" (was /")[0])

    def __repr__(self):
        return f"<{self.agent_id or 'main'} step {self.step}: {self.latest[-300:]!r}>"


class Model(Loopback):
    def __init__(self, script=lambda request: "OK."):
        self.script = script  # May be replaced at any time.
        self.requests = []
        self.side_requests = []  # Titles and the like. They offer no tools, and skip the script.
        self.errors = []
        self.usage = lambda request: USAGE
        self.billed = []  # (request, usage) of every reply, to side requests too.

    def __enter__(self):
        return self.listen(_Handler)

    def __exit__(self, *exception):
        super().__exit__()
        if self.errors:
            raise self.errors[0]

    def answer(self, request):
        if not request.tools:
            self.side_requests.append(request)
            return "OK."
        self.requests.append(request)
        try:
            reply = self.script(request)
            assert reply, f"The script has no reply to {request}"
        except Exception as error:
            self.errors.append(error)
            return f"The script failed: {error!r}"
        return reply


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        route = self.path.partition("?")[0]
        if route == "/v1/messages/count_tokens":
            return self._send(json.dumps({"input_tokens": len(raw) // 4}))
        if route != "/v1/messages":
            return self._fail(Failure(404))
        request = Request(raw, self.headers)
        reply = self.server.owner.answer(request)
        if isinstance(reply, Failure):
            return self._fail(reply)
        message = _message(reply, request.model, self.server.owner.usage(request))
        self.server.owner.billed.append((request, message["usage"]))
        if not request.body.get("stream"):
            return self._send(json.dumps(message))
        events = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message))
        return self._send("".join(events), headers={"Content-Type": "text/event-stream"})

    def _fail(self, failure):
        kind = {
            400: "invalid_request_error",
            401: "authentication_error",
            403: "permission_error",
            404: "not_found_error",
            429: "rate_limit_error",
            529: "overloaded_error",
        }.get(failure.status, "api_error")
        body = {"type": "error", "error": {"type": kind, "message": failure.message}}
        self._send(json.dumps(body), failure.status, failure.headers)

    def _send(self, text, status=200, headers=None):
        body = text.encode()
        headers = {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "request-id": f"req_{uuid.uuid4().hex}",
            **(headers or {}),
        }
        with contextlib.suppress(ConnectionError):  # Tests kill the program mid-request.
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        pass


def _message(reply, model, usage):
    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {**part, "id": f"toolu_{uuid.uuid4().hex}"}
        for part in (reply if isinstance(reply, list) else [reply])
    ]
    calls = any(block["type"] == "tool_use" for block in content)
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": usage,
    }


def _events(message):
    # As in the real API, the output is counted only at the end.
    start = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | start}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            arguments = json.dumps(block["input"])
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": arguments}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"]},
        "usage": message["usage"],
    }
    yield {"type": "message_stop"}


def _blocks(messages, kind):
    contents = (message["content"] for message in messages)
    return [b for c in contents if isinstance(c, list) for b in c if b["type"] == kind]


def _text(content):
    """The words in a message, a block, or a list of either."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("content") or "")
    return content
