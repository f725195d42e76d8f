"""Standing in for an active virtualenv that the worktree gets no copy of.

The stand-in is a small virtualenv that imports from the outer one. Installs land in the stand-in,
and it has its own editable installs, aimed at the worktree.
"""

import os
import shlex
import shutil
from functools import cache
from pathlib import Path

from flowplan.executor.furnishing.finding import OWN_FOLDER, is_venv
from flowplan.executor.furnishing.folders import remove
from flowplan.executor.furnishing.relocation import PathSwap, run_by

STAND_IN = f"{OWN_FOLDER}/venv"


def active_venv() -> Path | None:
    """The one that was activated, or else the one whose `python` comes first on PATH."""
    python = shutil.which("python") or shutil.which("python3")
    for candidate in (os.environ.get("VIRTUAL_ENV"), python and Path(python).parent.parent):
        if candidate and is_venv(Path(candidate)):
            return Path(candidate).resolve()
    return None


def imports_from(venv: Path, tree: Path) -> bool:
    """Whether something in the tree is installed editable in the venv."""
    sites = venv.glob("lib/*/site-packages")
    return _imports_from(venv, tree, tuple(site.stat().st_mtime_ns for site in sites))


@cache
def _imports_from(venv: Path, tree: Path, _installed: tuple[int, ...]) -> bool:
    """Asked before every check, and read again only after an install."""
    marker = PathSwap({tree: Path("/"), venv: venv})
    texts = (file.read_bytes() for file in _start_up_files(venv))
    return any(marker.apply(text) != text for text in texts)


def build_stand_in(outer: Path, checkout: Path, worktree: Path) -> None:
    target = worktree / STAND_IN
    remove(target)
    (target / "bin").mkdir(parents=True)
    shutil.copyfile(outer / "pyvenv.cfg", target / "pyvenv.cfg")
    for program in (outer / "bin").iterdir():
        if program.name.startswith(("python", "pypy")) and not _is_script(program):
            (target / "bin" / program.name).symlink_to(program)
        elif program.is_file() and os.access(program, os.X_OK):
            script = _is_script(program) and run_by(target, program.read_bytes())
            wrapper = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
            (target / "bin" / program.name).write_bytes(script or wrapper)
            (target / "bin" / program.name).chmod(0o755)
    for site in outer.glob("lib/*/site-packages"):
        own_site = target / site.relative_to(outer)
        own_site.mkdir(parents=True)
        # Named to be read first. Python does not run the .pth files of a folder added this way.
        (own_site / "0-outer.pth").write_bytes(os.fsencode(f"{site}\n"))
    paths = PathSwap({checkout: worktree, outer: outer})
    for file in _start_up_files(outer):
        before = file.read_bytes()
        after = paths.apply(_with_full_paths(before, file.parent) if _is_pth(file) else before)
        if _is_pth(file) or after != before:
            with (target / file.relative_to(outer)).open("ab") as copy:
                copy.write(after)


def _start_up_files(venv: Path) -> list[Path]:
    patterns = ("*.pth", "*.egg-link", "_*.py")
    return [file for end in patterns for file in venv.glob(f"lib/*/site-packages/{end}")]


def _is_pth(file: Path) -> bool:
    return file.suffix == ".pth"


def _is_script(program: Path) -> bool:
    if not program.is_file():
        return False
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _with_full_paths(pth: bytes, site: Path) -> bytes:
    lines = [
        line
        if line.startswith((b"#", b"import ", b"import\t"))
        else os.path.normpath(os.path.join(os.fsencode(site), line))
        for line in pth.splitlines()
        if line.strip()
    ]
    return b"\n".join(lines) + b"\n"
