"""What this clone's history says of the files in a folder. Nothing here uses the network."""

from flowplan.git.repo import Repo, literal

_PATIENCE = 3  # A long history is not worth a long wait.


def first_added(repo: Repo, folder: str) -> dict[str, float]:
    """When each file was first committed."""
    return _added(repo, folder, "HEAD") or {}


def pushed(repo: Repo, folder: str) -> set[str] | None:
    """The files that some remote branch has had. None with no remote, or no answer in time."""
    found = _added(repo, folder, "--remotes") if repo.ask("remote") else None
    return None if found is None else set(found)


def _added(repo: Repo, folder: str, start: str) -> dict[str, float] | None:
    options = ("-z", "--format=/%at", "--name-only", "--diff-filter=A", "--no-renames", "--root")
    settings = ("--no-show-signature", "--no-follow")
    offline = repo.with_env(GIT_ALLOW_PROTOCOL="")  # A partial clone would fetch what it lacks.
    command = ("log", *options, *settings, start, "--", *literal([folder]))
    code, listed, _ = offline.attempt(*command, timeout=_PATIENCE)
    found, at = {}, 0.0
    for entry in listed.split("\0"):
        if entry.startswith("/"):
            at = float(entry[1:])
        elif entry:
            found[entry.removeprefix("\n")] = at
    return None if code else found
