"""The three ways a run ends: closed after delivery, abandoned, or undone."""

import os

from flowplan.documents import features, record
from flowplan.executor import paperwork, worktree
from flowplan.executor.delivery import keep_on_branch
from flowplan.executor.phase_work import PhaseWork
from flowplan.executor.run import Run
from flowplan.executor.state import RunState
from flowplan.executor.summary import begun_elsewhere
from flowplan.git import checkout, commits, trees, worktrees
from flowplan.git.checkout import InTheWay
from flowplan.git.repo import literal
from flowplan.project.errors import Conflict, NotFound
from flowplan.shell.runner import tail


def close(run: Run) -> None:
    state = run.state
    if not state.delivered:  # It had nothing to deliver.
        abandon(run)
        return
    paperwork.catch_up(run)
    if state.kind == "plan":
        paperwork.archive(run)
    paperwork.note(run, "delivered", plan=paperwork.version_of(state), base=state.start)
    commit_documents(run, f"docs: record {run.feature}")
    worktree.sweep(run, ending=True)
    merged = [p.ref for p in state.progress.values() if p.outcome == "done"]
    deletions = "".join(f"delete {run.ref(f'phase-{ref}')}\n" for ref in merged)
    run.repo.run("update-ref", "--stdin", stdin=deletions)
    run.note("closed")


def commit_documents(run: Run, message: str) -> None:
    """With `commit=true`, the feature's documents follow its code."""
    state, project = run.state, run.project
    if not state.commit or state.settings["share"] == "local" or state.errand:
        return
    names = [".rounds.jsonl", ".gitignore", ".gitattributes"]
    for document in features.documents(project, run.feature):
        folders = ("archive", features.FOLDERS[document.kind])
        names += [f"{folder}/{document.path.name}" for folder in folders]
    pathspecs = literal(project.prefix / "flow" / name for name in names)
    with run.checkout_lock():
        if state.here:
            commit_here(run, pathspecs, message)
        else:
            tree = trees.overlay(run.repo, str(state.top), trees.snapshot(run.repo), pathspecs)
            commit_on_branch(run, tree, message)


def commit_on_branch(run: Run, tree: str, message: str) -> None:
    """On top of what was delivered there. The caller holds the checkout's lock."""
    state, top = run.state, str(run.state.top)
    if tree != run.repo.tree_of(top):
        top = commits.make(run.repo, tree, top, message + "\n")
        run.keep("top", top)
        run.note("documented", commit=top)
    if state.kept_on and state.kept_on[1] != top:
        keep_on_branch(run, top)


def commit_here(run: Run, pathspecs: list[str], message: str) -> None:
    """These files as they stand. The caller holds the checkout's lock."""
    if run.repo.branch() != run.state.branch:
        return
    for _ in range(2):  # Once more, for a hook that reformats files.
        paths = checkout.uncommitted(run.repo, *pathspecs)
        answer = checkout.commit_paths(run.repo, paths, message) if paths else None
    if answer and answer.code and checkout.uncommitted(run.repo, *pathspecs):
        said = tail(answer.out + answer.err, 300)
        run.warn(f"The feature's documents are not committed, because git said: {said}")
    run.note("documented", commit=run.repo.resolve("HEAD"))


def abandon(run: Run) -> list[str]:
    """Drop the unfinished run, if there is one. Returns the refs that keep its work."""
    if run.errand and not run.unfinished:
        raise NotFound(f"{run.feature} has no run under way. `flowplan undo` takes one back.")
    if not run.unfinished:
        plan = features.newest(run.project, run.feature, "plan")
        if plan and begun_elsewhere(run, record.history(run.project, run.feature)):
            paperwork.untick(plan.path)  # Those ticks stand for work that this clone lacks.
        record.note(run.project, run.feature, "abandoned", os.urandom(3).hex())
        return []
    _require_whole_delivery(run)
    state = run.state
    for phase_id in state.progress:
        PhaseWork(run, phase_id).recover()
    worktree.sweep(run, ending=True)
    paperwork.clear_ticks(run, keep_finished=False)
    paperwork.note(run, "abandoned")
    run.note("abandoned")
    return run.repo.run("for-each-ref", "--format=%(refname)", run.ref("")).split()


def undo(run: Run) -> list[str]:
    """Take back the last plan's delivery, and the fixes made to it. Returns the files changed."""
    _require_whole_delivery(run)
    runs = _last_delivered(run)
    first = runs[0]
    in_checkout = first.here or run.repo.is_ancestor(first.deliveries[0][1], "HEAD")
    with run.checkout_lock():
        try:
            changed = _revert(run, runs) if in_checkout else _withdraw_branch(run, runs)
        except InTheWay as obstacle:
            raise Conflict(
                f"Later edits to {', '.join(obstacle.paths[:10])} are in the way, so nothing "
                "was undone. Take them out, then run `flowplan undo` again."
            ) from None
    if run.unfinished:
        abandon(run)
    version = paperwork.version_of(first)
    paperwork.unarchive(run, version)
    paperwork.clear_ticks(run, keep_finished=False, state=first)
    if not first.errand:
        record.note(run.project, run.feature, "undone", first.id, run=first.id, plan=version)
    if first.here:
        commit_documents(run, f"docs: reopen {run.feature}")
    run.note("undone", runs=[state.id for state in runs])
    return changed


def _require_whole_delivery(run: Run) -> None:
    if run.unfinished and run.state.delivering:
        raise Conflict(
            "A delivery was cut short, so part of it may be in your files. "
            f"Finish it with `flowplan {run.again}`; `flowplan undo` takes it back."
        )


def _last_delivered(run: Run) -> list[RunState]:
    runs = [state for state in run.history if state.deliveries and state.ending != "undone"]
    if not runs:
        raise NotFound(f"This clone has delivered nothing of {run.feature}. See `flowplan status`.")
    plans = [index for index, state in enumerate(runs) if state.kind == "plan"]
    return runs[plans[-1] if plans else -1 :]


def _revert(run: Run, runs: list[RunState]) -> list[str]:
    repo, first = run.repo, runs[0]
    if first.here and repo.branch() != first.branch:
        delivered_on = first.branch or "a detached HEAD"
        raise Conflict(f"The work was delivered on {delivered_on}. Switch to it, then undo.")
    # If any of the work was left uncommitted, so is its removal.
    committed = all(state.commit or not state.here for state in runs)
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


def _withdraw_branch(run: Run, runs: list[RunState]) -> list[str]:
    """Delete the branch that was delivered to, or put it back if it held earlier work."""
    repo, first = run.repo, runs[0]
    name, delivered = next(state.kept_on for state in reversed(runs) if state.kept_on)
    now = repo.resolve(f"refs/heads/{name}")
    if now not in (None, delivered, first.start) or name in worktrees.branches_in_use(repo):
        raise Conflict(
            f"Branch {name} has moved on or is checked out, so nothing was undone. "
            f"Rename it with `git branch -m {name} NAME`, then run `flowplan undo` again."
        )
    earlier = run.history[: run.history.index(first)]
    if any(s.ending == "closed" and s.kept_on and s.kept_on[0] == name for s in earlier):
        repo.run("branch", "--force", name, first.start)
    elif now:
        repo.run("branch", "-D", name)
    return [change.path for change in trees.changes(repo, first.start, runs[-1].tip)]
