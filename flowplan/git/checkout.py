"""Changing the user's checkout. Each change either fits beside their work or is not made at all.

Repeating a change is harmless, so that is also how an interrupted one is finished.
"""

import contextlib
import os
import shutil
from pathlib import Path

from flowplan.git import trees
from flowplan.git.repo import PATHS_ON_STDIN, Answer, Repo, literal
from flowplan.git.trees import Change

_ADD = ("add", "--sparse")
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


class InTheWay(Exception):
    def __init__(self, paths: list[str], *, in_text: bool = False) -> None:
        self.paths = paths
        self.in_text = in_text  # A merge's conflicts, as opposed to a file that git cannot see.


def apply(repo: Repo, old: str, new: str, aside: Path) -> None:
    """Bring the difference between two commits into the files. The index is not touched."""
    files = _file_changes(repo, old, new)
    # Outside a sparse checkout there is no file to delete, so the deletion would be lost.
    going = [entry.path for entry in files if entry.status == "D"]
    if unseen := [path for path in going if not os.path.lexists(repo.path / path)]:
        raise InTheWay(unseen)
    _write(repo, files, aside)


def fast_forward(
    repo: Repo, old: str, new: str, aside: Path, reason: str, on_disk: tuple[str, str] | None = None
) -> None:
    """Move files, index and HEAD from `old` to `new`, keeping edits and what is staged.

    The files get the difference between the two trees `on_disk` instead, if those are given.
    """
    files = _file_changes(repo, *(on_disk or (old, new)))
    if (staged := trees.staged(repo)) is None:
        raise InTheWay(repo.paths("diff", "--name-only", "--diff-filter=U"))
    entries = _three_way(repo, old, staged, new)
    _write(repo, files, aside)
    flags = trees.hidden(repo)
    trees.set_entries(repo, entries)
    written = {entry.path for entry in entries if entry.status != "D"}
    for flag, paths in flags.items():
        trees.set_flag(repo, flag, written.intersection(paths))
    repo.attempt("update-index", "-q", "--refresh")
    repo.run("update-ref", "-m", reason, "HEAD", new, old)


def commit_paths(repo: Repo, paths: list[str], message: str) -> Answer:
    """Commit just these paths, through the user's hooks. What else is staged stays staged."""
    repo.run_on(literal(path for path in paths if os.path.lexists(repo.path / path)), *_ADD)
    listed = "\0".join(literal(paths))
    return repo.attempt(
        "commit", "-q", "-m", message, "--only", *PATHS_ON_STDIN, stdin=listed, hooks=True
    )


def under_way(repo: Repo) -> str | None:
    """An operation that the user has begun, and under which HEAD must not move."""
    return begun_in(repo.git_path("HEAD").parent)


def begun_in(git_folder: Path) -> str | None:
    return next((name for mark, name in _OPERATIONS.items() if (git_folder / mark).exists()), None)


def uncommitted(repo: Repo, *pathspecs: str) -> list[str]:
    entries = repo.paths("status", "--porcelain", "--no-renames", "-uall", "--", *pathspecs)
    return [entry[3:] for entry in entries]


def _three_way(repo: Repo, old: str, users: str, new: str) -> list[Change]:
    merged = trees.merge(repo, old, users, new)
    if merged.conflicts:
        raise InTheWay(merged.conflicts, in_text=True)
    return trees.changes(repo, users, merged.tree)


def _file_changes(repo: Repo, old: str, new: str) -> list[Change]:
    # Files that the new commit adds may be ignored here, and so be missing from the snapshot.
    seen = trees.snapshot(repo)
    found = [entry for entry in _three_way(repo, old, seen, new) if entry.mode != trees.SUBMODULE]
    going = {repo.path / entry.path for entry in found if entry.status == "D"}
    blocked = [
        entry.path for entry in found if entry.status == "A" and _occupied(repo, entry, going)
    ]
    if blocked:
        raise InTheWay(blocked)
    return found


def _occupied(repo: Repo, entry: Change, going: set[Path]) -> bool:
    """Whether something that git ignores stands where a new file must go."""
    target = repo.path / entry.path
    for folder in Path(entry.path).parents[:-1][::-1]:
        above = repo.path / folder
        if above.is_symlink() or above.is_file():
            return above not in going
    if target.is_dir() and not target.is_symlink():
        inside = (path for path in target.rglob("*") if path.is_symlink() or not path.is_dir())
        return any(path not in going for path in inside)
    return os.path.lexists(target) and repo.ask("hash-object", "--", entry.path) != entry.blob


def _write(repo: Repo, entries: list[Change], aside: Path) -> None:
    """git writes the files aside, with the user's filters and modes; each is renamed into place."""
    arriving = [entry for entry in entries if entry.status != "D"]
    shutil.rmtree(aside, ignore_errors=True)
    with trees.spare_index(repo) as spare:
        trees.set_entries(spare, arriving)
        spare.run("checkout-index", "--all", f"--prefix={aside}/")
    for entry in entries:
        target = repo.path / entry.path
        if entry.status == "D" and (target.is_symlink() or target.is_file()):
            target.unlink()
            _drop_empty(target.parent, repo.path)
    for entry in arriving:
        source, target = aside / entry.path, repo.path / entry.path
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)  # Only empty folders are left in it.
        elif entry.status == "M" and not source.is_symlink() and target.exists():
            # git knows only the executable bit; a private file stays private.
            source.chmod(target.stat().st_mode & 0o666 | source.stat().st_mode & 0o111)
        source.replace(target)
    shutil.rmtree(aside, ignore_errors=True)


def _drop_empty(folder: Path, top: Path) -> None:
    with contextlib.suppress(OSError):
        while folder != top and folder != Path.cwd():
            folder.rmdir()
            folder = folder.parent
