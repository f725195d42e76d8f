"""A card that was sent back from Review goes on from its branch, in whichever clone plays it."""

from flowplan.board.card import Card
from flowplan.board.store import Store
from flowplan.executor.run import Run
from flowplan.git import remotes, worktrees

_FETCH_SECONDS = 60


def branch_to_build_on(store: Store, run: Run, card: Card, remote: str) -> str:
    """Also brings it up to date, since a reviewer or another clone may have pushed to it."""
    repo, name = run.repo, card.links.get("branch", "")
    # Anyone who can push may have set the link, so only the run's own branch will do.
    if name != f"flowplan/{run.feature.replace('.', '-')}" or not _was_sent_back(store, card):
        return ""
    local = repo.resolve(f"refs/heads/{name}")
    if remotes.url(repo, remote) and remotes.fetch(repo, remote, name, _FETCH_SECONDS):
        fetched = str(repo.resolve(f"refs/remotes/{remote}/{name}"))
        behind = not local or repo.is_ancestor(local, fetched)
        if behind and name not in worktrees.branches_in_use(repo):
            repo.run("update-ref", f"refs/heads/{name}", fetched, local or "")
            local = fetched
    return name if local and not repo.is_ancestor(local, "HEAD") else ""


def _was_sent_back(store: Store, card: Card) -> bool:
    """After a close or a merge, the branch may have been squashed into the trunk."""
    kinds = [event["kind"] for event in store.index.events(card=card.id)]
    endings = [kind for kind in kinds if kind in ("review_requested", "closed")]
    return endings[-1:] == ["review_requested"] and card.links.get("pr_state") != "merged"
