"""What a phase needs of the place where its work is done."""

import contextlib
import os
from pathlib import Path
from typing import Any

from flowplan.executor import furnishing
from flowplan.executor.ownership import agent_env
from flowplan.executor.run import Run
from flowplan.git.repo import Answer, Repo
from flowplan.project.errors import FlowError
from flowplan.shell.guard import WORKPLACE
from flowplan.shell.recording import Caller
from flowplan.shell.runner import Result, run_recorded

BYTECODE = ":(glob)**/__pycache__/**"


class SetUpFailed(FlowError):
    """The workplace cannot be used, which spends no repair."""


class BrokenByWork(SetUpFailed):
    """`commands.setup` failed on dependencies that the phase itself has changed."""


class Workplace:
    def __init__(self, run: Run, top: Path) -> None:
        self.run = run
        self.top = top
        self.root = top / run.project.prefix
        self.built: str | None = None  # The commit whose ignored build output is here.

    @property
    def env(self) -> dict[str, str]:
        """For agents."""
        found = self._variables()
        first = furnishing.stash_stop(self.run.project.git_common)
        return found | {"PATH": f"{first}{os.pathsep}{found['PATH']}"}

    def execute(
        self, command: str, limit: float, source: str, phase_id: str = "", label: str = ""
    ) -> Result:
        """Run a check or the set-up here."""
        caller = Caller(source, feature=self.run.feature, phase=phase_id)
        env = self._variables() | {"CI": "1"}
        return run_recorded(
            self.run.project, caller, command, self.root, env, timeout=limit, label=label
        )

    def _variables(self) -> dict[str, str]:
        project = self.run.project
        if self._may_hold_bytecode():
            furnishing.drop_stale_bytecode(self.top)
        found = furnishing.environment(project.checkout, self.top, self.root)
        # Should the worktree lose its `.git`, git must not go on up to the user's checkout.
        fence = {"GIT_CEILING_DIRECTORIES": str(self.top.parent)}
        marks = agent_env(project, self._settings.get("temporal_address"))
        return found | fence | marks | {WORKPLACE: str(self.top)}

    @property
    def _settings(self) -> dict[str, Any]:
        if self.run.history:
            return self.run.state.settings
        from flowplan.project.settings import load_settings  # A scan runs checks with no run.

        return load_settings(self.run.project).flat()

    def _may_hold_bytecode(self) -> bool:
        return True

    def exists(self) -> bool:
        return True

    @property
    def repo(self) -> Repo:
        return Repo(self.top)

    def enter(self, commit: str) -> None:
        """Get ready to work on this commit."""

    def restore(self, commit: str) -> None:
        """Drop whatever is not in this commit."""

    def refresh(self, commit: str) -> None:
        """Catch up with packages that other phases installed, or that the manifests now name."""

    def strays(self) -> list[str]:
        """Ignored files that will not be delivered, and so must not be what makes a check pass."""
        return []

    def undo_hand_edits(self) -> list[str]:
        """Put back what an agent changed in the copies of the user's ignored files."""
        return []

    def drop_strays(self) -> None:
        """Delete them."""

    def share_packages(self) -> None:
        """Let later phases see what was installed here."""

    def save(self, base: str) -> str:
        """The tree of the work so far."""
        raise NotImplementedError

    def commit(self, base: str, checkpoint: str, message: str) -> Answer:
        """Commit the checkpoint onto `base` through the user's hooks. HEAD is the result."""
        raise NotImplementedError

    def running_check(self, commit: str) -> contextlib.AbstractContextManager[None]:
        """What a check writes is not part of the work."""
        raise NotImplementedError
