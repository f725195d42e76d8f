"""The files that `init` wrote. A manifest lists them, so nothing else is ever removed."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from flowplan.claude_code.settings_merge import Addition, Json
from flowplan.git.repo import Repo
from flowplan.project.errors import FlowError
from flowplan.project.files import read_json, write_atomic, write_json
from flowplan.project.layout import Project
from flowplan.project.locks import locked


@dataclass
class Report:
    """Paths are relative to the project's root."""

    written: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)  # What, and why.
    commands: dict[str, str] = field(default_factory=dict)  # In force now: {"test": "npm test"}.
    hooked: bool = False  # Whether the hooks are in place.
    mcp: bool = False  # Whether .mcp.json starts flowplan's server.


@dataclass
class _Manifest:
    files: dict[str, str] = field(default_factory=dict)  # Each with the digest of what was written.
    folders: list[str] = field(default_factory=list)
    settings: list[Addition] = field(default_factory=list)
    made_settings: bool = False
    excluded: str | None = None  # A line in git's info/exclude.
    server: Json | None = None  # The entry written to .mcp.json.
    around_server: str = ""  # What was made to hold it: "file" or "table".


class OwnedFiles:
    def __init__(self, project: Project, manifest: _Manifest) -> None:
        self.project = project
        self.root = project.root
        self.repo = Repo(project.root)
        self.manifest = manifest
        self.report = Report()

    @classmethod
    @contextlib.contextmanager
    def changing(cls, project: Project) -> Iterator[Self]:
        # The user's own worktrees share project.state, but each has its own .claude.
        git_dir = Path(Repo(project.root).run("rev-parse", "--absolute-git-dir")).resolve()
        suffix = "" if git_dir == project.git_common else f"-{git_dir.name}"
        path = project.state / f"installed{suffix}.json"
        try:
            with locked(project.state / "install.lock"):
                before = read_json(path)
                manifest = _Manifest(**read_json(path))
                try:
                    yield cls(project, manifest)
                finally:
                    if manifest == _Manifest():
                        path.unlink(missing_ok=True)
                    elif asdict(manifest) != before:
                        write_json(path, asdict(manifest))
        except OSError as error:
            raise FlowError(
                f"Cannot change {error.filename or project.root}: {error.strerror}. "
                "Fix that and run the command again."
            ) from None

    def place_files(self, shipped: dict[str, bytes]) -> None:
        """Make flowplan's files under .claude be these, except where someone has changed one."""
        for name in self._owned(".claude/") - shipped.keys():
            if self._is_as_written(name):
                self._remove(name)
            elif (self.root / name).exists():
                self.report.left_alone[name] = "It has been edited. Delete it if it is not wanted."
            del self.manifest.files[name]
        self.report.removed.sort()
        for name, content in shipped.items():
            path = self.root / name
            if path.is_file() and _digest(path.read_bytes()) == _digest(content):
                if name in self.manifest.files:  # A teammate may have committed the upgrade.
                    self._own(name)
            elif not os.path.lexists(path) or self._is_as_written(name):
                self._write(name, content)
                self._own(name)
            else:
                self.report.left_alone[name] = (
                    "It differs from flowplan's. To replace it, delete it and run `flowplan init`."
                )
            skill = f".claude/skills/{path.stem}/SKILL.md"
            if path.parent.name == "commands" and (self.root / skill).exists():
                self.report.left_alone[skill] = f"It hides /{path.stem}. Rename one of the two."

    def remove_empty_folders(self) -> None:
        for name in sorted(self.manifest.folders, reverse=True):
            with contextlib.suppress(OSError):
                (self.root / name).rmdir()
                self.manifest.folders.remove(name)

    def _owned(self, folder: str) -> set[str]:
        return {name for name in self.manifest.files if name.startswith(folder)}

    def _own(self, name: str) -> None:
        self.manifest.files[name] = _digest((self.root / name).read_bytes())

    def _is_as_written(self, name: str) -> bool:
        path = self.root / name
        return path.is_file() and _digest(path.read_bytes()) == self.manifest.files.get(name)

    def _write(self, name: str, content: str | bytes) -> None:
        for folder in map(str, Path(name).parents):
            if not (self.root / folder).exists() and folder not in self.manifest.folders:
                self.manifest.folders.append(folder)
        write_atomic(self.root / name, content)
        self._note_written(name)

    def _note_written(self, name: str) -> None:
        if name not in self.report.written:
            self.report.written.append(name)

    def _remove(self, name: str) -> None:
        (self.root / name).unlink()
        self.report.removed.append(name)


def _digest(content: bytes) -> str:
    """git may check a file out with other line endings, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
