"""Snapshots, merges and comparisons that touch neither a working tree nor its index."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from flowplan.git.repo import GitError, Repo
from flowplan.project.files import temporary_folder

SUBMODULE = "160000"
SET_ASIDE = re.compile(r"~[0-9a-f]{40,}$")  # Where git puts a file whose place a folder took.
# Users' diff settings must not change what flowplan reads.
PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


class Change(NamedTuple):
    path: str
    status: str  # A, M, D or T
    mode: str
    blob: str


class Entry(NamedTuple):
    mode: str
    blob: str


class Status(NamedTuple):
    new: list[str]  # File by file.
    ignored: list[str]  # A folder is named only if a pattern fits it.
    edited: bool  # Whether a tracked file or the index differs from HEAD.


class Merge(NamedTuple):
    tree: str  # With markers in it, if there are conflicts.
    conflicts: list[str]


@contextmanager
def spare_index(repo: Repo, copy_of: Path | None = None) -> Iterator[Repo]:
    with temporary_folder() as folder:
        index = Path(folder, "index")
        if copy_of and copy_of.exists():
            shutil.copy2(copy_of, index)  # With its time, which git needs to spot recent edits.
        yield repo.with_env(GIT_INDEX_FILE=str(index))


def snapshot(repo: Repo, *, as_in: str = "HEAD", frozen: Iterable[str] = ()) -> str:
    """The tree of what is on disk, new files included. The index is left as it is."""
    with spare_index(repo, repo.git_path("index")) as spare:
        return stage(spare, as_in, frozen)


def stage(repo: Repo, as_in: str, frozen: Iterable[str]) -> str:
    """Add everything to the index, except that the `frozen` pathspecs stay as in `as_in`."""
    reveal(repo, on_disk_only=True)
    code, _, errors = repo.attempt("add", "--all", "--sparse", "--ignore-errors")
    # A nested repository with no commit cannot be added, and is no reason to stop.
    if code and "does not have a commit checked out" not in errors:
        raise GitError(f"git cannot read {repo.path}: {errors.strip()[-300:]}")
    repo.run_on(frozen, "reset", "--quiet", "--no-refresh", as_in)
    return repo.run("write-tree")


def hidden(repo: Repo) -> dict[str, list[str]]:
    """For each of the two index flags that make git overlook a file, the paths that have it."""
    entries = repo.paths("ls-files", "-v")
    return {
        "assume-unchanged": [entry[2:] for entry in entries if entry[0].islower()],
        "skip-worktree": [entry[2:] for entry in entries if entry[0] in "Ss"],
    }


def set_flag(repo: Repo, flag: str, paths: Iterable[str]) -> None:
    if listed := "".join(f"{path}\0" for path in paths):
        repo.run("update-index", f"--{flag}", "-z", "--stdin", stdin=listed)


def reveal(repo: Repo, *, on_disk_only: bool) -> None:
    """A file that is not on disk may be outside a sparse checkout, rather than deleted."""
    for flag, paths in hidden(repo).items():
        if on_disk_only and flag == "skip-worktree":
            paths = [path for path in paths if os.path.lexists(repo.path / path)]
        set_flag(repo, f"no-{flag}", paths)


def status(repo: Repo) -> Status:
    options = ("--porcelain", "--no-renames", "--ignore-submodules", "-uall", "--ignored=matching")
    entries = repo.paths("status", *options)
    new, ignored = ([entry[3:] for entry in entries if entry[0] == sign] for sign in "?!")
    return Status(new, ignored, len(entries) > len(new) + len(ignored))


def is_clean(repo: Repo) -> bool:
    """Whether the files and the index are just as in HEAD."""
    listed = repo.run("status", "--porcelain", "-unormal", "--ignore-submodules=none")
    return not (listed or any(hidden(repo).values()))


def empty(repo: Repo) -> str:
    return repo.run("mktree")


def staged(repo: Repo) -> str | None:
    """The index as a tree. None in the middle of a merge."""
    with spare_index(repo, repo.git_path("index")) as spare:
        return spare.ask("write-tree")


def changes(repo: Repo, old: str, new: str) -> list[Change]:
    fields = repo.compare(old, new, "--no-renames", "--ignore-submodules=none")
    found = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, blob, status = header.split()
        found.append(Change(path, status, mode, blob))
    return found


def deleted(repo: Repo, old: str, new: str) -> list[str]:
    """Files that are gone, as opposed to moved."""
    if all(change.status != "D" for change in changes(repo, old, new)):
        return []
    return list(repo.compare(old, new, "-M", "--diff-filter=D", "--name-only"))


def diff(repo: Repo, old: str, new: str, *pathspecs: str) -> str:
    return repo.run("diff", *PLAIN_DIFF, "-M", old, new, "--", *pathspecs) + "\n"


def merge(repo: Repo, base: str, ours: str, theirs: str) -> Merge:
    tree, stages, clean = merge_in_stages(repo, base, ours, theirs)
    return Merge(tree, list(stages) or ([] if clean else ["(renamed folders)"]))


def merge_in_stages(
    repo: Repo, base: str, ours: str, theirs: str
) -> tuple[str, dict[str, dict[int, Entry]], bool]:
    """The tree; each conflict's base (1), ours (2) and theirs (3); and whether it was clean."""
    # Before 2.40, git can be told of a merge's base only through history.
    root = repo.store(f"{base}^{{tree}}", None, "base")
    sides = [repo.store(f"{side}^{{tree}}", root, "side") for side in (ours, theirs)]
    code, out, errors = repo.attempt("merge-tree", "--write-tree", "--no-messages", "-z", *sides)
    if code not in (0, 1) or not out:
        raise GitError(f"git could not merge: {errors.strip()}")
    tree, *conflicts = [field for field in out.split("\0") if field]
    stages: dict[str, dict[int, Entry]] = {}
    for info, path in (conflict.split("\t", 1) for conflict in conflicts):
        mode, blob, stage = info.split()
        stages.setdefault(path, {})[int(stage)] = Entry(mode, blob)
    return tree, stages, not code


def set_entries(repo: Repo, entries: Iterable[Change]) -> None:
    """Put these entries in the index, or take them out."""
    lines = "".join(f"{entry.mode} {entry.blob}\t{entry.path}\0" for entry in entries)
    repo.run("update-index", "-z", "--index-info", stdin=lines)


def overlay(repo: Repo, tree: str, source: str, pathspecs: Iterable[str]) -> str:
    """`tree`, with these paths as they are in `source`."""
    with spare_index(repo) as spare:
        spare.run("read-tree", tree)
        spare.run_on(pathspecs, "reset", "--quiet", "--no-refresh", source)
        return spare.run("write-tree")
