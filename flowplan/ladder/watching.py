"""The tree of a project's agents, with what only the runs' journals know of them."""

import contextlib
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from flowplan.activity.observer import Observer
from flowplan.activity.tree import Phase
from flowplan.project import journal
from flowplan.project.files import read_json
from flowplan.project.layout import Project

if TYPE_CHECKING:  # The status line must start fast, and most of the time there is no run.
    from flowplan.executor.run import Run

MINUTES = 15  # How long an agent that has ended stays in the tree.
PATIENCE = 0.25  # Seconds that a printed tree waits for a long transcript's totals.
_SETTLING = 2  # Seconds. A younger file could change again within one tick of its clock.
_ENDINGS = ("closed", "abandoned", "undone")


def observer(project: Project, minutes: float = MINUTES) -> Observer:
    return Observer(project, _Runs(project).phases, minutes)


def agents_text(project: Project, width: int = 100, minutes: float = MINUTES) -> str:
    """Masked, and free of control characters."""
    from flowplan.activity import rows

    return rows.text(observer(project, minutes).look(PATIENCE), width)


class _Runs:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._journals: dict[str, _Journal] = {}
        self._resting: dict[str, float] = {}  # Features with nothing to show, by folder time.

    def phases(self, since: float, with_agents: set[str]) -> list[Phase]:
        found: list[Phase] = []
        top, settled = str(self.project.state / "features"), time.time() - _SETTLING
        for name in os.listdir(top) if os.path.isdir(top) else ():
            # Work begins by taking ownership, and that or a new note changes the folder's time.
            changed = _written(f"{top}/{name}")
            if self._resting.get(name) == changed and name not in with_agents:
                continue
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                path = Path(top, name, "journal.jsonl")
                found += (paused := _pause(path.parent))
                owned, written = os.path.exists(f"{top}/{name}/owner.json"), _written(str(path))
                if written and (written >= since or _is_open(path, owned or name in with_agents)):
                    if name not in self._journals:
                        self._journals[name] = _Journal(self.project, path)
                    found += self._journals[name].phases()
                elif not (paused or owned) and changed < settled:
                    self._resting[name] = changed
        return found


class _Journal:
    """A run's state holds no times, so those are taken from its lines."""

    def __init__(self, project: Project, path: Path) -> None:
        from flowplan.executor.run import Run

        self.run = Run(project, path.parent.name)
        self._path, self._offset = path, 0
        self._claimed: dict[str, float] = {}
        self._changed: dict[str, float] = {}

    def phases(self) -> list[Phase]:
        from flowplan.executor import ownership, rules

        run, found = self.run, []
        if not run.history or (state := run.state).ending in ("abandoned", "undone"):
            return []
        self._read_times()
        for key, status in rules.statuses(state, ownership.is_driven(run)).items():
            progress = state.progress[key]
            note = progress.reason if status == "failed" else ""
            if progress.question:
                note = _to_answer(progress.question.text, run.feature)
            elif status == "running":
                note = _step(run, key)
            elif status == "pending" and progress.active:
                status = "interrupted"
            title = state.phases[key].heading if key in state.phases else "Final checks"
            times = (max(at.get(key, 0), state.began) for at in (self._claimed, self._changed))
            work = run.feature, "execute-plan", key
            found.append(Phase(*work, title, status, note, state.began, *times))
        return found

    def _read_times(self) -> None:
        entries, self._offset = journal.read_from(self._path, self._offset)
        for entry in entries:
            if "phase" in entry:
                self._changed[entry["phase"]] = at = entry.get("at", 0)
                if entry["type"] == "claimed":
                    self._claimed[entry["phase"]] = at


def _written(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def _is_open(path: Path, attended: bool) -> bool:
    """Whether an old run may have something to show. Folding its journal would cost far more."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 500, 0))
        if any(entry.get("type") in _ENDINGS for entry in journal.parse(file)[-1:]):
            return False
    return attended or b'"question"' in path.read_bytes()


def _pause(folder: Path) -> list[Phase]:
    notes = read_json(path := folder / "ladder.json")
    if question := notes.get("question"):
        stage = (notes.get("writing") or {}).get("stage", "")
    elif notes.get("publishing"):
        stage, question = "publish", "Publish it?"
    else:
        return []
    note, at = _to_answer(question, folder.name), path.stat().st_mtime
    return [Phase(folder.name, stage, "", stage, "waiting", note, 0, at, at)]


def _step(run: "Run", phase_id: str) -> str:
    from flowplan.executor import rules
    from flowplan.executor.state import Turn

    if not (progress := run.state.progress[phase_id]).worktree:
        return progress.whereabouts or "setting up"
    match run.next_for(phase_id):
        case Turn():
            return ""
        case rules.Check(command=command):
            return f"check: {command}"
    return "merging"


def _to_answer(question: str, feature: str) -> str:
    return f"{question} (flowplan approve {feature})"
