"""An agent's tool calls, put in the terms of the one policy."""

import contextlib
import os
import re
import shlex
import time
from dataclasses import dataclass, field
from typing import Any

from acp.schema import ToolCallUpdate

from flowplan.agents.acp.dialects import Dialect
from flowplan.agents.bounds import Bounds
from flowplan.agents.permissions import Decision, decide

_WRITING = ("edit", "delete", "move")
_PATH_KEY = re.compile(r"(file|notebook|move|old|new)?_?(path|name)|source|destination", re.I)
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "cwd")
_FOLDER_IN_TEXT = re.compile(r"\[in (.+?)\](?: \(|$)", re.S)
_STRICTEST_FIRST = ("deny", "hand_back", "ask", "default", "allow")
# Agents run these unasked, until flowplan makes them ask about everything.
_LOOKS = re.compile(r"(pwd|ls|git (status|diff|log|show))( +(?![/~])[\w./:=@^~,+-]+)*")
_MORE_THAN_LOOKS = re.compile(r"--(ou|ext|no-i)|[ /]\.\.( |/|$)")


@dataclass
class ToolCall:
    """All that the agent has said of one call. Each message adds to the earlier ones."""

    dialect: Dialect
    kind: str = "other"
    title: str = ""
    status: str = "pending"
    given: dict[str, Any] = field(default_factory=dict)
    places: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    asked: bool = False
    refused: bool = False  # Not every agent says that such a call is over.

    def add(self, update: ToolCallUpdate) -> None:
        # Leave to write outside the folder is asked for as "other", and is still about that edit.
        if update.kind and not (update.kind == "other" and self.kind in _WRITING):
            self.kind = update.kind
        self.title = update.title or self.title
        self.status = "failed" if self.refused else update.status or self.status
        if isinstance(update.raw_input, dict):
            self.given |= update.raw_input
        self.places += [location.path for location in update.locations or ()]
        for part in update.content or ():
            if part.type == "diff":
                self.places.append(part.path)
            elif self.dialect.command_in_title and part.type == "content" and not self.is_over:
                said = _FOLDER_IN_TEXT.match(getattr(part.content, "text", ""))
                self.given |= {"dir_path": said[1]} if said else {}
        self.places = list(dict.fromkeys(self.places))

    @property
    def is_over(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def command(self) -> str | None:
        command = self.given.get("command") or self.given.get("cmd")
        if self.kind in _WRITING:  # An editing tool's `command` is a word such as "create".
            return None
        if isinstance(command, list):
            return shlex.join(map(str, command))
        if not isinstance(command, str):
            return self.title if self.dialect.command_in_title and self.kind == "execute" else None
        if self.dialect.quotes_command:
            with contextlib.suppress(ValueError):
                (command,) = shlex.split(command)
        return command

    @property
    def paths(self) -> list[str]:
        named = (value for key, value in self.given.items() if _PATH_KEY.fullmatch(key))
        return list(dict.fromkeys([*self.places, *(p for p in named if isinstance(p, str) and p)]))

    @property
    def tool(self) -> str:
        return {"execute": "Shell", "other": "Tool"}.get(self.kind, self.kind.capitalize())

    @property
    def aim(self) -> str:
        by_path = self.kind in (*_WRITING, "read")
        return self.command or (by_path and ", ".join(self.places or self.paths)) or self.title

    @property
    def subject(self) -> str:
        """A shell command as it is; any other call as the tool and what it is aimed at."""
        return self.command or f"{self.tool} {self.aim}".strip()

    def decision(self, folder: str, bounds: Bounds) -> Decision:
        """What cannot be read comes to "default", which only a person can allow."""
        if command := self.command:
            named = (self.given.get(key) for key in _FOLDER_KEYS)
            cwd = os.path.join(folder, next((n for n in named if n and isinstance(n, str)), ""))
            return self._on_command(command, os.path.normpath(cwd), bounds)
        if self.kind not in _WRITING or not (paths := self.paths):
            return Decision("default", "")
        each = (decide("Write", {"file_path": path}, folder, bounds) for path in paths)
        return min(each, key=lambda decision: _STRICTEST_FIRST.index(decision.action))

    def _on_command(self, command: str, cwd: str, bounds: Bounds) -> Decision:
        # Another tool's `command` may mean anything: good enough only to refuse it.
        is_shell = self.kind == "execute"
        decision = decide("Bash" if is_shell else "mcp__", {"command": command}, cwd, bounds)
        looks = _LOOKS.fullmatch(command) and not _MORE_THAN_LOOKS.search(command)
        at_home = f"{cwd}/".startswith(f"{bounds.workplace}/")
        if decision.action == "default" and is_shell and looks and at_home:
            return Decision("allow", "This only looks.")
        return decision
