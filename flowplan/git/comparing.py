"""What changed between two trees, as far as it may be shown to someone."""

from collections.abc import Sequence
from typing import NamedTuple

from flowplan.git.diffs import parse_diff
from flowplan.git.repo import Repo, literal
from flowplan.git.shown import Shown
from flowplan.git.trees import PLAIN_DIFF
from flowplan.project.layout import Project

LARGEST_TEXT = 1_000_000  # Bytes. git is told to treat a larger file as binary.
_DIFF = ("-c", f"core.bigFileThreshold={LARGEST_TEXT}", "diff-tree", "-r", "-M", *PLAIN_DIFF)
_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}


class Changed(NamedTuple):
    path: str  # From the top of the checkout.
    old_path: str
    status: str  # added, deleted, renamed or modified
    old_mode: str
    mode: str
    added: int
    removed: int
    binary: bool


def changed(repo: Repo, old: str, new: str, below: Sequence[str]) -> list[Changed]:
    """`old` and `new` are object ids."""
    listing = repo.run(*_DIFF, "-z", "--raw", "--numstat", old, new, "--", *literal(below))
    fields, heads, found = iter(listing.split("\0")[:-1]), [], list[Changed]()
    for field in fields:
        if field.startswith(":"):
            old_mode, mode, _, _, letter = field[1:].split()
            old_path = next(fields)
            path = next(fields) if letter[0] == "R" else old_path
            heads.append((path, old_path, _STATUS.get(letter[0], "modified"), old_mode, mode))
            continue
        added, removed, path = field.split("\t", 2)
        if not path:  # A rename, whose two names follow.
            next(fields), next(fields)
        counts = (0, 0) if added == "-" else (int(added), int(removed))
        found.append(Changed(*heads[len(found)], *counts, added == "-"))
    return found


def patches(repo: Repo, old: str, new: str, files: Sequence[Changed]) -> dict[str, str]:
    names = {name for file in files for name in (file.path, file.old_path)}
    found = dict.fromkeys(names, "")
    if names:
        for part in parse_diff(repo.run(*_DIFF, "-p", old, new, "--", *literal(names))):
            # A file that became a link is one patch that deletes and one that adds.
            found[part.path] = found.get(part.path, "") + part.text
    return found


def private(project: Project, paths: Sequence[str]) -> set[str]:
    """Those of the checkout's paths that are ignored, are env files or lie outside the project."""
    top = f"{project.prefix}/" if project.prefix.parts else ""
    inside = (path.removeprefix(top) for path in paths if path.startswith(top))
    return set(paths) - {top + path for path in Shown(project).only(inside, past=True)}
