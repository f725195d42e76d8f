"""Where a project is, and where flowplan keeps things in it. Found without starting git."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from flowplan.project.errors import BadInput

_MARKS = (".flowconfig", ".rounds.jsonl", "discovery", "plans")
_OWN_WORKTREE = re.compile(r"/(\.flowplan/worktrees/|\.claude/worktrees/agent-).*")


class Project(NamedTuple):
    root: Path  # Holds flow/. In a monorepo it lies below the checkout.
    checkout: Path
    git_common: Path

    @property
    def prefix(self) -> Path:
        return self.root.relative_to(self.checkout)

    @property
    def flow(self) -> Path:
        return self.root / "flow"

    @property
    def settings_file(self) -> Path:
        return self.flow / ".flowconfig"

    @property
    def record_file(self) -> Path:
        return self.flow / ".rounds.jsonl"

    @property
    def scratch(self) -> Path:
        """Worktrees and caches. Create it with `files.ignored_folder`."""
        return self.root / ".flowplan"

    @property
    def state(self) -> Path:
        """This clone's journals, approvals and personal settings, safe from a stash or a pull."""
        top = self.git_common / "flowplan"
        return top if self.root == self.checkout else top / "projects" / self.prefix

    @property
    def protected(self) -> list[str]:
        """What no agent or check may write to, wherever it works."""
        return [str(self.git_common), str(self.scratch)]

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def find_project(start: Path | None = None) -> Project:
    """The nearest project. Inside one of a run's worktrees, that is the run's own project."""
    here = (start or Path.cwd()).resolve()
    if inside := _OWN_WORKTREE.search(str(here)):
        owner = Path(str(here)[: inside.start()])
        below = Path(*Path(inside[0]).parts[4:])
        here = owner if inside[1].startswith(".flowplan") else owner / below
    root = None
    for folder in (here, *here.parents):
        if root is None and any((folder / "flow" / mark).exists() for mark in _MARKS):
            root = folder
        if (folder / ".git").exists():
            return Project(root or folder, folder, _common_dir(folder / ".git"))
    raise BadInput(f"{here} is not in a git repository. Run `git init` there first.")


def user_folder(kind: Literal["state", "cache"]) -> Path:
    """flowplan's own, outside every project. As XDG says, a relative setting counts as unset."""
    named = Path(os.environ.get(f"XDG_{kind.upper()}_HOME", ""))
    usual = ".local/state" if kind == "state" else ".cache"
    return (named if named.is_absolute() else Path.home() / usual) / "flowplan"


def _common_dir(dot_git: Path) -> Path:
    if dot_git.is_file():
        dot_git = dot_git.parent / dot_git.read_text().removeprefix("gitdir:").strip()
    pointer = dot_git / "commondir"
    return (dot_git / pointer.read_text().strip() if pointer.exists() else dot_git).resolve()
