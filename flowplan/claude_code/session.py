"""What one Claude Code process is in the middle of, kept in files between its hooks.

It goes by the process and not by the conversation's id, because agents do: they outlive `/clear`,
which changes the id, and a second process can take up the same id with `--continue`.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flowplan.project.files import ignored_folder, read_json, write_atomic, write_json
from flowplan.project.layout import Project
from flowplan.project.locks import locked

# writing   an assignment that is out, with its `bounds` and `tries`;
#           `loose` once the user has spoken again, `asked` while a talk waits for an answer, and
#           `tentative`, with the time, if autopilot only guesses that a prompt asked for a feature
# approval  a plan that waits for the dialog's answer
# run       the feature whose run this conversation drives, with its agents' `calls` and `strikes`
# job       the board's play, flash or turn that it carries, with the typed `yes`, and the
#           process id of the `keeper` of its claims
# chain     the feature under autopilot
# unseen    what a user with no screen has not been told yet
# busy      set while a hook moves the ladder on, so the next one can tell if it was cut short
_WATCHED = ("writing", "approval", "run", "chain")


class Session:
    def __init__(self, project: Project, conversation: str) -> None:
        self.project = project
        self.conversation = conversation
        self.pid = int(os.environ.get("CLAUDE_PID") or os.getppid())
        self.folder = processes(project) / str(self.pid)
        self.data: dict[str, Any] = read_json(self.folder / "session.json")
        self._offer = project.state / "claude" / "offers" / f"{conversation}.json"
        # What /board has shown the user, until the model is next spoken to.
        self.seen_file = project.state / "claude" / "seen" / f"{conversation}.json"

    @property
    def attended(self) -> bool:
        return os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0"

    @property
    def is_active(self) -> bool:
        return any(key in self.data for key in _WATCHED)

    def is_listening(self, event: str) -> bool:
        """A quick first look, so that an ordinary conversation loads nothing more."""
        if event == "PostToolBatch" and self.data.keys() >= {"writing", "transcript"}:
            from flowplan.ladder.assignment import Assignment

            # While the model only reads, there is nothing to judge, and only a budget to keep.
            written = Assignment(**self.data["writing"]).written(self.project)
            return written or "busy" in self.data or self._may_be_set(b"budget")
        if self.data or event != "UserPromptSubmit":
            return bool(self.data) or event == "UserPromptExpansion"
        return self._offer.exists() or self.seen_file.exists() or self._may_be_set(b"autopilot")

    def _may_be_set(self, key: bytes) -> bool:
        files = (self.project.settings_file, self.project.state / "flowconfig")
        return any(path.exists() and key in path.read_bytes().lower() for path in files)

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
        self.note_work()
        marker = markers(self.project) / str(self.pid)
        if self.is_active:
            ignored_folder(self.project.scratch)
            write_atomic(marker, "")
        else:
            drop_marker(marker)

    @property
    def work(self) -> list[str]:
        """The feature and the stage that it is in the middle of, if any."""
        data = self.data
        if "writing" in data and not data.get("tentative"):
            return [data["writing"]["feature"], data["writing"]["stage"]]
        feature = data.get("run") or data.get("approval", {}).get("wanted", {}).get("feature")
        return [feature, "execute-plan"] if feature else []

    def note_work(self, since: float = 0) -> None:
        """Keep the ledger up with what the conversation is working on."""
        now = {"session": self.conversation, "work": self.work} if self.work else {}
        if now == read_json(self.folder / "work.json"):
            return
        end_work(self.project, self.folder)
        if now:
            from flowplan.activity import ledger

            # In this order, a kill cannot leave a note that nothing will end.
            write_json(self.folder / "work.json", now)
            work = ledger.Work(*self.work)
            ledger.note(self.project, work, session=self.conversation, since=since)

    def offer(self, command: str, feature: str) -> None:
        """What a plain "yes" would start in this conversation, also once it is resumed."""
        write_json(self._offer, {"command": command, "feature": feature})

    def take_offer(self) -> dict[str, str]:
        offer = read_json(self._offer)
        self._offer.unlink(missing_ok=True)
        return offer

    def forget(self, *keys: str) -> None:
        for key in keys:
            self.data.pop(key, None)

    def agent_file(self, agent_id: str) -> Path:
        return self.folder / "agents" / f"{agent_id}.json"

    def refusals_file(self, agent_id: str) -> Path:
        return self.folder / "agents" / f"{agent_id}.refusals"


def end_work(project: Project, folder: Path) -> None:
    """Whatever the process with this folder was working on, later talk is not about that."""
    if noted := read_json(folder / "work.json"):
        from flowplan.activity import ledger

        ledger.note(project, None, session=noted["session"])
        (folder / "work.json").unlink(missing_ok=True)


def processes(project: Project) -> Path:
    return project.state / "claude" / "processes"


def markers(project: Project) -> Path:
    """For a process that has no file here, hooks on everyday events start no Python."""
    return project.scratch / "active"


def drop_marker(marker: Path) -> None:
    marker.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # Another process's is still there.
        marker.parent.rmdir()


def environments(project: Project) -> Path:
    """For each agent's worktree, a script that its shell commands read first."""
    return project.state / "claude" / "environments"
