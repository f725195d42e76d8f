"""What a worker keeps in its clone: a worktree and a ref for each job that it can do at once."""

import os
import shutil
import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from flowplan.cluster import parcels
from flowplan.cluster.parcels import Job
from flowplan.executor import furnishing, rules
from flowplan.executor.installs import layer_of
from flowplan.executor.run import Run
from flowplan.executor.state import RunState
from flowplan.executor.worktree import Worktree
from flowplan.git.repo import Repo
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

_KEPT_DAYS = 30  # Work that never left this clone. Its phase has long been done elsewhere.
_BLANK = RunState("", "plan", "", "", "", "", None, None, "", False, False, False, [])


class Stopped(Exception):
    pass


class Replica(Run):
    """The run as a worker has it. Its journal, refs and worktree belong to one of its slots."""

    def __init__(self, project: Project, slot: str, job: Job | None = None) -> None:
        super().__init__(project, job.feature if job else "")
        self.folder = project.state / "worker" / slot
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self.spent_before = job.spent if job else 0
        self.stopping = threading.Event()
        ignored = furnishing.find_ignored(project, load_settings(project))
        state = parcels.unpacked(job) if job else _BLANK
        self._runs.append(replace(state, id=slot, ignored=ignored))

    def next_for(self, phase_id: str) -> rules.PhaseStep:
        step = super().next_for(phase_id)
        return step if parcels.is_a_workers(step, phase_id) else rules.Rest()

    def note(self, event: str, /, **facts: Any) -> None:
        if self.stopping.is_set():  # A killed agent or check has not failed.
            raise Stopped
        super().note(event, **facts)

    def ref(self, name: str, run_id: str | None = None) -> str:
        """One for all phases. It also tells the remote what this clone need not be sent again."""
        return super().ref("latest" if name.startswith("phase-") else name, run_id)

    @property
    def spent(self) -> float:
        return self.spent_before + super().spent


class Slot:
    """Room for one job at a time. It keeps its worktree from one job of a run to the next."""

    def __init__(self, project: Project, number: int) -> None:
        self.project, self.name = project, f"worker-{number}"
        self._run_id, self._top = "", Path()

    def open(self, job: Job) -> tuple[Replica, Worktree]:
        run = Replica(self.project, self.name, job)
        place = Worktree(run, self._top)
        if self._run_id != job.state["id"] or not place.exists():
            _clear(run)
            self._top = run.scratch("worktrees", f"{self.name}-{os.urandom(2).hex()}")
            (place := Worktree(run, self._top)).register()
            self._run_id = job.state["id"]
        return run, place

    def set_aside(self) -> None:
        """Its worktree holds work that no ref can, and is now a person's to remove."""
        _mark(self._top).touch()
        self._run_id = ""


def clear_all(project: Project) -> None:
    """When a worker stops, and when it starts, since the last may have been killed."""
    for folder in list((project.state / "worker").glob("worker-*")):
        _clear(Replica(project, folder.name))


def _clear(run: Replica) -> None:
    for top in run.scratch("worktrees").glob(f"{run.state.id}-????"):
        if not _mark(top).exists():
            Worktree(run, top).remove()
    shutil.rmtree(layer_of(run), ignore_errors=True)
    _expire(run.repo, run.ref("left/"))


def _expire(repo: Repo, prefix: str) -> None:
    listed = repo.run("for-each-ref", "--format=%(committerdate:unix) %(refname)", prefix)
    for made, ref in map(str.split, listed.splitlines()):
        if int(made) < time.time() - _KEPT_DAYS * 86_400:
            repo.run("update-ref", "-d", ref)


def _mark(top: Path) -> Path:
    return top.with_suffix(".kept")
