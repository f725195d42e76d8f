"""What an agent is doing now, from the last rows of its transcript. No I/O."""

import contextlib
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from flowplan.activity.excerpts import READ
from flowplan.project.journal import Entry

RECENT_CALLS = 8
_AIMS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description", "skill")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*+)")
_NOT_TYPED = re.compile(r"<(task-notification|local-command|bash-std|system-reminder)")


@dataclass(frozen=True)
class Call:
    tool: str
    aim: str  # The command, file or pattern.
    started: float
    ended: float | None = None
    failed: bool = False


@dataclass
class Trail:
    started: float = 0
    heard: float = 0
    first_prompt: str = ""
    last_prompt: str = ""
    titles: dict[str, str] = field(default_factory=dict)
    model: str = ""
    calls: dict[str, Call] = field(default_factory=dict)  # All that are open, and the latest.
    ending: str = ""  # "done", "failed" or "stopped". Empty during a turn.
    error: str = ""

    @property
    def title(self) -> str:
        return self.titles.get("customTitle") or self.titles.get("aiTitle") or self.last_prompt

    def add(self, row: Entry) -> None:
        # The format is Claude Code's own, and a row of another shape tells nothing.
        with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):
            self._add(row)

    def _add(self, row: Entry) -> None:
        kind = row["type"]
        self.titles |= {key: str(row[key]) for key in ("customTitle", "aiTitle") if key in row}
        if kind == "last-prompt":
            self.last_prompt = self.last_prompt or str(row["lastPrompt"])
        if row.get("subtype") == "turn_duration":
            self.ending = self.ending or "done"
        if kind not in ("user", "assistant"):
            return
        at, content = (
            datetime.fromisoformat(row["timestamp"]).timestamp(),
            row["message"]["content"],
        )
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")[:READ]
        self.started, self.heard = self.started or at, max(self.heard, at)
        if kind == "assistant":
            self._reply(row, blocks, text, at)
        else:
            self._answer(row, blocks, text, at)

    def _reply(self, row: Entry, blocks: list[Entry], text: str, at: float) -> None:
        message = row["message"]
        if row.get("isApiErrorMessage"):
            self.ending, self.error = "failed", text
            return
        self.ending = "done" if message.get("stop_reason") in ("end_turn", "stop_sequence") else ""
        if message["model"] != "<synthetic>":
            self.model = str(message["model"])
        for block in blocks:
            if block["type"] == "tool_use":
                aim = _aim(block["input"], str(row.get("cwd")))
                self.calls[block["id"]] = Call(str(block["name"]), aim, at)
        if self.ending:
            self._abandon_calls(at)
        for key in list(self.calls)[:-RECENT_CALLS]:
            if self.calls[key].ended:
                del self.calls[key]

    def _answer(self, row: Entry, blocks: list[Entry], text: str, at: float) -> None:
        results = [block for block in blocks if block["type"] == "tool_result"]
        for block in results:
            if call := self.calls.get(key := block["tool_use_id"]):
                self.calls[key] = replace(call, ended=at, failed=bool(block.get("is_error")))
        if text.startswith("[Request interrupted"):
            self.ending = "stopped"
            self._abandon_calls(at)
            return
        if not text.startswith(("<command-name>", "<local-command", "<bash-")):
            self.ending = ""  # Claude Code answers those itself.
        own = results or row.get("isMeta") or row.get("isCompactSummary") or _NOT_TYPED.match(text)
        if text and not own:
            command = _COMMAND.findall(text) if text.startswith("<command-") else ()
            self.last_prompt = " ".join(command).strip() or text
            self.first_prompt = self.first_prompt or self.last_prompt
            self._abandon_calls(at)

    def _abandon_calls(self, at: float) -> None:
        """A kill leaves calls that never get a result."""
        for key, call in self.calls.items():
            if call.ended is None:
                self.calls[key] = replace(call, ended=at, failed=True)


def _aim(given: dict[str, Any], folder: str) -> str:
    if questions := given.get("questions"):
        return str(questions[0]["question"])[:READ]
    key = next((key for key in _AIMS if isinstance(given.get(key), str)), None)
    aim: str = given[key][:READ] if key else ""
    return aim if key == "command" else aim.removeprefix(f"{folder}/")
