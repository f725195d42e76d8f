"""Commits, as a history lists them. Nothing here uses the network."""

import re
from typing import NamedTuple

from flowplan.git.repo import GitError, Repo, literal
from flowplan.project.errors import NotFound

_PATIENCE = 20
_LOG = (
    *("log", "-z", "--format=%H%x00%P%x00%aN%x00%ct%x00%B", "--encoding=UTF-8"),
    *("--no-show-signature", "--no-notes", "--no-follow"),
)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    author: str
    at: int
    message: str


def commits(repo: Repo, path: str, skip: int, most: int) -> list[Commit]:
    """HEAD's, newest first. With a path, those that changed it or anything below it."""
    only = literal([path] if path else [])
    return _read(
        repo, f"--skip={min(skip, 2**31 - 1)}", f"-{most}", "--ignore-missing", "HEAD", "--", *only
    )


def commit(repo: Repo, name: str) -> Commit:
    """By its id or the start of it, and by no other revision syntax."""
    found = re.fullmatch(r"[0-9a-fA-F]{4,64}", name) and _offline(repo).resolve(name)
    if not found:
        raise NotFound("No commit has that id. Pick one from the history.")
    return _read(repo, "-1", found, "--")[0]


def _offline(repo: Repo) -> Repo:
    return repo.with_env(GIT_ALLOW_PROTOCOL="")  # A partial clone would fetch what it lacks.


def _read(repo: Repo, *args: str) -> list[Commit]:
    code, out, err = _offline(repo).attempt(*_LOG, *args, timeout=_PATIENCE)
    if code:
        raise GitError(f"git log failed: {' '.join(err.split())[-400:]}")
    fields = iter(out.encode(errors="replace").decode().split("\0"))
    return [
        Commit(name, parents.split(), author, int(at or 0), message.strip())
        for name, parents, author, at, message in zip(*[fields] * 5, strict=False)
    ]
