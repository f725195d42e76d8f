"""Reading the user's checkout: as a run finds it, and what has happened there since."""

from flowplan.executor.run import Run
from flowplan.executor.workplace import BYTECODE
from flowplan.git import trees
from flowplan.git.repo import Repo, literal

YOUR_FILES = "Your files"


def users_files(repo: Repo, head: str | None, ignored: list[str]) -> str:
    """A commit of what the user sees."""
    files = _snapshot(repo, head or trees.empty(repo), ignored)
    unchanged = head and repo.tree_of(head) == files
    return str(head) if unchanged else repo.store(files, head, YOUR_FILES)


def notice_checkout(run: Run) -> None:
    """An agent outside the guard's reach may have written there. That is reported, never reset."""
    state, repo = run.state, run.repo
    apart = state.errand and state.errand.apart  # The user is expected to go on working.
    if state.in_place or state.delivering or state.deliveries or apart:
        return
    spans = _other_features_deliveries(run)
    delivered = {(c.path, c.blob) for span in spans for c in trees.changes(repo, *span)}
    changed = [
        change.path
        for change in trees.changes(repo, state.seen, _snapshot(repo, state.seen, state.ignored))
        if not run.is_frozen(change.path) and (change.path, change.blob) not in delivered
    ]
    # A commit of what was there already changes no file, and would go unseen.
    changed = changed or [f"commit {commit[:7]}" for commit in _new_commits(run, spans)]
    if changed != state.notices.get("checkout_changed", []):
        run.note("noticed", notices={"checkout_changed": changed})


def _snapshot(repo: Repo, as_in: str, ignored: list[str]) -> str:
    # Env files and packages are furnished, even where the user has forgotten to ignore them.
    return trees.snapshot(repo, as_in=as_in, frozen=[*literal(ignored), BYTECODE])


def _other_features_deliveries(run: Run) -> list[tuple[str, str]]:
    return [
        span
        for journal in run.folder.parent.glob("*/journal.jsonl")
        if journal.parent != run.folder and journal.stat().st_mtime >= run.state.began
        for state in Run(run.project, journal.parent.name).history
        for span in state.deliveries
    ]


def _new_commits(run: Run, delivered: list[tuple[str, str]]) -> list[str]:
    """On the user's branch, less those deliveries and commits of documents alone."""
    state, repo = run.state, run.repo
    if (
        not state.head
        or repo.resolve("HEAD") in (None, state.head)
        or repo.branch() != state.branch
    ):
        return []
    ours = {
        commit for span in delivered for commit in repo.run("rev-list", "..".join(span)).split()
    }
    code = f":(exclude,literal){run.project.prefix / 'flow'}"
    found = repo.run("rev-list", f"{state.head}..HEAD", "--", code).split()
    return [commit for commit in found if commit not in ours]
