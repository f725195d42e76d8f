"""Copying a folder of packages, and telling what has changed in it."""

import fcntl
import filecmp
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from flowplan.executor.furnishing.finding import is_venv
from flowplan.executor.furnishing.relocation import Relocation
from flowplan.project.errors import FlowError

Inventory = dict[str, str]  # A file's path in the folder, and its stamp.

LINK = "->"
NPM_INDEX = ".package-lock.json"  # npm's cache of what is installed; it rebuilds a missing one.
_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
# GNU cp clones by itself where it can; macOS has to be asked.
_CP = ["cp", "-ac"] if sys.platform == "darwin" else ["cp", "-a"]


def copy_folder(source: Path, target: Path, relocation: Relocation, lock: Path) -> Inventory:
    names = [f"./{name}" for name in os.listdir(source) if not _is_cache(source.name, name)]
    with lock.open("a") as held:
        # cp inherits the lock, so a resumed run waits for a copy that outlived a kill.
        fcntl.flock(held, fcntl.LOCK_EX)
        remove(target)
        target.mkdir(parents=True)
        if names:
            done = subprocess.run(
                [*_CP, *names, target], cwd=source, stdin=held, stderr=subprocess.PIPE
            )
            if done.returncode:
                reason = os.fsdecode(done.stderr).partition("\n")[0]
                raise FlowError(f"Cannot copy {source}: {reason}. Fix that and run again.")
    files = inventory(target)
    for name, mark in files.items():
        if mark.startswith(LINK) or relocation.may_change(name):
            place(source / name, target / name, name, relocation)
            files[name] = stamp(target / name)
    return files


def place(original: Path, copy: Path, name: str, relocation: Relocation) -> None:
    """Put a re-aimed copy of one file or symlink in place, never writing through what is there."""
    remove(copy)
    copy.parent.mkdir(parents=True, exist_ok=True)
    if original.is_symlink():
        copy.symlink_to(relocation.link(name, os.readlink(original)))
    elif (content := relocation.content(name, original)) is not None:
        copy.write_bytes(content)
        shutil.copymode(original, copy)
    else:
        shutil.copy2(original, copy)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def is_direct(path: Path, top: Path) -> bool:
    """False if a symlink on the way from `top` would carry a write to `path` somewhere else."""
    return os.path.realpath(path.parent) == str(top.resolve() / path.parent.relative_to(top))


def is_same(original: Path, copy: Path) -> bool:
    return copy.is_file() and filecmp.cmp(original, copy, shallow=False)


def changed_since(path: Path, moment: int) -> bool:
    """By the time that no program can set. A file that is gone has changed its folder."""
    there = next(filter(os.path.lexists, (path, *path.parents)))
    return there.lstat().st_ctime_ns > moment


def inventory(folder: Path) -> Inventory:
    """Every file and symlink but the caches."""
    files: Inventory = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(os.path.join(folder, prefix)) as entries:
            for entry in entries:
                if entry.name == "__pycache__" or not prefix and _is_cache(folder.name, entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.is_symlink() or entry.is_file():
                    files[prefix + entry.name] = stamp(entry)
    return {name: mark for name, mark in files.items() if name not in (NPM_INDEX, ".gitignore")}


def stamp(file: Path | os.DirEntry[str]) -> str:
    if file.is_symlink():
        return LINK + os.readlink(file)
    status = file.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def signature(folder: Path) -> str:
    """A quick summary that an installer's work changes, and that running the code does not."""
    if is_venv(folder):
        site = "lib/*/site-packages"
        watched = ["pyvenv.cfg", "bin/*", f"{site}/*-info", f"{site}/*.pth", f"{site}/*.egg-link"]
    else:
        watched = ["*", "@*/*", ".bin/*", ".prisma/*/*"]
    marks = sorted(
        f"{path.name} {stamp(path)}"
        for pattern in watched
        for path in folder.glob(pattern)
        if path.name != "__pycache__" and not _is_cache(folder.name, path.name)
    )
    return hashlib.sha256(os.fsencode("\n".join(marks))).hexdigest()


def _is_cache(folder: str, name: str) -> bool:
    return folder == "node_modules" and name in _NODE_CACHES
