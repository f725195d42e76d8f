"""Which untracked paths a worktree needs."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from flowplan.git.repo import Repo
from flowplan.project.layout import Project
from flowplan.project.secrets import is_env_file

if TYPE_CHECKING:
    from flowplan.project.settings import Settings

VENV_NAMES = (".venv", "venv", "env", ".env")
OWN_FOLDER = ".flowplan"
_OURS = (OWN_FOLDER, ".claude", ".git")


def find_ignored(project: Project, settings: "Settings") -> list[str]:
    """Checkout-relative paths, each untracked. None lies inside another."""
    checkout = project.checkout
    ignored = list_ignored(checkout, ".env*", "node_modules", ".venv", "venv")
    found = {path for path in ignored if _is_needed(checkout / path)}
    # A strict editable install imports from a tree of links here.
    for build in (checkout / path for path in ignored if PurePosixPath(path).name == "build"):
        found |= _relative(build.glob("__editable__.*"), checkout)
    links = _relative(_linked(project.root, settings.worktree_links), checkout)
    in_git = tracked(checkout, links)
    found |= links - in_git
    found |= {path for path in ignored if _lies_in(path, in_git)}
    return sorted(path for path in found if not _lies_in(path, found) and not _is_ours(path))


def find_packages(tree: Path) -> list[str]:
    """The virtualenvs and node_modules folders in a working tree."""
    ignored = list_ignored(tree, "node_modules", ".venv", "venv")
    return [path for path in ignored if holds_packages(tree / path)]


def list_ignored(tree: Path, *also: str) -> list[str]:
    """What git ignores, and untracked paths that match `also`. Ignored folders are not entered."""
    patterns = [f"--exclude={pattern}" for pattern in (*also, *_OURS)]
    listed = Repo(tree).paths(
        "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", *patterns
    )
    return [path.rstrip("/") for path in listed if not _is_ours(path)]


def tracked(tree: Path, paths: Iterable[str]) -> set[str]:
    """Those of the paths that git tracks, or that hold something it tracks."""
    asked = set(paths)
    if not asked:
        return set()
    files = Repo(tree).paths("ls-files", "--", *(f":(literal){path}" for path in asked))
    return asked & {str(p) for file in files for p in (file, *PurePosixPath(file).parents)}


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def holds_packages(folder: Path) -> bool:
    if folder.name == "node_modules":
        return folder.is_dir()
    return folder.name.startswith(VENV_NAMES) and is_venv(folder)


def is_built(path: Path) -> bool:
    """Something an editable install wrote among the sources, without which they do not import."""
    in_package = path.name == "_version.py" or path.suffix == ".so"
    return path.suffix == ".egg-info" or in_package and (path.parent / "__init__.py").exists()


def _is_needed(path: Path) -> bool:
    return is_env_file(path.name) and path.is_file() or holds_packages(path) or is_built(path)


def _linked(root: Path, links: Iterable[str]) -> Iterable[Path]:
    for link in links:
        yield from [root / link] if (root / link).exists() else root.glob(link)


def _relative(paths: Iterable[Path], top: Path) -> set[str]:
    return {str(path.relative_to(top)) for path in paths}


def _lies_in(path: str, folders: set[str]) -> bool:
    return bool(folders) and any(str(up) in folders for up in PurePosixPath(path).parents)


def _is_ours(path: str) -> bool:
    return any(part in _OURS for part in path.split("/"))
