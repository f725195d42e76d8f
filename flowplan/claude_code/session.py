"""What one Claude Code conversation is in the middle of, kept in files between its hooks."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flowplan.project.files import ignored_folder, read_json, write_atomic, write_json
from flowplan.project.layout import Project
from flowplan.project.locks import locked

# writing   an assignment that is out, with its `bounds` and `tries`;
#           `loose` once the user has spoken again, and
#           `tentative` if autopilot only guesses that a prompt asked for a feature
# approval  a plan that waits for the dialog's answer
# run       the feature whose run this conversation drives, with its agents' `calls` and `strikes`
# chain     the feature under autopilot
# offer     the command that a plain "yes" would start
_WATCHED = ("writing", "approval", "run", "chain")


class Session:
    def __init__(self, project: Project, session_id: str) -> None:
        self.project = project
        self.id = session_id
        self.folder = project.state / "claude" / session_id
        self.data: dict[str, Any] = read_json(self.folder / "session.json")

    @property
    def attended(self) -> bool:
        return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"

    @property
    def pid(self) -> int:
        return os.getppid()  # Each hook's command ends in `exec`.

    def is_listening(self, event: str) -> bool:
        """A quick first look, so that an ordinary conversation loads nothing more."""
        if self.data or event != "UserPromptSubmit":
            return bool(self.data) or event == "UserPromptExpansion"
        files = (self.project.settings_file, self.project.state / "flowconfig")
        return any(path.exists() and b"autopilot" in path.read_bytes().lower() for path in files)

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        with locked(self.folder / "lock"):
            self.data = read_json(self.folder / "session.json")
            try:
                yield
            finally:
                self.save()

    def save(self) -> None:
        self.data = {key: value for key, value in self.data.items() if value}
        write_json(self.folder / "session.json", self.data)
        if any(key in self.data for key in _WATCHED):
            ignored_folder(self.project.scratch)
            write_atomic(markers(self.project) / self.id, str(self.pid))
        else:
            drop_marker(markers(self.project) / self.id)

    def forget(self, *keys: str) -> None:
        for key in keys:
            self.data.pop(key, None)

    def agent_file(self, agent_id: str) -> Path:
        return self.folder / "agents" / f"{agent_id}.json"

    def refusals_file(self, agent_id: str) -> Path:
        return self.folder / "agents" / f"{agent_id}.refusals"


def markers(project: Project) -> Path:
    """While this folder is missing, hooks on everyday events start no Python."""
    return project.scratch / "active"


def drop_marker(marker: Path) -> None:
    marker.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # Another conversation's is still there.
        marker.parent.rmdir()


def environments(project: Project) -> Path:
    """For each agent's worktree, a script that its shell commands read first."""
    return project.state / "claude" / "environments"
