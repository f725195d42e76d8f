"""Furnishing a worktree, and saving what its phase installed."""

import shutil
from pathlib import Path

from flowplan.executor.furnishing.copies import Copy
from flowplan.executor.furnishing.finding import OWN_FOLDER, find_packages, is_built, tracked
from flowplan.executor.furnishing.folders import changed_since, is_direct, is_same, remove
from flowplan.executor.furnishing.layer import Layer
from flowplan.executor.furnishing.outer_venv import STAND_IN, active_venv
from flowplan.project.files import ignored_folder


def furnish(checkout: Path, worktree: Path, paths: list[str], layer: Path) -> None:
    """Give the worktree `paths` and the layer's installs. Its own installs are left in place."""
    checkout, worktree = checkout.resolve(), worktree.resolve()
    if worktree == checkout:
        return
    ignored_folder(worktree / OWN_FOLDER)
    installs = Layer(layer)
    sources = _sources(checkout, worktree, paths)
    for path in _free(worktree, {*sources, *installs.folders()}):
        source = sources.get(path)
        if source is None or source.is_dir():
            Copy(checkout, worktree, path, source, installs).refresh()
        elif source.is_file() and not (is_built(source) and (worktree / path).exists()):
            _copy_file(source, worktree / path)


def undo_hand_edits(
    checkout: Path, worktree: Path, paths: list[str], layer: Path, since: int
) -> list[str]:
    """Put back, and name, what was edited in the copies after that moment. Installs stay."""
    checkout, worktree = checkout.resolve(), worktree.resolve()
    installs, undone = Layer(layer), []
    sources = _sources(checkout, worktree, paths)
    for path in _free(worktree, {*sources, *installs.folders()} - {STAND_IN}):
        source, copy = sources.get(path), worktree / path
        if source is None or source.is_dir():
            if not is_built(copy):
                undone += Copy(checkout, worktree, path, source, installs).undo_hand_edits(since)
        elif not is_built(source) and changed_since(copy, since) and not is_same(source, copy):
            _copy_file(source, copy)
            undone.append(path)
    return undone


def _copy_file(source: Path, copy: Path) -> None:
    remove(copy)
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, copy)


def keep_installed(checkout: Path, worktree: Path, paths: list[str], layer: Path) -> bool:
    """Save what was installed, upgraded or removed here. True if there was anything."""
    checkout, worktree = checkout.resolve(), worktree.resolve()
    if worktree == checkout:
        return False
    sources = _sources(checkout, worktree, paths)
    kept = [
        Copy(checkout, worktree, folder, sources.get(folder), Layer(layer)).keep()
        for folder in (*find_packages(worktree), STAND_IN)
    ]
    return any(kept)


def _sources(checkout: Path, worktree: Path, paths: list[str]) -> dict[str, Path]:
    sources = {path: (checkout / path).resolve() for path in paths if (checkout / path).exists()}
    active = active_venv()
    if active and active not in sources.values() and not active.is_relative_to(worktree):
        sources[STAND_IN] = active
    return sources


def _free(worktree: Path, paths: set[str]) -> list[str]:
    """Where the run's base tracks a path, a copy over it would be delivered as the phase's work."""
    taken = tracked(worktree, paths - {STAND_IN})
    return sorted(path for path in paths - taken if is_direct(worktree / path, worktree))
