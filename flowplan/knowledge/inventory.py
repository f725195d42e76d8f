"""The project's files as the user sees them, each with a hash of its content."""

import hashlib
import os
import stat
import time
from typing import NamedTuple

from flowplan.git.listing import listing_files
from flowplan.knowledge import cache
from flowplan.project.layout import Project

LARGEST = 1_000_000
_SETTLED_NS = 2_000_000_000  # A younger file could change again within one tick of its clock.
_OURS = ("/.flowplan/", "/.claude/worktrees/")


class File(NamedTuple):
    path: str  # From the project's root, with slashes.
    hash: str
    size: int
    kind: str  # text, generated, binary or huge. Only text is worth reading.


def inventory(project: Project) -> dict[str, File]:
    """Tracked and untracked files by path, in order. Links and submodules are left out."""
    root, settled = f"{project.root}/", time.time_ns() - _SETTLED_NS
    with listing_files(project.root) as listed:
        before = cache.load_json(project, "files")
        same = {path for path, row in before.items() if _stamp(root + path) == row[0]}
        paths = listed()
    rows, real_folders = {}, dict[str, bool]()
    for path in paths:
        if path in same:
            rows[path] = before[path]
        elif _belongs(root, path, real_folders) and (row := _examine(root, path, settled)):
            rows[path] = row
    if rows != before:
        cache.save_json(project, "files", rows)
    return {path: File(path, row[1], row[2], row[3]) for path, row in rows.items()}


def read(project: Project, path: str) -> str:
    """The text of a listed file; empty if it has gone since."""
    return read_bytes(f"{project.root}/{path}").decode("utf-8-sig", errors="replace")


def read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def content_hash(content: bytes) -> str:
    """The same in every clone, whichever line endings git checks a file out with."""
    plain = content.replace(b"\r\n", b"\n") if b"\r" in content else content
    return hashlib.sha256(plain).hexdigest()[:16]


def _stamp(path: str) -> int | None:
    try:
        return _stamp_of(os.lstat(path))
    except OSError:
        return None


def _stamp_of(status: os.stat_result) -> int:
    """No program can set the time of change back, as it can the time of modification."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def _belongs(root: str, path: str, real_folders: dict[str, bool]) -> bool:
    folder = root + path.rpartition("/")[0]
    if folder not in real_folders:  # git still lists files whose folder has become a link.
        ours = any(part in f"/{path}" for part in _OURS)
        real_folders[folder] = not ours and os.path.realpath(folder) == os.path.normpath(folder)
    return real_folders[folder] and path.encode(errors="replace").decode() == path


def _examine(root: str, path: str, settled: int) -> list[int | str] | None:
    from flowplan.git.generated import is_generated_file

    try:
        status = os.lstat(root + path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > LARGEST:  # Never read, so its stamp stands for its content.
        kind, content = "huge", b"%d" % _stamp_of(status)
    elif b"\0" in (content := read_bytes(root + path))[:8000]:
        kind = "binary"
    else:
        kind = "generated" if is_generated_file(path, content) else "text"
    stamp = _stamp_of(status) if status.st_ctime_ns < settled else 0
    return [stamp, content_hash(content), status.st_size, kind]
