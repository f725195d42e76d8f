"""Handing a run's result to the user: into their checkout, or onto a branch."""

import itertools
import shlex

from flowplan.documents import features
from flowplan.executor.installs import delivery_installs, installed_into
from flowplan.executor.run import Run
from flowplan.executor.users_checkout import notice_checkout, users_files
from flowplan.git import checkout, commits, trees, worktrees
from flowplan.git.checkout import InTheWay
from flowplan.git.file_kinds import is_check_config, is_test
from flowplan.git.repo import listing
from flowplan.project.errors import Conflict


def deliver(run: Run) -> None:
    """Deliver; or have the result checked again on what the user has since committed; or halt."""
    state = run.state
    with run.checkout_lock():
        if merged := merged_by_hand(run):
            _take_up_merge(run, merged)
            return
        notice_checkout(run)
        try:
            if not state.here:
                keep_on_branch(run, state.tip)
            elif not (state.in_place or _into_checkout(run)):
                return
        except InTheWay as clash:
            paths = listing(clash.paths, 10)
            cause = f"your changes to {paths} are in the way"
            _halt(run, cause, "Take them out", sides=clash.in_text)
        except _Blocked as blocked:
            _halt(run, *blocked.args, sides=len(blocked.args) == 1)
        else:
            _notice_result(run)
            run.note("delivered")


class _Blocked(Exception):
    """The cause, and what would remove it, unless only a merge can."""


def merged_by_hand(run: Run) -> str | None:
    """The commit that a blocked delivery offered, if the user has merged it themselves."""
    state = run.state
    if not state.here or state.in_place or state.delivering or state.tip == state.base:
        return None
    offered = state.tip
    if state.kept_on and state.notices.get("blocked_tip") == [state.tip]:
        offered = state.kept_on[1]
    return offered if run.repo.is_ancestor(offered, "HEAD") else None


def _take_up_merge(run: Run, merged: str) -> None:
    """No check has seen how the user resolved it, so the run goes on from what they now have."""
    state, repo = run.state, run.repo
    head = str(repo.resolve("HEAD"))
    tip = head if state.commit else users_files(repo, head, state.ignored)
    move_tip(run, tip)
    start = state.start
    if state.commit and not state.deliveries:
        # The user's side of the merge: what they committed meanwhile is not the feature's work.
        own = repo.run("rev-list", "--first-parent", f"{merged}..{head}").split()
        start = next((commit for commit in own if not repo.is_ancestor(merged, commit)), start)
    run.note("merged_by_hand", start=start, tip=tip, head=head, branch=repo.branch())


def obstacle(run: Run) -> tuple[str, str] | None:
    """What stops a delivery whatever the files hold, and what would remove it."""
    state, repo = run.state, run.repo
    if (state.commit or not repo.branch()) and (operation := checkout.under_way(repo)):
        return f"you are in the middle of a {operation}", "Finish or abort it"
    if repo.branch() != state.branch:
        back = shlex.quote(state.branch or str(state.head))
        return "you have switched branch", f"Run `git checkout {back}`"
    return None


def _into_checkout(run: Run) -> bool:
    """False if the work had to be replayed, and so must be checked again."""
    state, repo = run.state, run.repo
    if found := obstacle(run):
        raise _Blocked(*found)
    aside = run.scratch("delivery")
    if state.commit and state.delivering and repo.is_ancestor(state.tip, "HEAD"):
        return True
    if onto := _moved_base(run):
        _replay(run, onto)
        return False
    if state.tip == state.base:
        return True
    run.note("delivering")
    if state.commit:
        reason = f"flowplan: {run.feature}"
        checkout.fast_forward(repo, state.base, state.tip, aside, reason, _as_settled(run))
    else:
        checkout.apply(repo, state.base, state.tip, aside)
    return True


def _as_settled(run: Run) -> tuple[str, str] | None:
    """The user's files before and after they settled a conflict, with any repair made since."""
    if not (edits := run.state.settled_edits):
        return None
    tree, conflicts = trees.merge(run.repo, edits.committed, edits.after, run.state.tip)
    return None if conflicts else (edits.before, tree)


def _moved_base(run: Run) -> str | None:
    """What the user now has, if the work must be checked again on that."""
    state, repo = run.state, run.repo
    head = repo.resolve("HEAD")
    if state.commit:
        return (
            head if head != state.base and (state.tip != state.base or state.deliveries) else None
        )
    if state.delivering or not state.deliveries:
        return None
    # They may have changed, or thrown away, the part that was delivered earlier.
    now = users_files(repo, head, state.ignored)
    delivered = {c.path for span in state.deliveries for c in trees.changes(repo, *span)}
    edited = {change.path for change in trees.changes(repo, state.base, now)}
    return now if delivered & edited else None


def _replay(run: Run, onto: str) -> None:
    state, repo = run.state, run.repo
    if state.commit:
        try:
            tip = commits.replay(repo, state.base, state.tip, onto)
        except InTheWay as clash:
            raise _Blocked(f"commits made since conflict in {listing(clash.paths, 10)}") from None
    else:
        tree, conflicts = trees.merge(repo, state.base, onto, state.tip)
        if conflicts:
            raise InTheWay(conflicts, in_text=True)
        tip = onto if tree == repo.tree_of(onto) else repo.store(tree, onto, "On your files")
    move_tip(run, tip)
    run.note("replayed", base=onto, tip=tip)


def move_tip(run: Run, tip: str) -> None:
    """Onto another line of history. `undo` still needs what was delivered from the old one."""
    run.keep(f"left/{run.state.tip[:12]}", run.state.tip)
    run.keep("tip", tip)


def _halt(run: Run, cause: str, fix: str = "", *, sides: bool) -> None:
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
    merge = f"`git merge {branch}`"
    way = f"{fix}, or commit and {merge}" if fix else f"Run {merge} and resolve that"
    run.halt(
        Conflict(
            f"Not delivered: {cause}. Nothing was touched; the work is on branch {branch}.\n"
            f"{way}; then run `flowplan {run.again_as_started}`."
            + " Or pick sides in `flowplan serve`."
            * sides
        )
    )


def keep_on_branch(run: Run, commit: str) -> str:
    """Point a branch at the commit. One that the user has moved or checked out is left alone."""
    ours = [state.kept_on for state in run.history if state.kept_on]
    slug = run.feature.replace(".", "-") if run.errand else run.feature
    stem = f"flowplan/{slug if features.is_slug(slug) else run.state.id}"
    if run.repo.resolve("refs/heads/flowplan"):
        stem = stem.replace("/", "-")
    for name in itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2))):
        if name == run.state.settings.get("board_branch"):
            continue
        now = run.repo.resolve(f"refs/heads/{name}")
        movable = now and ((name, now) in ours or run.repo.is_ancestor(now, commit))
        if now in (None, commit) or (movable and name not in worktrees.branches_in_use(run.repo)):
            break
    run.repo.run("update-ref", f"refs/heads/{name}", commit, now or "")
    run.note("kept", branch=name, commit=commit)
    return name


def _notice_result(run: Run) -> None:
    state = run.state
    # Between two deliveries lie the user's own commits.
    spans = [*state.deliveries, (state.base, state.tip)]
    found = [change for span in spans for change in trees.changes(run.repo, *span)]
    added = {change.path for change in found if change.status == "A"}
    files = sorted({change.path for change in found})
    notices = {
        "files": files,
        "edited_checks": [
            path for path in files if is_check_config(path) or (path not in added and is_test(path))
        ],
        "deleted": sorted({path for span in spans for path in trees.deleted(run.repo, *span)}),
        "install": delivery_installs(run),
    }
    run.note("noticed", notices=notices)
    if not (notices["install"] or state.command("setup")) and (folders := installed_into(run)):
        where = listing(folders)
        run.warn(
            f"The checks had packages added to {where} that no manifest lists, so you lack them.",
        )
