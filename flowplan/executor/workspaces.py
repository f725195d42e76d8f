"""Where runs keep work outside the user's checkout: worktrees and branches. Nothing is changed."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from flowplan.executor import ownership, rules
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, RunState
from flowplan.executor.worktree import Worktree
from flowplan.git.repo import Repo
from flowplan.project.layout import Project


class Known(NamedTuple):
    run: Run
    history: list[RunState]  # Asking the run for it would open its journal each time.


_seen: dict[str, tuple[tuple[int, int], Known | None]] = {}  # By journal, with its time and size.


@dataclass(frozen=True)
class Workspace:
    kind: Literal["worktree", "branch"]
    run: Run
    name: str  # A worktree's folder, or a branch. A phase whose worktree has gone has its ref.
    status: str
    base: str
    commit: str
    phase: str | None = None
    title: str = ""
    live: bool = False  # Its files may be ahead of its commit.

    def work(self) -> str:
        """A commit or a tree to compare with `base`."""
        edited = self.live and Worktree(self.run, Path(self.name)).peek(self.base)
        return edited or self.commit


def runs_with_work(project: Project, wanted: Callable[[str], bool] = bool) -> list[Known]:
    """Of the features that are `wanted`, the most recently active first."""
    found = []
    top = project.state / "features"
    for feature in filter(wanted, os.listdir(top) if top.is_dir() else ()):
        try:
            facts = os.stat(journal := f"{top}/{feature}/journal.jsonl")
        except OSError:
            continue
        stamp = facts.st_mtime_ns, facts.st_size
        if journal not in _seen or _seen[journal][0] != stamp:
            _seen[journal] = stamp, _if_it_has_work(project, feature)
        if known := _seen[journal][1]:
            found.append((facts.st_mtime_ns, known))
    return [known for _, known in sorted(found, key=lambda pair: -pair[0])]


def of(project: Project, runs: list[Known]) -> list[Workspace]:
    repo = Repo(project.checkout)
    branches = _branches(repo)
    merged = _merged(project, repo.resolve("HEAD"), tuple(branches.items()))
    found = []
    for run, history in runs:
        with run.reading:
            found += _worktrees(run, history[-1]) + _kept(run, history, branches, merged)
    return sorted(found, key=lambda one: one.kind == "branch")


def _if_it_has_work(project: Project, feature: str) -> Known | None:
    run = Run(project, feature)
    lines = (run.folder / "journal.jsonl").read_bytes()
    # Most journals are of runs that were delivered into the checkout, and need no reading.
    if b'"kept"' not in lines and b'"type": "closed"' in lines[-100:]:
        return None
    return Known(run, run.history) if run.history else None


def _worktrees(run: Run, state: RunState) -> list[Workspace]:
    found = []
    if state.in_place:
        return []
    statuses = {} if state.ending else rules.statuses(state, ownership.is_driven(run))
    for key, status in statuses.items():
        progress = state.progress[key]
        if status == "done" or not (progress.base and progress.checkpoint):
            continue
        there = progress.worktree if os.path.isdir(progress.worktree or "") else None
        if progress.stuck_in_conflict:
            status = "conflict"
        elif status == "pending" and progress.active:
            status = "interrupted"
        title = "Final checks" if key == FINAL else state.phases[key].heading
        name, live = there or run.ref(f"phase-{progress.ref}"), bool(there and progress.editable)
        span = progress.base, progress.checkpoint
        found.append(Workspace("worktree", run, name, status, *span, key, title, live))
    taken = {one.name for one in found}
    idle = (top for top in state.worktrees if top not in taken and os.path.isdir(top))
    return found + [Workspace("worktree", run, top, "idle", state.tip, state.tip) for top in idle]


def _kept(
    run: Run, history: list[RunState], branches: dict[str, str], merged: dict[str, str]
) -> list[Workspace]:
    by_name: dict[str, list[RunState]] = {}
    for state in history:
        if state.kept_on and state.kept_on[0] in branches:
            by_name.setdefault(state.kept_on[0], []).append(state)
    found = []
    for name, states in by_name.items():
        last = states[-1]
        status = "merged" if name in merged else _fate(last)
        base = last.kept_from if last.here else states[0].kept_from  # Fixes build on the first.
        found.append(Workspace("branch", run, name, status, base, branches[name]))
    return found


def _fate(state: RunState) -> str:
    if state.ending == "closed":
        return "left over" if state.here else "delivered"
    return state.ending or ("blocked" if state.blocked else "in progress")


@lru_cache(1)
def _merged(project: Project, head: str | None, _tips: object) -> dict[str, str]:
    """git reads every branch's commits to tell."""
    return _branches(Repo(project.checkout), f"--merged={head}") if head else {}


def _branches(repo: Repo, *only: str) -> dict[str, str]:
    names = ("refs/heads/flowplan/", "refs/heads/flowplan-*")
    listed = repo.ask("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *only, *names)
    return dict(line.split(" ") for line in (listed or "").splitlines())
