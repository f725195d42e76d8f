"""A person's answer to a conflict.

It is one line of the journal, which names commits that are stored first. No file and no index is
touched: the run's usual steps check the result, and only then deliver it.
"""

from collections.abc import Callable

from flowplan.executor import conflicts, delivery, ownership
from flowplan.executor.conflicts import Case
from flowplan.executor.run import Run
from flowplan.executor.users_checkout import users_files
from flowplan.git import clashes, commits
from flowplan.git.clashes import Choice, Clash
from flowplan.git.repo import listing
from flowplan.project.errors import Conflict

_STALE = "The files have changed since this was shown, so nothing was done. Look at them again."


def resolve(
    run: Run, phase_id: str | None, shown: set[str], choose: Callable[[Clash], Choice]
) -> None:
    """`shown` has the key of every clash that the person saw."""
    ownership.refuse_agents(run.project, "settle a conflict")
    with run.checkout_lock():
        case = conflicts.case_of(run, phase_id)
        if shown != {clash.key for clash in case.merge.files}:
            raise Conflict(_STALE)
        tree = clashes.settle(run.repo, case.merge, choose)
        paths = [clash.path for clash in case.merge.files]
        saved = _save(run, case)
        event, facts = _of_phase(run, case, tree) if phase_id else _of_delivery(run, case, tree)
        before = len(run.state.resolutions)
        run.note(event, **facts, paths=paths, saved=saved, was=case.position)
        if len(run.state.resolutions) == before:
            raise Conflict("The run has just been taken up again, so nothing was done.")
    if paths and case.kind == "edits":
        run.warn(f"Your own {listing(paths, 5)}, from before you settled it, is kept in {saved}.")


def _save(run: Run, case: Case) -> str:
    commit = case.ours
    if case.phase:
        commit = run.repo.store(case.ours, run.state.progress[case.phase].base, "Before settling")
    run.keep(name := f"saved/{commit[:12]}", commit)
    return run.ref(name)


def _of_phase(run: Run, case: Case, tree: str) -> tuple[str, dict[str, object]]:
    progress = run.state.progress[str(case.phase)]
    return "resolved", {"phase": case.phase, **_checkpoint(run, tree, str(progress.base))}


def _of_delivery(run: Run, case: Case, tree: str) -> tuple[str, dict[str, object]]:
    state, repo = run.state, run.repo
    facts: dict[str, object] = {"head": case.head, "seen": case.ours}
    if case.kind == "edits" and state.commit:
        # The choices join the work as one more commit. The user's other edits stay uncommitted.
        unchosen = clashes.favouring_theirs(repo, case.merge)
        chosen = clashes.favouring_theirs(repo, clashes.find(repo, unchosen, state.tip, tree))
        files = _checkpoint(run, tree, case.ours)["checkpoint"]
        return "unblocked", facts | {"files": files, **_checkpoint(run, chosen, state.tip)}
    if case.kind == "commits":
        paths = [clash.path for clash in case.merge.files]
        tip = commits.replay_as(repo, state.base, state.tip, case.ours, tree, paths)
        facts["seen"] = seen = users_files(repo, case.head, state.ignored)
        run.keep(f"left/{seen[:12]}", seen)
    else:
        same = tree == repo.tree_of(case.ours)
        tip = case.ours if same else repo.store(tree, case.ours, "On your files")
    delivery.move_tip(run, tip)
    return "unblocked", facts | {"base": case.ours, "tip": tip}


def _checkpoint(run: Run, tree: str, base: str) -> dict[str, str]:
    """Under a ref of its own, since the phase's must hold the old one until the line is written."""
    commit = run.repo.store(tree, base, "A conflict, as a person settled it")
    run.keep(f"settled/{commit[:12]}", commit)
    return {"checkpoint": commit, "tree": tree}
