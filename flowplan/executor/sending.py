"""What a run on workers pushes, and the leave that it needs for uncommitted files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from flowplan.executor.run import Run
from flowplan.executor.state import Errand, Question
from flowplan.executor.users_checkout import YOUR_FILES
from flowplan.git import trees
from flowplan.git.repo import listing
from flowplan.project.layout import Project

AGREED = "may_send"  # A notice: the files that a person saw listed in the approval.


def is_for_workers(settings: Mapping[str, Any], errand: Errand | None) -> bool:
    """A run for coverage measures between its turns, so it stays here."""
    return bool(settings.get("temporal_address")) and not (errand and errand.goal)


def personal(project: Project, paths: Iterable[str]) -> list[str]:
    """Those that need leave. The documents under `flow/` are written to be shared."""
    return sorted(path for path in paths if not Path(path).is_relative_to(project.prefix / "flow"))


def unasked(run: Run, yes: bool) -> Question | None:
    """About the uncommitted files that the run's commits hold, unless someone has agreed."""
    state, repo = run.state, run.repo
    if yes or state.commit or not state.here:
        return None
    # A blocked or partial delivery puts the work on top of the user's files once more.
    snapshots = repo.run("rev-list", f"--grep=^{YOUR_FILES}$", state.tip, *_before(state.head))
    held = {
        change.path
        for commit in snapshots.split()
        for change in trees.changes(repo, repo.resolve(f"{commit}^") or trees.empty(repo), commit)
    }
    files = personal(run.project, held - {*state.notices.get(AGREED, [])})
    names = listing(files, len(files))
    text = f"git push {state.settings['remote']}, for workers, with your uncommitted {names}"
    return Question("command", text) if files and text not in state.permitted else None


def _before(head: str | None) -> list[str]:
    return [f"^{head}"] if head else []
