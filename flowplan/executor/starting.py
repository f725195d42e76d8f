"""Starting a run from an approved proposal, or taking one up again."""

import os
import shlex
from dataclasses import asdict, dataclass
from typing import Any

from flowplan.documents import features, waves
from flowplan.executor import paperwork, revision, sending, trust
from flowplan.executor.proposal import Proposal
from flowplan.executor.run import Run
from flowplan.executor.users_checkout import users_files
from flowplan.git import commits, remotes, trees
from flowplan.git.repo import listing
from flowplan.project.errors import BadInput, Conflict
from flowplan.project.settings import Settings


@dataclass(frozen=True)
class Options:
    partial: bool = False
    hint: str = ""
    unattended: bool = False


def begin(proposal: Proposal, options: Options) -> None:
    """The caller owns the run, and has the approval that the proposal needs."""
    run, settings, plan = proposal.run, proposal.settings, proposal.plan
    if not proposal.errand:
        features.prepare_folder(run.project, settings.share)
    warnings: list[str] = []
    begins = _beginning(proposal, warnings) if proposal.fresh else None
    if not proposal.fresh:
        _require_same_checkout(run)
    trust.confirm(run.project, proposal.pulled)
    source = (proposal.plan_file, proposal.errand)
    if begins or proposal.differences or source != (run.state.plan_file, run.state.errand):
        weights = waves.remaining_path(plan)
        run.note(
            "approved",
            begins=begins,
            plan=asdict(plan),
            plan_file=proposal.plan_file,
            plan_text=proposal.plan_text,
            requirements=proposal.requirements,
            inherited=proposal.inherited,
            errand=proposal.errand and asdict(proposal.errand),
            settings=settings.flat(),
            needs=waves.dependencies(plan),
            order=sorted((phase.id for phase in plan.phases), key=lambda key: -weights[key]),
            ticked=sorted(proposal.ticked),
            carried={} if begins else revision.carried(run.state.plan, plan),
        )
        paperwork.clear_ticks(run, keep_finished=True)
    if run.state.in_place and "not_work" not in run.state.notices:
        # These stay the user's, whatever an agent does to .gitignore.
        new, ignored, _ = trees.status(run.repo)
        run.note("noticed", notices={"not_work": ignored + (new if run.state.commit else [])})
    run.note(
        "resumed",
        settings=settings.flat(),
        ignored=proposal.ignored,
        skip=proposal.skip,
        **asdict(options),
    )
    if proposal.was_read and proposal.to_send:
        run.note("noticed", notices={sending.AGREED: proposal.to_send})
    for warning in warnings:
        run.warn(warning)
    paperwork.catch_up(run)


def _beginning(proposal: Proposal, warnings: list[str]) -> dict[str, Any]:
    run, settings, repo = proposal.run, proposal.settings, proposal.run.repo
    commits.require_recent_git(repo)
    if settings.commit:
        commits.require_ability(repo)
    if repo.paths("ls-files", "--unmerged"):
        raise Conflict("The checkout is in the middle of a merge. Finish or abort it first.")
    head = repo.resolve("HEAD")
    seen = users_files(repo, head, proposal.ignored)
    elsewhere = _other_start(run, settings, warnings) or (head if proposal.apart else None)
    base = elsewhere or (str(head) if settings.commit else seen)
    left_out = []
    if settings.commit and not elsewhere:
        flow = f"{run.project.prefix / 'flow'}/"
        edits = (change.path for change in trees.changes(repo, base, seen))
        papers = proposal.errand.papers if proposal.errand else []
        left_out = [path for path in edits if not (path.startswith(flow) or path in papers)]
    if not settings.thread_worktrees:
        _require_fit_for_in_place(elsewhere, left_out)
    run_id = f"{features.slug_for(run.feature)}-{os.urandom(3).hex()}"
    run.keep("seen", seen, run_id)
    run.keep("base", base, run_id)
    return {
        "id": run_id,
        "kind": "plan" if proposal.plan_file else "errand" if proposal.errand else "fix",
        "checkout": str(run.project.checkout),
        **dict.fromkeys(("start", "base", "tip"), base),
        "head": head,
        "branch": repo.branch(),
        "seen": seen,
        "here": not elsewhere,
        "commit": settings.commit,
        "in_place": not settings.thread_worktrees,
        "left_out": left_out,
    }


def _other_start(run: Run, settings: Settings, warnings: list[str]) -> str | None:
    """The commit to start from, unless that is here."""
    earlier = next((state for state in reversed(run.history) if state.ending == "closed"), None)
    if earlier and not earlier.here and earlier.kept_on:
        built = run.repo.resolve(f"refs/heads/{earlier.kept_on[0]}")
        if built and not run.repo.is_ancestor(built, "HEAD"):
            return built  # Fixes and later versions build on what was delivered to a branch.
        return None
    if settings.worktree_start == "here":
        return None
    name = settings.worktree_start.removeprefix("branch:")
    if settings.worktree_start == "trunk":
        name = settings.branch or remotes.default_branch(run.repo, settings.remote)
    if settings.base_refresh and remotes.url(run.repo, settings.remote):
        seconds = settings.base_refresh_timeout_ms / 1000
        if not remotes.fetch(run.repo, settings.remote, name, seconds):
            warnings.append(
                f"Could not fetch {name} from {settings.remote}; used this clone's copy."
            )
    local = run.repo.resolve(f"refs/heads/{name}")
    fetched = run.repo.resolve(f"refs/remotes/{settings.remote}/{name}")
    ahead = local and fetched and run.repo.is_ancestor(fetched, local)
    if start := local if ahead and settings.worktree_start != "trunk" else fetched or local:
        return start
    raise BadInput(f"There is no branch {name} to start from. Change worktree_start or branch.")


def _require_fit_for_in_place(elsewhere: str | None, left_out: list[str]) -> None:
    if elsewhere:
        raise BadInput("thread_worktrees=false works only with worktree_start=here. Change one.")
    if left_out:
        raise Conflict(
            f"Committing in place would take your edits along ({listing(left_out, 5)}). "
            "Commit them first, or set thread_worktrees=true."
        )


def _require_same_checkout(run: Run) -> None:
    began = run.state.checkout
    if began != str(run.project.checkout) and os.path.isdir(began):
        raise Conflict(
            f"This run belongs to another checkout. Continue it from {shlex.quote(began)}."
        )
