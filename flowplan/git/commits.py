"""Commits that become the user's own: under their name, and signed if they sign."""

import re

from flowplan.git import trees
from flowplan.git.checkout import InTheWay
from flowplan.git.repo import Repo, literal
from flowplan.project.errors import BadInput

OLDEST_GIT = (2, 38)  # merge-tree --write-tree


def require_recent_git(repo: Repo) -> None:
    version = repo.run("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise BadInput(f"This is {version}. Install git 2.38 or newer.")


def require_ability(repo: Repo) -> None:
    """Find out before any work is done that committing it would fail."""
    instead = "or run `flowplan config commit=false`."
    if not repo.resolve("HEAD"):
        raise BadInput(f"This repository has no commit yet. Make one, {instead}")
    if not (repo.ask("var", "GIT_AUTHOR_IDENT") and repo.ask("var", "GIT_COMMITTER_IDENT")):
        raise BadInput(f"git has no identity. Set user.name and user.email, {instead}")
    if _signing(repo) and repo.attempt("commit-tree", "-S", "-m", "trial", "HEAD^{tree}").code:
        raise BadInput(f"commit.gpgsign is on, but git cannot sign. Unlock your key, {instead}")


def make(repo: Repo, tree: str, parent: str, message: str) -> str:
    return repo.run("commit-tree", *_signing(repo), "-p", parent, tree, stdin=message)


def replay(repo: Repo, base: str, tip: str, onto: str) -> str:
    """Make the commits from `base` to `tip` again on top of `onto`."""
    for commit in repo.run("rev-list", "--reverse", f"{base}..{tip}").split():
        merged = trees.merge(repo, f"{commit}^", onto, commit)
        if merged.conflicts:
            raise InTheWay(merged.conflicts)
        if merged.tree != repo.tree_of(onto):  # Else the user has picked it already.
            onto = make(repo, merged.tree, onto, message_of(repo, commit))
    return onto


def replay_as(repo: Repo, base: str, tip: str, onto: str, result: str, settled: list[str]) -> str:
    """Replay so as to end at the tree `result`. A `settled` file arrives as it is there."""
    for commit in repo.run("rev-list", "--reverse", f"{base}..{tip}").split():
        tree = result
        if commit != tip:
            tree, conflicts = trees.merge(repo, f"{commit}^", onto, commit)
            touched = {change.path for change in trees.changes(repo, onto, tree)}
            tree = trees.overlay(repo, tree, result, literal({*conflicts, *touched & {*settled}}))
        if tree != repo.tree_of(onto):
            onto = make(repo, tree, onto, message_of(repo, commit))
    return onto


def message_of(repo: Repo, commit: str) -> str:
    return repo.run("cat-file", "commit", commit).partition("\n\n")[2] + "\n"


def _signing(repo: Repo) -> list[str]:
    return ["-S"] if repo.ask("config", "--type=bool", "commit.gpgsign") == "true" else []
