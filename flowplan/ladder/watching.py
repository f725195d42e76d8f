"""The tree of a project's agents, with what only the runs' journals know of them."""

import contextlib
import os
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
        self._runs: dict[str, Run] = {}

    def phases(self, since: float) -> list[Phase]:
        found: list[Phase] = []
        for folder in self.project.state.glob("features/*/"):
            with contextlib.suppress(FileNotFoundError):
                found += _pause(folder)
            with contextlib.suppress(FileNotFoundError):
                changed = (path := folder / "journal.jsonl").stat().st_mtime
                if changed >= since or not _has_ended(path):
                    from flowplan.executor.run import Run

                    run = self._runs.setdefault(folder.name, Run(self.project, folder.name))
                    found += _phases(run, changed) if run.history else []
        return found


def _has_ended(path: Path) -> bool:
    """By the last line, to spare folding the journals of all the features that are long done."""
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 500, 0))
        return any(entry.get("type") in _ENDINGS for entry in journal.parse(file)[-1:])


def _pause(folder: Path) -> list[Phase]:
    notes = read_json(path := folder / "ladder.json")
    if question := notes.get("question"):
        stage = (notes.get("writing") or {}).get("stage", "")
    elif notes.get("publishing"):
        stage, question = "publish", "Publish it?"
    else:
        return []
    note, at = _to_answer(question, folder.name), path.stat().st_mtime
    return [Phase(folder.name, stage, "", stage, "waiting", note, 0, at)]


def _phases(run: "Run", changed: float) -> list[Phase]:
    from flowplan.executor import ownership, rules

    state, found = run.state, []
    if state.ending in ("abandoned", "undone"):
        return []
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
        found.append(
            Phase(run.feature, "execute-plan", key, title, status, note, state.began, changed)
        )
    return found


def _step(run: "Run", phase_id: str) -> str:
    from flowplan.executor import rules
    from flowplan.executor.state import Turn

    if not run.state.progress[phase_id].worktree:
        return "setting up"
    match run.next_for(phase_id):
        case Turn():
            return ""
        case rules.Check(command=command):
            return f"check: {command}"
    return "merging"


def _to_answer(question: str, feature: str) -> str:
    return f"{question} (flowplan approve {feature})"
