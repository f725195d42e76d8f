"""Making, resetting and removing worktrees, with their submodules."""

import contextlib
import os
import shutil
import subprocess
import threading
from pathlib import Path

from flowplan.git.repo import Repo
from flowplan.git.trees import SUBMODULE, reveal
from flowplan.project.locks import locked

_DISCARDED = ".flowplan-discarded-"


def add(repo: Repo, path: Path, commit: str, lock: Path) -> None:
    """Register an empty worktree. Filling it is the slow part, and needs no lock."""
    with locked(lock):
        repo.run("worktree", "add", "-f", "-f", "--detach", "--no-checkout", str(path), commit)


def listed(repo: Repo) -> list[Path]:
    return [Path(path) for path in _listing(repo, "worktree ")]


def branches_in_use(repo: Repo) -> list[str]:
    return _listing(repo, "branch refs/heads/")


def _listing(repo: Repo, field: str) -> list[str]:
    lines = repo.run("worktree", "list", "--porcelain", "-z").split("\0")
    return [line.removeprefix(field) for line in lines if line.startswith(field)]


def remove(repo: Repo, path: Path, lock: Path) -> None:
    """The caller has saved whatever matters in it."""
    _discard(path)
    with locked(lock):
        repo.attempt("worktree", "remove", "-f", "-f", str(path))
        # Claude Code puts each of its worktrees on a branch of its own.
        if path.name.startswith("agent-"):
            repo.attempt("branch", "-D", f"worktree-{path.name}")


def _discard(path: Path) -> None:
    """Deleting a large tree takes seconds, which no one need wait for."""
    with contextlib.suppress(FileNotFoundError):
        path.rename(path.with_name(f"{_DISCARDED}{os.urandom(4).hex()}"))
    # Along with whatever an earlier deletion did not live to finish.
    deleting = subprocess.Popen(
        ["rm", "-rf", "--", *path.parent.glob(f"{_DISCARDED}*")],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    (waiting := threading.Thread(target=deleting.wait, daemon=True)).start()
    waiting.join(0.1)


def is_worktree(path: Path) -> bool:
    """Without its `.git`, git commands in the folder would reach the user's checkout."""
    return (path / ".git").is_file()


def git_folder(path: Path) -> Path:
    """The worktree's own, with its HEAD and index."""
    aim = os.fsdecode((path / ".git").read_bytes()).removeprefix("gitdir: ").removesuffix("\n")
    return (path / aim).resolve()


def relink(git_common: Path, path: Path) -> None:
    """Put back a `.git` that an agent deleted or replaced, so that its files can be saved."""
    if is_worktree(path) or not path.is_dir():
        return
    for pointer in git_common.glob("worktrees/*/gitdir"):
        aim = os.fsdecode(pointer.read_bytes()).removesuffix("\n")
        if Path(os.path.normpath(pointer.parent / aim)) == path / ".git":
            shutil.rmtree(path / ".git", ignore_errors=True)
            (path / ".git").write_bytes(os.fsencode(f"gitdir: {pointer.parent}\n"))


def make_whole(worktree: Repo) -> None:
    """A new worktree inherits a sparse checkout's patterns, and work outside them would vanish."""
    patterns = git_folder(worktree.path) / "info/sparse-checkout"
    if patterns.exists():
        patterns.unlink()
        reveal(worktree, on_disk_only=False)


def submodules(repo: Repo, commit: str = "HEAD") -> dict[str, str]:
    """Each submodule's path and the commit recorded for it."""
    entries = (entry.split("\t", 1) for entry in repo.paths("ls-tree", "-r", "-d", commit))
    return {path: info.split()[2] for info, path in entries if info.startswith(SUBMODULE)}


def fill_submodules(worktree: Repo, checkout: Path) -> None:
    """Clone from the user's own copies, so that nothing is fetched."""
    for path, commit in submodules(worktree).items():
        source, inner = checkout / path, Repo(worktree.path / path)
        if not (source / ".git").exists():
            continue
        if not (inner.path / ".git").exists():
            worktree.run("clone", "-q", "--shared", "--no-checkout", str(source), str(inner.path))
        inner.run("checkout", "-q", "-f", "--detach", commit)
        inner.run("clean", "-ffdq")
        fill_submodules(inner, source)


def edited_submodules(worktree: Repo, base: str = "HEAD") -> list[str]:
    edited = []
    for path in submodules(worktree):
        inner = Repo(worktree.path / path)
        if not (inner.path / ".git").exists():
            changed = inner.path.is_dir() and any(inner.path.iterdir())
        else:
            moved = inner.resolve("HEAD") != worktree.ask("rev-parse", f"{base}:{path}")
            changed = moved or bool(inner.run("status", "--porcelain", "-unormal"))
        if changed:
            edited.append(path)
    return edited
