"""The three ways a run ends: closed after delivery, abandoned, or undone."""

import os

from flowplan.documents import features, record
from flowplan.executor import paperwork, workplace
from flowplan.executor.delivery import keep_on_branch
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import RunState
from flowplan.git import checkout, commits, trees
from flowplan.git.checkout import InTheWay
from flowplan.git.repo import literal
from flowplan.project.errors import Conflict, NotFound
from flowplan.shell.runner import tail


def close(run: Run) -> None:
    state = run.state
    paperwork.catch_up(run)
    if state.kind == "plan":
        paperwork.archive(run)
    paperwork.note(run, "delivered", plan=paperwork.version_of(state), base=state.start)
    commit_documents(run, f"docs: record {run.feature}")
    workplace.sweep(run, ending=True)
    merged = [p.ref for p in state.progress.values() if p.outcome == "done"]
    deletions = "".join(f"delete {run.ref(f'phase-{ref}')}\n" for ref in merged)
    run.repo.run("update-ref", "--stdin", stdin=deletions)
    run.note("closed")


def commit_documents(run: Run, message: str) -> None:
    """With `commit=true`, the feature's documents follow its code."""
    state, repo, project = run.state, run.repo, run.project
    if not state.commit or state.settings["share"] == "local":
        return
    names = [".rounds.jsonl", ".gitignore", ".gitattributes"]
    for document in features.documents(project, run.feature):
        folders = ("archive", features.FOLDERS[document.kind])
        names += [f"{folder}/{document.path.name}" for folder in folders]
    pathspecs = literal(project.prefix / "flow" / name for name in names)
    with run.checkout_lock():
        if not state.here:
            top = str(state.top)
            tree = trees.overlay(repo, top, trees.snapshot(repo), pathspecs)
            if tree != repo.tree_of(top):
                top = commits.make(repo, tree, top, message + "\n")
                keep_on_branch(run, top)
                run.note("documented", commit=top)
        elif repo.branch() == state.branch:
            _commit_here(run, pathspecs, message)


def _commit_here(run: Run, pathspecs: list[str], message: str) -> None:
    for _ in range(2):  # Once more, for a hook that reformats files.
        paths = checkout.uncommitted(run.repo, *pathspecs)
        answer = checkout.commit_paths(run.repo, paths, message) if paths else None
    if answer and answer.code and checkout.uncommitted(run.repo, *pathspecs):
        said = tail(answer.out + answer.err, 300)
        warning = f"The feature's documents are not committed, because git said: {said}"
        run.note("noticed", notices={"warnings": [warning]})
    run.note("documented", commit=run.repo.resolve("HEAD"))


def abandon(run: Run) -> list[str]:
    """Drop the unfinished run, if there is one. Returns the refs that keep its work."""
    if not run.unfinished:
        record.note(run.project, run.feature, "abandoned", os.urandom(3).hex())
        return []
    state = run.state
    for phase_id in state.progress:
        PhaseWork(run, phase_id).recover()
    workplace.sweep(run, ending=True)
    paperwork.clear_ticks(run, keep_finished=False)
    paperwork.note(run, "abandoned")
    run.note("abandoned")
    return run.repo.run("for-each-ref", "--format=%(refname)", run.ref("")).split()


def undo(run: Run) -> list[str]:
    """Take back the last plan's delivery, and the fixes made to it. Returns the files changed."""
    runs = _last_delivered(run)
    first, repo = runs[0], run.repo
    changed: list[str] = []
    if first.here:
        with run.checkout_lock():
            try:
                changed = _revert(run, runs)
            except InTheWay as obstacle:
                raise Conflict(
                    f"Later edits to {', '.join(obstacle.paths[:10])} are in the way, so nothing "
                    "was undone. Take them out, then run `flowplan undo` again."
                ) from None
    elif (kept := runs[-1].kept_on) and repo.resolve(f"refs/heads/{kept[0]}") == kept[1]:
        repo.run("branch", "-D", kept[0])
    if run.unfinished:
        abandon(run)
    paperwork.unarchive(run, paperwork.version_of(first))
    paperwork.clear_ticks(run, keep_finished=False, state=first)
    paperwork.note(run, "undone", plan=paperwork.version_of(first))
    if first.here:
        commit_documents(run, f"docs: reopen {run.feature}")
    run.note("undone", runs=[state.id for state in runs])
    return changed


def _last_delivered(run: Run) -> list[RunState]:
    runs = [state for state in run.history if state.deliveries and state.ending != "undone"]
    if not runs:
        raise NotFound(f"This clone has delivered nothing of {run.feature}. See `flowplan status`.")
    plans = [index for index, state in enumerate(runs) if state.kind == "plan"]
    return runs[plans[-1] if plans else -1 :]


def _revert(run: Run, runs: list[RunState]) -> list[str]:
    repo, committed = run.repo, runs[0].commit
    if repo.branch() != runs[0].branch:
        raise Conflict(f"The work was delivered on {runs[0].branch}. Switch to it, then undo.")
    now = str(repo.resolve("HEAD")) if committed else trees.snapshot(repo)
    tree = now
    for base, tip in reversed([pair for state in runs for pair in state.deliveries]):
        tree, conflicts = trees.merge(repo, tip, tree, base)
        if conflicts:
            raise InTheWay(conflicts)
    changed = [change.path for change in trees.changes(repo, now, tree)]
    if changed and committed:
        # A new commit, since the old ones may have been pushed.
        revert = commits.make(repo, tree, now, f"revert: {run.feature}\n")
        checkout.fast_forward(repo, now, revert, run.scratch("delivery"), "flowplan: undo")
    elif changed:
        checkout.apply(repo, now, tree, run.scratch("delivery"))
    return changed
