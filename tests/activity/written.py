"""Transcripts and session files in Claude Code's format, for states that are slow to reach."""

import itertools
import json
import os
import time
from datetime import UTC, datetime

from flowplan.activity.transcripts import store_name

_numbers = itertools.count()


class Log:
    """One transcript. Each method appends a row from `ago` seconds back."""

    def __init__(self, path, folder):
        self.path, self.folder = path, folder
        path.parent.mkdir(parents=True, exist_ok=True)

    def row(self, kind, message, ago=0, **more):
        at = datetime.fromtimestamp(time.time() - ago, UTC).isoformat()
        row = {"parentUuid": "earlier", "type": kind, "timestamp": at, "cwd": str(self.folder)}
        with self.path.open("a") as file:
            file.write(json.dumps(row | {"message": message} | more) + "\n")
        return self

    def prompt(self, text, ago=0, **more):
        return self.row("user", {"content": text}, ago, **more)

    def reply(self, *blocks, ago=0, stop="end_turn", **more):
        used = {"input_tokens": 900, "output_tokens": 100}
        message = {"id": f"msg_{next(_numbers)}", "model": "claude-test", "usage": used}
        for block in blocks or [{"type": "text", "text": "Done."}]:
            self.row("assistant", message | {"content": [block], "stop_reason": stop}, ago, **more)
        return self

    def call(self, tool, ago=0, **given):
        self.open = f"toolu_{next(_numbers)}"
        block = {"type": "tool_use", "id": self.open, "name": tool, "input": given}
        return self.reply({"type": "text", "text": "Next."}, block, ago=ago, stop="tool_use")

    def result(self, text="", ago=0):
        block = {"type": "tool_result", "tool_use_id": self.open, "content": text}
        return self.row("user", {"content": [block]}, ago)


class Home:
    def __init__(self, config, folder):
        self.config, self.folder = config, folder
        self.store = config / "projects" / store_name(folder)

    def conversation(self, session="chat"):
        return Log(self.store / f"{session}.jsonl", self.folder)

    def agent(self, name, session="chat", record=True, **meta):
        log = Log(self.store / session / "subagents" / f"agent-{name}.jsonl", self.folder)
        if record:
            meta = {"agentType": "Explore", "description": name} | meta
            log.path.with_suffix(".meta.json").write_text(json.dumps(meta))
        return log

    def running(self, session="chat", status="busy", **more):
        """This process stands in for Claude Code."""
        now = time.time() * 1000
        said = {"pid": os.getpid(), "sessionId": session, "startedAt": now - 1000, "status": status}
        (self.config / "sessions").mkdir(parents=True, exist_ok=True)
        (self.config / "sessions" / "1.json").write_text(json.dumps(said | more))

    def make_old(self, seconds=86_400):
        for path in self.store.rglob("*"):
            os.utime(path, (time.time() - seconds,) * 2)
