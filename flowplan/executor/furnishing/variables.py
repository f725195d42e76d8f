"""The environment in which checks and agents use the worktree's code and packages."""

import os
from contextlib import suppress
from pathlib import Path

from flowplan.executor.furnishing.finding import VENV_NAMES, is_venv, list_ignored
from flowplan.executor.furnishing.outer_venv import STAND_IN, active_venv, imports_from

_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "MYPYPATH")


def environment(checkout: Path, worktree: Path, root: Path) -> dict[str, str]:
    """Variables to add."""
    checkout, worktree, root = checkout.resolve(), worktree.resolve(), root.resolve()
    upward = [folder for folder in (root, *root.parents) if folder.is_relative_to(worktree)]
    variables = {"PYTHONDONTWRITEBYTECODE": "1"}
    programs = [
        str(folder / "node_modules/.bin")
        for folder in upward
        if (folder / "package.json").exists() or (folder / "node_modules").exists()
    ]
    if venv := _choose_venv(checkout, worktree, upward):
        programs.insert(0, str(venv / "bin"))
        variables["VIRTUAL_ENV"] = str(venv)
        if "UV_PROJECT_ENVIRONMENT" in os.environ:
            variables["UV_PROJECT_ENVIRONMENT"] = str(venv)
    for entry in os.environ.get("PATH", os.defpath).split(os.pathsep):
        twin = _twin(entry, checkout, worktree)
        # Tools that the user keeps in an ignored folder exist only in the checkout.
        programs += [twin] if os.path.isdir(twin) else [twin, entry]
    variables["PATH"] = os.pathsep.join(dict.fromkeys(programs))
    for name in filter(os.environ.get, _SEARCH_PATHS):
        entries = os.environ[name].split(os.pathsep)
        variables[name] = os.pathsep.join(_twin(entry, checkout, worktree) for entry in entries)
    if worktree != checkout:
        # These two hard-link from a store, which would share files with the user's own install.
        if os.uname().sysname == "Linux":
            variables["UV_LINK_MODE"] = "copy"
        if any((folder / "pnpm-lock.yaml").exists() for folder in upward):
            variables["npm_config_package_import_method"] = "clone-or-copy"
    return variables


def _choose_venv(checkout: Path, worktree: Path, upward: list[Path]) -> Path | None:
    """The project's nearest, unless the active one belongs to this checkout."""
    candidates = [folder / name for folder in upward for name in VENV_NAMES]
    if active := active_venv():
        twin = Path(_twin(str(active), checkout, worktree))
        belongs = active.is_relative_to(checkout) or imports_from(active, checkout)
        at = 0 if belongs else len(candidates)
        usable = twin.is_relative_to(worktree) or worktree == checkout
        candidates[at:at] = [twin] * usable + [worktree / STAND_IN]
    return next(filter(is_venv, candidates), None)


def _twin(entry: str, checkout: Path, worktree: Path) -> str:
    """The same place in the worktree, for an absolute path into the checkout."""
    if not os.path.isabs(entry):
        return entry
    for path in (Path(os.path.normpath(entry)), Path(os.path.realpath(entry))):
        if path.is_relative_to(checkout) and not path.is_relative_to(worktree):
            return str(worktree / path.relative_to(checkout))
    return entry


def drop_stale_bytecode(tree: Path) -> None:
    """Python trusts a .pyc whose source has the same size and was changed in the same second."""
    for path in list_ignored(tree, "__pycache__", "node_modules", ".venv", "venv"):
        for compiled in (tree / path).glob("*.pyc") if path.endswith("__pycache__") else ():
            source = compiled.parent.with_name(compiled.name.partition(".")[0] + ".py")
            with suppress(OSError):
                if source.stat().st_mtime_ns >= compiled.stat().st_mtime_ns:
                    compiled.unlink()
