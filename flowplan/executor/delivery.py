"""Handing a run's result to the user: into their checkout, or onto a branch."""

import itertools
import shlex

from flowplan.documents import features
from flowplan.executor.run import Run
from flowplan.executor.workplace import BYTECODE, delivery_installs
from flowplan.git import checkout, commits, trees, worktrees
from flowplan.git.checkout import InTheWay
from flowplan.git.file_kinds import is_check_config, is_test
from flowplan.git.repo import listing, literal
from flowplan.project.errors import Conflict


def deliver(run: Run) -> None:
    """Deliver, or replay onto a branch that moved, or halt the run having touched nothing."""
    state = run.state
    with run.checkout_lock():
        notice_checkout(run)
        try:
            if not state.here:
                keep_on_branch(run, state.tip)
            elif not (state.in_place or _merged_by_hand(run) or _into_checkout(run)):
                return
        except InTheWay as obstacle:
            paths = listing(obstacle.paths, 10)
            _halt(run, f"your changes to {paths} are in the way", "Take them out")
        except _Blocked as blocked:
            _halt(run, *blocked.args)
        else:
            _notice_result(run)
            run.note("delivered")


class _Blocked(Exception):
    """The cause, and what would remove it."""


def _merged_by_hand(run: Run) -> bool:
    """After a blocked delivery, the user may have merged the branch themselves."""
    kept = run.state.kept_on
    merged = kept is not None and run.repo.is_ancestor(kept[1], "HEAD")
    return merged and run.state.notices.get("blocked_tip") == [run.state.tip]


def _into_checkout(run: Run) -> bool:
    """False if the commits had to be replayed, and so must be checked again."""
    state, repo = run.state, run.repo
    if (state.commit or not repo.branch()) and (operation := checkout.under_way(repo)):
        raise _Blocked(f"you are in the middle of a {operation}", "Finish or abort it")
    if repo.branch() != state.branch:
        back = shlex.quote(state.branch or str(state.head))
        raise _Blocked("you have switched branch", f"Run `git checkout {back}`")
    aside, head = run.scratch("delivery"), repo.resolve("HEAD")
    if state.tip == state.base or (state.commit and repo.is_ancestor(state.tip, "HEAD")):
        return True
    if state.commit and head != state.base:
        tip = commits.replay(repo, state.base, state.tip, str(head))
        run.keep("tip", tip)
        run.note("replayed", base=head, tip=tip)
        return False
    run.note("delivering")
    if state.commit:
        checkout.fast_forward(repo, state.base, state.tip, aside, f"flowplan: {run.feature}")
    else:
        checkout.apply(repo, state.base, state.tip, aside)
    return True


def _halt(run: Run, cause: str, fix: str) -> None:
    state, repo = run.state, run.repo
    commit = state.tip
    if not state.commit and state.head:
        # One commit for `git merge`, without the user's uncommitted files unless it builds on them.
        tree, conflicts = trees.merge(repo, state.start, state.head, state.tip)
        if conflicts:
            tree = trees.overlay(repo, state.tip, state.head, run.frozen)
        kept = state.kept_on and state.kept_on[1]
        same = kept and repo.tree_of(kept) == tree
        commit = str(kept) if same else repo.store(tree, state.head, f"feat: {run.feature}\n")
    branch = keep_on_branch(run, commit)
    _notice_result(run)
    run.note("noticed", notices={"blocked_tip": [state.tip]})
    run.halt(
        Conflict(
            f"Not delivered: {cause}. Nothing was touched; the work is on branch {branch}.\n"
            f"{fix}, or commit and `git merge {branch}`; "
            f"then run `flowplan execute-plan {run.feature}`."
        )
    )


def keep_on_branch(run: Run, commit: str) -> str:
    """Point a branch at the commit. One that the user has moved or checked out is left alone."""
    ours = [state.kept_on for state in run.history if state.kept_on]
    stem = f"flowplan/{run.feature if features.is_slug(run.feature) else run.state.id}"
    if run.repo.resolve("refs/heads/flowplan"):
        stem = stem.replace("/", "-")
    for name in itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2))):
        now = run.repo.resolve(f"refs/heads/{name}")
        movable = now and ((name, now) in ours or run.repo.is_ancestor(now, commit))
        if now in (None, commit) or (movable and name not in worktrees.branches_in_use(run.repo)):
            break
    run.repo.run("update-ref", f"refs/heads/{name}", commit, now or "")
    run.note("kept", branch=name, commit=commit)
    return name


def notice_checkout(run: Run) -> None:
    """An agent outside the guard's reach may have written there. That is reported, never reset."""
    state = run.state
    if state.in_place or state.delivering or state.deliveries:
        return
    now = trees.snapshot(run.repo, as_in=state.seen, frozen=[*literal(state.ignored), BYTECODE])
    found = trees.changes(run.repo, state.seen, now)
    changed = [change.path for change in found if not run.is_frozen(change.path)]
    if run.repo.resolve("HEAD") != state.head:
        changed.append("(HEAD moved)")
    if changed != state.notices.get("checkout_changed", []):
        run.note("noticed", notices={"checkout_changed": changed})


def _notice_result(run: Run) -> None:
    state = run.state
    found = trees.changes(run.repo, state.start, state.tip)
    notices = {
        "files": [change.path for change in found],
        "edited_checks": [
            change.path
            for change in found
            if is_check_config(change.path) or (change.status != "A" and is_test(change.path))
        ],
        "deleted": trees.deleted(run.repo, state.start, state.tip),
        "install": delivery_installs(run),
    }
    run.note("noticed", notices=notices)
