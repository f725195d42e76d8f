"""A feature's run on disk: its journal, refs, locks and spend."""

import os
import threading
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from flowplan.executor import events, rules
from flowplan.executor.state import Errand, RunState
from flowplan.git.repo import Repo, literal
from flowplan.project import journal
from flowplan.project.errors import FlowError, LimitReached
from flowplan.project.files import ignored_folder
from flowplan.project.layout import Project
from flowplan.project.locks import locked

# What no agent's edit may change, below the project's root.
_FROZEN = (
    *(f"flow/{name}" for name in ("plans", "discovery", "archive", "reviewed-code")),
    *(f"flow/{name}" for name in (".flowconfig", ".rounds.jsonl", "STATE.md")),
    *(f"flow/{name}" for name in (".gitignore", ".gitattributes")),
    ".claude/settings.local.json",
)


class Run:
    """Any number of threads and processes may hold one for the same feature."""

    def __init__(self, project: Project, feature: str, since: int = 0) -> None:
        """`since` is where a run begins in the journal, for a view that needs none before it."""
        self.project = project
        self.feature = feature
        self.folder = project.state / "features" / feature
        self.repo = Repo(project.checkout)
        self.reading = threading.RLock()  # Hold it to look at a state that will not move.
        self._runs: list[RunState] = []
        self._offset = since

    @property
    def history(self) -> list[RunState]:
        with self.reading:
            entries, self._offset = journal.read_from(self.folder / "journal.jsonl", self._offset)
            for entry in entries:
                journal.require_known(entry, events.FORMAT, f"The journal of {self.feature}")
                events.apply(self._runs, entry)
            return self._runs

    @property
    def state(self) -> RunState:
        return self.history[-1]

    @property
    def unfinished(self) -> bool:
        return bool(self.history) and not self.state.ending

    @property
    def errand(self) -> Errand | None:
        return self.state.errand if self.history else None

    @property
    def again(self) -> str:
        """The command that carries it on, as typed after `flowplan`."""
        return self.errand.command if self.errand else f"execute-plan {self.feature}"

    @property
    def again_as_started(self) -> str:
        return self.again + " --partial" * (self.state.partial and not self.errand)

    def note(self, event: str, /, **facts: Any) -> None:
        line = {"v": events.FORMAT, "type": event, "at": time.time(), **facts}
        journal.append(self.folder / "journal.jsonl", line)

    def warn(self, text: str) -> None:
        """Add a line to the summary."""
        with self.lock("warnings"):
            if text not in (known := self.state.notices.get("warnings", [])):
                self.note("noticed", notices={"warnings": [*known, text]})

    def halt(self, error: FlowError) -> None:
        """Give no more turns until the run is resumed."""
        self.note("halted", code=error.code, message=str(error))

    def next(self) -> rules.Start | rules.Wait | rules.Deliver | rules.Close | rules.Stop:
        with self.reading:
            return rules.next_for_run(self.state)

    def next_for(self, phase_id: str) -> rules.PhaseStep:
        with self.reading:
            return rules.next_for_phase(self.state, phase_id)

    def keep(self, name: str, commit: str, run_id: str | None = None) -> None:
        """Hold a commit against git's garbage collection, before the journal names it."""
        self.repo.run("update-ref", self.ref(name, run_id), commit)

    def ref(self, name: str, run_id: str | None = None) -> str:
        return f"refs/flowplan/{run_id or self.state.id}/{name}"

    def lock(self, name: str) -> AbstractContextManager[None]:
        return locked(self.folder / f"{name}.lock")

    def checkout_lock(self) -> AbstractContextManager[None]:
        """Held while changing the user's checkout, which all features share."""
        return locked(self.project.git_common / "flowplan" / "checkout.lock")

    @property
    def frozen(self) -> list[str]:
        return literal(self._frozen_paths())

    def is_frozen(self, path: str) -> bool:
        return any(map(Path(path).is_relative_to, self._frozen_paths()))

    def _frozen_paths(self) -> list[Path]:
        papers = self.errand.papers if self.errand else []
        return [*(self.project.prefix / path for path in _FROZEN), *map(Path, papers)]

    def scratch(self, *parts: str) -> Path:
        return ignored_folder(self.project.scratch).joinpath(*parts)

    def spend(self, usd: float, key: str | None = None) -> None:
        """A later amount under the same key replaces the earlier one."""
        if usd:
            entry = {"key": key or os.urandom(6).hex(), "usd": usd}
            journal.append(self.folder / "spend.jsonl", entry)

    @property
    def spent(self) -> float:
        entries, _ = journal.read_from(self.folder / "spend.jsonl")
        return float(sum({entry["key"]: entry["usd"] for entry in entries}.values()))

    def budget_left(self, budget: float | None) -> float | None:
        if budget is None:
            return None
        if self.spent >= budget:
            raise LimitReached(
                f"{self.feature} has spent ${self.spent:.2f} of its ${budget:.2f}. Raise the cap "
                "with `flowplan config budget_usd=N`, then run the same command again."
            )
        return budget - self.spent
