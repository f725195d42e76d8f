"""What a run on workers pushes, and the leave that it needs for uncommitted files."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from flowplan.executor.run import Run
from flowplan.executor.state import Errand, Question
from flowplan.executor.users_checkout import YOUR_FILES
from flowplan.git import trees
from flowplan.git.repo import listing
from flowplan.project.layout import Project

AGREED = "may_send"  # A notice: the files that may go.


def is_for_workers(settings: Mapping[str, Any], errand: Errand | None) -> bool:
    """A run for coverage measures between its turns, so it stays here."""
    return bool(settings.get("temporal_address")) and not (errand and errand.goal)


def personal(project: Project, paths: Iterable[str]) -> list[str]:
    """Those that need leave. The documents under `flow/` are written to be shared."""
    return sorted(path for path in paths if not Path(path).is_relative_to(project.prefix / "flow"))


def unasked(run: Run, yes: bool) -> Question | None:
    """About the uncommitted files that the run's commits hold, unless someone has agreed."""
    state = run.state
    if state.commit or not state.here:
        return None
    held = _uncommitted(run)
    if not (files := personal(run.project, held - {*state.notices.get(AGREED, [])} - _ours(run))):
        return None
    names = listing(files, len(files))
    text = f"Workers would get your uncommitted {names}, through {state.settings['remote']}."
    if not (yes or text in state.permitted):
        return Question("upload", text)
    run.note("noticed", notices={AGREED: personal(run.project, held)})
    return None


def _uncommitted(run: Run) -> set[str]:
    state, repo = run.state, run.repo
    with run.reading:
        work = [progress.checkpoint for progress in state.progress.values() if progress.checkpoint]
    # A blocked or partial delivery puts the work on top of the user's files once more.
    span = [state.start, state.tip, *work, *([f"^{state.head}"] if state.head else [])]
    return {
        path
        for commit in repo.run("rev-list", f"--grep=^{YOUR_FILES}$", *span).split()
        for path in _changed(run, repo.resolve(f"{commit}^"), commit)
    }


def _ours(run: Run) -> set[str]:
    """For a round of fixes: what earlier rounds wrote or had leave to send, untouched since."""
    found: set[str] = set()
    if run.state.kind != "fix":
        return found
    for earlier, later in pairwise(run.history):
        users = _changed(run, earlier.head, earlier.start) - found
        found |= _changed(run, earlier.start, earlier.tip) - users
        found.update(earlier.notices.get(AGREED, []))
        found -= _changed(run, earlier.tip, later.start)
    return found


def _changed(run: Run, old: str | None, new: str) -> set[str]:
    return {change.path for change in trees.changes(run.repo, old or trees.empty(run.repo), new)}
