"""A run's installs: for each folder of packages, the changes that its phases made, in order."""

import csv
import os
import re
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from flowplan.executor.furnishing.folders import NPM_INDEX, is_direct, place, remove
from flowplan.executor.furnishing.relocation import Relocation
from flowplan.project.files import read_json, write_json

RECORD = re.compile(r"(?P<site>.*)/(?P<name>[^/-]+)-[^/]*\.dist-info/RECORD")
_NPM_PACKAGE = re.compile(r"((.*/node_modules/)?(@[^/]+/)?[^/]+)/package\.json")


class Change:
    """What one phase wrote to one folder and removed from it."""

    def __init__(self, path: Path, folder: str) -> None:
        self.name = path.name
        self.files = path / "files"
        self._path, self._folder = path, folder

    @cached_property
    def _facts(self) -> dict[str, list[str]]:
        return read_json(self._path / "change.json")

    @cached_property
    def written(self) -> set[str]:
        return set(self._facts["written"])

    @cached_property
    def removed(self) -> set[str]:
        return set(self._facts["removed"])

    def relocation(self, worktree: Path) -> Relocation:
        origin = Path(*self._facts["made_in"])
        return Relocation(origin, worktree, origin / self._folder, worktree / self._folder)

    def apply(self, worktree: Path, own: set[str]) -> set[str]:
        """Repeat the change, except in packages that `own` touches. Returns the files written."""
        target = worktree / self._folder
        held = self._held(target, own)
        removed = [target / name for name in self.removed - held]
        for path in removed:
            if is_direct(path, worktree) and (path.is_symlink() or not path.is_dir()):
                remove(path)
        _prune({path.parent for path in removed}, target)
        relocation = self.relocation(worktree)
        written = {name for name in self.written - held if is_direct(target / name, worktree)}
        for name in written:
            place(self.files / name, target / name, name, relocation)
        _copy_bytecode(written, self.files, target)
        remove(target / NPM_INDEX)
        return written

    def _held(self, target: Path, own: set[str]) -> set[str]:
        """A package that both sides changed stays whole, as the worktree has it."""
        if not own:
            return set()
        held = set(own)
        ours = {found["name"].lower() for found in map(RECORD.fullmatch, own) if found}
        for folder, names in ((target, own), (self.files, self.written)):
            for record in filter(None, map(RECORD.fullmatch, names)):
                if record["name"].lower() in ours:
                    held |= recorded(folder / record[0], record["site"])
        packages = {found[1] for found in map(_NPM_PACKAGE.fullmatch, own) if found}
        packages |= own  # Such as a link to a workspace, where the other side has a folder.
        return held | {
            name
            for name in self.written | self.removed
            if any(str(up) in packages for up in PurePosixPath(name).parents)
        }


class Layer:
    def __init__(self, path: Path) -> None:
        self._path = path

    def folders(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self._path.glob("*/[0-9]*")})

    def changes(self, folder: str) -> list[Change]:
        return [Change(path, folder) for path in sorted(self._home(folder).glob("[0-9]*"))]

    def add(self, worktree: Path, folder: str, written: set[str], removed: set[str]) -> str:
        """Save a change whole or not at all, and return its name."""
        source, aside = worktree / folder, self._home(folder) / "unfinished"
        remove(aside)
        for name in written:
            (aside / "files" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source / name, aside / "files" / name, follow_symlinks=False)
        _copy_bytecode(written, source, aside / "files")
        facts = {"made_in": worktree.parts, "written": [*written], "removed": [*removed]}
        write_json(aside / "change.json", facts)
        # The random part tells this run's changes from those a worktree took from another run.
        name = f"{len(self.changes(folder)):05}-{os.urandom(4).hex()}"
        aside.rename(aside.with_name(name))
        return name

    def _home(self, folder: str) -> Path:
        return self._path / quote(folder, safe="")


def recorded(record: Path, site: str) -> set[str]:
    """The files of an installed Python distribution."""
    if not record.is_file():
        return set()
    rows = csv.reader(os.fsdecode(record.read_bytes()).splitlines())
    return {os.path.normpath(f"{site}/{row[0]}") for row in rows if row}


def _copy_bytecode(names: Iterable[str], source: Path, target: Path) -> None:
    """Checks write no bytecode, so without this each would compile the new packages again."""
    for parent in {os.path.dirname(name) for name in names if name.endswith(".py")}:
        cache = os.path.join(parent, "__pycache__")
        remove(target / cache)
        if (source / cache).is_dir():
            shutil.copytree(source / cache, target / cache)


def _prune(folders: set[Path], top: Path) -> None:
    """Remove emptied folders, which Python would still import as namespace packages."""
    for folder in sorted(folders, reverse=True):
        while folder != top and is_direct(folder / "_", top) and folder.is_dir():
            if set(os.listdir(folder)) - {"__pycache__"}:
                break
            shutil.rmtree(folder)
            folder = folder.parent
