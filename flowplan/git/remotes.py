"""Talking to a remote. Nothing here pushes by force."""

import re
from dataclasses import dataclass

from flowplan.git.repo import Repo
from flowplan.project.errors import (
    Conflict,
    FlowError,
    NotFound,
    NotSignedIn,
    Refused,
    ServiceDown,
)

# For flowplan's own refs: only those that are named move, whatever the user has configured.
BARE_PUSH = ("push", "-q", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
BARE_FETCH = (
    *("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"),
    *("--no-auto-maintenance", "--no-prune", "--refmap="),
)

_PATIENCE = 60
_FAILURES: tuple[tuple[tuple[str, ...], type[FlowError], str], ...] = (
    (
        ("non-fast-forward", "fetch first"),
        Conflict,
        "It has commits that you lack. Rebase onto it, or choose another with `--branch NAME`",
    ),
    (
        ("Authentication failed", "could not read Username", "Permission denied"),
        NotSignedIn,
        "Sign in until `git push` works by hand",
    ),
    (("remote rejected", "error: 403"), Refused, "Get access to that branch, or choose another"),
    (
        ("Repository not found", "' not found", "does not appear to be a git repository"),
        NotFound,
        "Correct its address with `git remote set-url`",
    ),
    (
        ("Could not read from", "unable to access", "No answer in"),
        ServiceDown,
        "Check the remote and your network",
    ),
)


@dataclass(frozen=True)
class Survey:
    """What a remote has now. If it gave no answer, `error` says so and the rest is from memory."""

    default: str
    heads: dict[str, str]  # For each branch, the newest of its commits that this clone has.
    error: FlowError | None = None


def url(repo: Repo, remote: str) -> str | None:
    return repo.ask("config", "--get", f"remote.{remote}.url")


def push_url(repo: Repo, remote: str) -> str | None:
    return repo.ask("remote", "get-url", "--push", "--", remote)


def survey(repo: Repo, remote: str) -> Survey:
    """Asked afresh, since tracking refs outlive a deleted branch and a change of address."""
    target = repo.ask("config", "--get", f"remote.{remote}.pushurl") or remote
    question = ("ls-remote", "--symref", "--", target, "HEAD", "refs/heads/*")
    code, answer, errors = in_english(repo).attempt(*question, timeout=_PATIENCE)
    tracking = f"refs/remotes/{remote}/"
    remembered = _branches(
        repo.run("for-each-ref", "--format=%(objectname)\t%(refname)", tracking), tracking
    )
    if code:
        error = failure(f"Reaching {remote}", errors)
        return Survey(default_branch(repo, remote), remembered, error)
    live = _branches(answer, "refs/heads/")
    listed = "".join(f"{commit}\n" for commit in live.values())
    here = set(
        repo.run("rev-list", "--no-walk", "--ignore-missing", "--stdin", stdin=listed).split()
    )
    heads = {name: tip if tip in here else remembered.get(name) for name, tip in live.items()}
    named = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", answer, re.MULTILINE)
    default = named[1] if named else default_branch(repo, remote)
    return Survey(default, {name: tip for name, tip in heads.items() if tip})


def _branches(listing: str, prefix: str) -> dict[str, str]:
    found = re.findall(rf"^(\w+)\t{re.escape(prefix)}(.+)$", listing, re.MULTILINE)
    return {name: commit for commit, name in found}


def default_branch(repo: Repo, remote: str) -> str:
    tracking = f"refs/remotes/{remote}/"
    if known := repo.ask("symbolic-ref", "-q", f"{tracking}HEAD"):
        return known.removeprefix(tracking)
    usual = ((prefix, name) for prefix in (tracking, "refs/heads/") for name in ("main", "master"))
    return next((name for prefix, name in usual if repo.resolve(prefix + name)), "main")


def upstream(repo: Repo, branch: str, remote: str) -> str | None:
    """The branch's name on this remote, if it tracks one there."""
    if repo.ask("config", "--get", f"branch.{branch}.remote") != remote:
        return None
    merged = repo.ask("config", "--get", f"branch.{branch}.merge")
    return merged and merged.removeprefix("refs/heads/")


def remembered(repo: Repo, branch: str, remote: str) -> str | None:
    chosen = repo.ask("config", "--get", f"branch.{branch}.flowplanPush") or ""
    return chosen.removeprefix(f"{remote} ") if chosen.startswith(f"{remote} ") else None


def remember(repo: Repo, branch: str, remote: str, name: str) -> None:
    """Where the branch is published: as its upstream, unless that would change what it pulls."""
    if not repo.ask("config", "--get", f"branch.{branch}.remote"):
        repo.run("config", f"branch.{branch}.merge", f"refs/heads/{name}")
        repo.run("config", f"branch.{branch}.remote", remote)
    elif upstream(repo, branch, remote) != name:
        repo.run("config", f"branch.{branch}.flowplanPush", f"{remote} {name}")


def fetch(repo: Repo, remote: str, branch: str, seconds: float) -> bool:
    refspec = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
    return not repo.attempt("fetch", "-q", "--no-tags", "--", remote, refspec, timeout=seconds).code


def push(repo: Repo, remote: str, commit: str, branch: str) -> None:
    options = ("--no-follow-tags", "--recurse-submodules=no")
    target = f"{commit}:refs/heads/{branch}"
    code, _, errors = in_english(repo).attempt("push", *options, "--", remote, target, hooks=True)
    if code:
        raise failure(f"Pushing to {remote}/{branch}", errors)


def in_english(repo: Repo) -> Repo:
    """Failures are told apart by git's words."""
    return repo.with_env(LANGUAGE="en")


def failure(attempt: str, errors: str, again: str = "run `flowplan publish`") -> FlowError:
    known = (entry[1:] for entry in _FAILURES if any(sign in errors for sign in entry[0]))
    kind, fix = next(known, (FlowError, "Fix that"))
    lines = (line for line in errors.splitlines() if not line.startswith(("hint:", "To ")))
    said = re.sub(r"://[^/\s]*@", "://", " ".join(" ".join(lines).split()))
    # Cut between words, so that no half of a secret is left for masking to miss.
    said = said if len(said) <= 300 else said[-300:].partition(" ")[2]
    return kind(f"{attempt} failed: {said}\n{fix}, then {again}.")
