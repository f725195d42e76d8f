"""Talking to a remote. Nothing here pushes by force."""

from flowplan.git.repo import Repo
from flowplan.project.errors import Conflict, FlowError, NotSignedIn, Refused, ServiceDown

_PATIENCE = 60
_FAILURES: tuple[tuple[tuple[str, ...], type[FlowError], str], ...] = (
    (
        ("non-fast-forward", "fetch first"),
        Conflict,
        "It has commits that you lack: pull them, or choose another with `--branch NAME`",
    ),
    (
        ("Authentication failed", "could not read Username", "Permission denied"),
        NotSignedIn,
        "Sign in until `git push` works by hand",
    ),
    (("remote rejected", "error: 403"), Refused, "Get access, or choose another `--branch NAME`"),
    (("Could not read from", "unable to access"), ServiceDown, "Check the remote and your network"),
)


def url(repo: Repo, remote: str) -> str | None:
    return repo.ask("config", "--get", f"remote.{remote}.url")


def default_branch(repo: Repo, remote: str, *, ask_remote: bool = False) -> str:
    if ask_remote:
        answer = repo.attempt("ls-remote", "--symref", "--", remote, "HEAD", timeout=_PATIENCE).out
        if answer.startswith("ref: refs/heads/"):
            return answer.removeprefix("ref: refs/heads/").split("\t")[0]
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


def fetch(repo: Repo, remote: str, branch: str, seconds: float) -> bool:
    refspec = f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"
    return not repo.attempt("fetch", "-q", "--no-tags", "--", remote, refspec, timeout=seconds).code


def push(repo: Repo, remote: str, commit: str, branch: str) -> None:
    options = ("--no-follow-tags", "--recurse-submodules=no")
    target = f"{commit}:refs/heads/{branch}"
    code, _, errors = repo.attempt("push", *options, "--", remote, target, hooks=True)
    if code:
        known = (entry[1:] for entry in _FAILURES if any(sign in errors for sign in entry[0]))
        kind, fix = next(known, (FlowError, "Fix that"))
        said = " ".join(
            line for line in errors.splitlines() if not line.startswith(("hint:", "To "))
        )
        raise kind(
            f"Pushing to {remote}/{branch} failed: {said[-300:]}\n{fix}, then `flowplan publish`."
        )
