"""The project's files as the user sees them, each with a hash of its content."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from flowplan.git.file_kinds import is_generated_file
from flowplan.git.listing import listing_files
from flowplan.knowledge import cache
from flowplan.project.layout import Project

LARGEST = 1_000_000
DECK = ".flowdeck/"  # It may have thousands of folders, and none is code.
_LESS_DECK = [f"--exclude=/{DECK}", "--", ".", f":(exclude){DECK}"]
_SETTLED_NS = 2_000_000_000  # A younger file could change again within one tick of its clock.
_OURS = ("/.flowplan", "/.claude/worktrees")
_OPENING, _WRITING = 10_000, 100  # The cost of opening a file and of saving a row, in bytes read.


class File(NamedTuple):
    path: str  # From the project's root, with slashes.
    hash: str
    size: int
    kind: str  # text, generated, binary or huge. Only text is worth reading.


def inventory(project: Project, *, deck: bool = True) -> dict[str, File]:
    """Tracked and untracked files by path, in order. Links and submodules are left out."""
    root, settled = f"{project.root}/", time.time_ns() - _SETTLED_NS
    deck = deck or not os.path.isdir(root + DECK)
    name, narrowing = ("files", []) if deck else ("files-less-deck", _LESS_DECK)
    with listing_files(project.root, *narrowing) as listed:
        before = cache.load_json(project, name)
        same = {
            path: File(path, content, size, kind)
            for path, (stamp, content, size, kind) in before.items()
            if (status := _regular(root + path)) and _stamp_of(status) == stamp
        }
        paths = listed()
    files, stamps, real_folders = {}, {}, {"": True}
    for path in paths:
        if file := same.get(path):
            files[path] = file
        elif _belongs(root, path, real_folders) and (status := _regular(root + path)):
            files[path] = _examine(root, path, status)
            if status.st_ctime_ns < settled:
                stamps[path] = _stamp_of(status)
    # Reading a few changed files again is quicker than writing the whole list.
    if sum(files[path].size + _OPENING for path in stamps) > len(before) * _WRITING:
        stamps |= {path: before[path][0] for path in same if path in files}
        rows = {path: [stamp, *files[path][1:]] for path, stamp in stamps.items()}
        cache.save_json(project, name, rows)
    return files


def examined(project: Project, paths: Iterable[str]) -> dict[str, File]:
    """Files of an earlier inventory as they are now, less any that has gone."""
    root = f"{project.root}/"
    return {path: _examine(root, path, now) for path in paths if (now := _regular(root + path))}


def seen_from(project: Project, folder: Path) -> Project:
    """In one of a run's worktrees, the files that count are that worktree's."""
    top = next(one for one in (folder, *folder.parents) if (one / ".git").exists())
    return project._replace(root=top / project.prefix, checkout=top)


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


def _stamp_of(status: os.stat_result) -> int:
    """No program can set the time of change back, as it can the time of modification."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def _belongs(root: str, path: str, real_folders: dict[str, bool]) -> bool:
    text = path.isascii() or path.encode(errors="replace").decode() == path
    return text and _real(root, path.rpartition("/")[0], real_folders)


def _real(root: str, folder: str, known: dict[str, bool]) -> bool:
    """git still lists the files of a folder that has become a link."""
    if folder not in known:
        ours = f"/{folder}".endswith(_OURS)
        outer = _real(root, folder.rpartition("/")[0], known)
        known[folder] = outer and not ours and not os.path.islink(root + folder)
    return known[folder]


def _regular(path: str) -> os.stat_result | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _examine(root: str, path: str, status: os.stat_result) -> File:
    if status.st_size > LARGEST:  # Never read, so its stamp stands for its content.
        kind, content = "huge", b"%d" % _stamp_of(status)
    elif b"\0" in (content := read_bytes(root + path))[:8000]:
        kind = "binary"
    else:
        kind = "generated" if is_generated_file(path, content) else "text"
    return File(path, content_hash(content), status.st_size, kind)
