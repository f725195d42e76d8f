"""Conflicts that wait for a person: which there are, and what each side has. Nothing is changed."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from flowplan.executor import delivery
from flowplan.executor.run import Run
from flowplan.executor.users_checkout import users_files
from flowplan.executor.worktree import Worktree
from flowplan.git import clashes, trees
from flowplan.git.clashes import Clashes
from flowplan.git.repo import listing
from flowplan.project.errors import Conflict


class Waiting(NamedTuple):
    phase: str | None  # None for a blocked delivery.
    summary: str


@dataclass(frozen=True)
class Case:
    """Our side is the phase's own work, or the user's commits or edits."""

    kind: Literal["phase", "commits", "edits"]
    phase: str | None
    ours: str  # For a phase, with whatever its agent or a person has done about the conflict.
    merge: Clashes
    head: str | None = None
    position: dict[str, str] = field(default_factory=dict)  # Where the run stood.


class NoTextConflict(Conflict):
    """A stop that no choice of text would end. The message has the next command."""


def waiting(run: Run) -> list[Waiting]:
    """From the journal alone."""
    with run.reading:
        if not run.unfinished:
            return []
        state = run.state
        found = [
            Waiting(phase_id, progress.trouble.summary)
            for phase_id, progress in state.progress.items()
            if progress.trouble and progress.stuck_in_conflict
        ]
        if state.halt and state.blocked:
            found.append(Waiting(None, state.halt[1].partition(". Nothing was touched")[0]))
        return found


def case_of(run: Run, phase_id: str | None) -> Case:
    """As things are now, which may not be as they were when the run stopped."""
    if phase_id not in [one.phase for one in waiting(run)]:
        raise Conflict(
            "This conflict no longer waits for you: it is settled, or the run is at work on it. "
            f"`flowplan status {run.feature}` shows which."
        )
    return _of_phase(run, phase_id) if phase_id else _of_delivery(run)


def _of_phase(run: Run, phase_id: str) -> Case:
    progress, repo = run.state.progress[phase_id], run.repo
    base, checkpoint, own = str(progress.base), str(progress.checkpoint), progress.before_taking_in
    if not (own and repo.resolve(own[1])):
        raise NoTextConflict(
            "git no longer has the phase's side of this conflict. "
            f"Settle it in {progress.worktree}, then run `flowplan {run.again_as_started}`."
        )
    edited = progress.worktree and Worktree(run, Path(progress.worktree)).peek(base)
    merge = clashes.find(repo, *own, base)
    merge = clashes.still_open(repo, merge, edited or str(progress.tree), progress.conflicts)
    return Case("phase", phase_id, merge.tree, merge, position={"checkpoint": checkpoint})


def _of_delivery(run: Run) -> Case:
    state, repo = run.state, run.repo
    base, tip, again = state.base, state.tip, f"`flowplan {run.again_as_started}`"
    if state.checkout != str(run.project.checkout) and Path(state.checkout).is_dir():
        raise NoTextConflict(f"This run belongs to {state.checkout}. Settle it from there.")
    if delivery.merged_by_hand(run):
        raise NoTextConflict(f"You have merged the work yourself. Run {again} to have it checked.")
    if obstacle := delivery.obstacle(run):
        raise NoTextConflict(f"Not delivered: {obstacle[0]}. {obstacle[1]}; then run {again}.")
    if not (staged := trees.staged(repo)):
        raise NoTextConflict(f"You are in the middle of a merge. Finish it, then run {again}.")
    head, position = repo.resolve("HEAD"), {"base": base, "tip": tip}
    if state.commit and head and head != base:
        return Case("commits", None, head, clashes.find(repo, base, head, tip), head, position)
    if state.commit and (paths := trees.merge(repo, base, staged, tip).conflicts):
        raise NoTextConflict(
            f"Your staged changes to {listing(paths, 10)} are in the way, and flowplan leaves "
            "what you have staged alone. Commit them, or unstage them with `git restore --staged`."
        )
    files = users_files(repo, head, state.ignored)
    merge = clashes.find(repo, base, files, tip)
    if not merge.files:  # Such as an ignored file in the way, or the edits have been taken out.
        raise NoTextConflict(
            f"{waiting(run)[-1].summary}.\nNo text conflicts now. If one of those is a file that "
            f"git ignores, move it away; then run {again}."
        )
    return Case("edits", None, files, merge, head, position)
