"""The folder that recipes belong to, and the flow files in it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from flowplan.project.errors import BadInput, NotFound
from flowplan.project.files import read_text
from flowplan.project.layout import find_project
from flowplan.recipes.models import WorkspaceConfig
from flowplan.recipes.reading import LARGEST_FILE, load_yaml, validated

CONFIG = "flow.yaml"
_FLOW_FILE = re.compile(r"\.flow(\.ya?ml)?$")
_TYPE_STUB = re.compile(r"\.[cm]?jsx?\.flow$")
_SKIPPED = {".git", ".claude", ".flowdeck", ".flowplan"}
_SKIPPED |= {"node_modules", "vendor", "third_party", "external"}
_GENERATED = {"pyvenv.cfg", "CACHEDIR.TAG"}  # Mark a virtualenv, and a cache or a build folder.


@dataclass(frozen=True)
class Workspace:
    root: Path
    here: Path  # The caller's folder.
    config: WorkspaceConfig
    source: str  # What marks the root: "flow.yaml" or "git".

    @property
    def name(self) -> str:
        return self.root.name

    def is_called(self, name: str) -> bool:
        """A worktree or a clone may lie in a folder of any name, and its refs still hold."""
        names = {"*", self.name, "-".join(self.config.display_name.lower().split())}
        with suppress(BadInput):
            names.add(find_project(self.root).git_common.parent.name)
        return name in names

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def as_data(self) -> dict[str, Any]:
        config = self.config.model_dump(by_alias=True, exclude_unset=True)
        return {"name": self.name, "root": str(self.root), "source": self.source, "config": config}

    def flow_files(self) -> Iterator[Path]:
        for top, folders, files in os.walk(self.root):
            folder = Path(top)
            marked = {CONFIG, ".git", *_GENERATED}.intersection(files)
            if marked and folder != self.root and self._is_foreign(folder):
                folders.clear()
                continue
            folders[:] = sorted(set(folders) - _SKIPPED)
            named = (folder / name for name in sorted(filter(is_flow_file, files)))
            yield from filter(self._is_chosen, named)

    def would_find(self, path: Path) -> bool:
        below = path.relative_to(self.root)
        return (
            _SKIPPED.isdisjoint(below.parts)
            and not any(self._is_foreign(self.root / folder) for folder in below.parents[:-1])
            and self._is_chosen(path)
        )

    def python(self) -> str:
        """The workspace's virtualenv, or the active one, or whatever PATH gives."""
        below = [f for f in (self.here, *self.here.parents) if f.is_relative_to(self.root)]
        homes = [folder / name for folder in below for name in (".venv", "venv")]
        homes += [Path(active)] if (active := os.environ.get("VIRTUAL_ENV")) else []
        programs = (home / "bin" / "python" for home in homes)
        return next((str(program) for program in programs if program.exists()), "python3")

    def _is_foreign(self, folder: Path) -> bool:
        if self._matches(folder, self.config.executables.included, itself=True):
            return False
        marks = (CONFIG, *_GENERATED)
        return _is_worktree(folder) or any((folder / mark).exists() for mark in marks)

    def _is_chosen(self, path: Path) -> bool:
        paths = self.config.executables
        included = not paths.included or self._matches(path, paths.included)
        return included and not self._matches(path, paths.excluded)

    def _matches(self, path: Path, patterns: Sequence[str], *, itself: bool = False) -> bool:
        below = path.relative_to(self.root)
        for typed in patterns:
            pattern = typed.removeprefix(f"{self.root}/").removeprefix("./").strip("/") or "."
            anywhere = "/" not in typed.rstrip("/")
            for part in [below] if itself else [below, *below.parents]:
                if fnmatchcase(str(part), pattern) or anywhere and fnmatchcase(part.name, pattern):
                    return True
        return False


def is_flow_file(name: str) -> bool:
    return bool(_FLOW_FILE.search(name)) and not _TYPE_STUB.search(name)


def find_workspace(start: Path) -> Workspace:
    """The nearest `flow.yaml` up from `start`. With none, the top of the nearest checkout."""
    here = start.resolve()
    if not here.is_dir():
        raise NotFound(f"{start} is not a folder. Check the path.")
    checkout = None
    for folder in (here, *here.parents):
        if (file := folder / CONFIG).is_file():
            given = load_yaml(read_text(file, LARGEST_FILE), str(file))
            return Workspace(folder, here, validated(WorkspaceConfig, given, str(file)), CONFIG)
        if not checkout and (folder / ".git").exists():
            checkout = folder
        if _is_worktree(folder):  # What lies above would run in another branch's files.
            break
    if not checkout:
        raise BadInput(f"{here} is not in a git repository. Run `git init` there first.")
    return Workspace(checkout, here, WorkspaceConfig(), "git")


def _is_worktree(folder: Path) -> bool:
    pointer = folder / ".git"
    return pointer.is_file() and b"/worktrees/" in pointer.read_bytes()
