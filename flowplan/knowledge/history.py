"""What recent commits said, and which files they changed. Only HEAD's own past counts."""

import re

from flowplan.git.repo import Repo
from flowplan.knowledge import words
from flowplan.knowledge.index import MESSAGES, Index

_DEPTH = 3000
_WIDEST = 30  # Files. A wider commit is a reformatting or an import, and says nothing of any.
_LONGEST = 600  # Characters of a message.
_PATIENCE = 5
_TRAILER = re.compile(r"^[\w-]+-(by|id):.*", re.IGNORECASE | re.MULTILINE)


def recent(index: Index) -> dict[str, list[str]]:
    """Each commit's files, newest commit first. `MESSAGES` then holds just these commits."""
    # A partial clone would fetch what it lacks.
    repo = Repo(index.code.project.root, {"GIT_ALLOW_PROTOCOL": ""})
    listed = (repo.ask("rev-list", "--no-merges", f"-{_DEPTH}", "HEAD", "--") or "").split()
    held = dict(index.db.execute("SELECT hash, id FROM commits").fetchall())
    for gone in held.keys() - set(listed):
        for table in ("commits", MESSAGES):
            index.db.execute(f"DELETE FROM {table} WHERE rowid = ?", [held[gone]])
    for commit, message, paths in _read(repo, [one for one in listed if one not in held]):
        row = [commit, "\n".join(paths) if len(paths) <= _WIDEST else ""]
        number = index.db.execute("INSERT INTO commits VALUES (NULL, ?, ?)", row).lastrowid
        said = words.indexed(without_trailers(message)[:_LONGEST])
        index.db.execute(f"INSERT INTO {MESSAGES} (rowid, words) VALUES (?, ?)", [number, said])
    changed = dict(index.db.execute("SELECT hash, paths FROM commits").fetchall())
    return {one: changed[one].split("\n") for one in listed if changed.get(one)}


def without_trailers(message: str) -> str:
    return _TRAILER.sub("", message).strip()


def _read(repo: Repo, commits: list[str]) -> list[tuple[str, str, list[str]]]:
    """Nothing, if git cannot say in time."""
    if not commits:
        return []
    options = ("--no-walk", "--stdin", "-z", "--format=%x00/%H %B", "--name-only", "--relative")
    settings = ("--no-renames", "--no-show-signature", "--no-notes", "--encoding=UTF-8")
    code, out, _ = repo.attempt(
        "log", *options, *settings, stdin="\n".join(commits), timeout=_PATIENCE
    )
    found = []
    for entry in [] if code else out.encode(errors="replace").decode().split("\0/")[1:]:
        head, *paths = entry.split("\0")
        commit, _, message = head.partition(" ")
        found.append((commit, message, [path.removeprefix("\n") for path in paths if path]))
    return found
