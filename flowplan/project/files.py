"""Reading users' text, and writing files so that a kill leaves the old one or the new one."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowplan.project.errors import BadInput, NotFound
from flowplan.project.locks import locked_folder

if TYPE_CHECKING:  # Every hook loads this module, and few of them need a temporary folder.
    import tempfile


def read_text(path: Path, limit: int | None = None) -> str:
    """The file's text without its BOM. Line endings stay as they are."""
    try:
        if limit is not None and path.stat().st_size > limit:
            raise BadInput(f"{path} is over the limit of {limit:,} bytes. Split or shorten it.")
        return path.read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        raise NotFound(f"{path} does not exist. Check the path.") from None
    except IsADirectoryError:
        raise BadInput(f"{path} is a folder. Name a file.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from None


def write_atomic(path: Path, content: str | bytes) -> None:
    path = path.resolve()  # A symlink stays a symlink.
    path.parent.mkdir(parents=True, exist_ok=True)
    # One name for the whole folder, so that the next write there clears what a kill left.
    aside = path.with_name(".flowplan.tmp")
    with locked_folder(path.parent):
        try:
            aside.unlink(missing_ok=True)
            with aside.open("xb") as file:
                if path.exists():
                    os.fchmod(file.fileno(), path.stat().st_mode)
                file.write(content.encode() if isinstance(content, str) else content)
            aside.replace(path)
        except OSError:
            aside.unlink(missing_ok=True)
            raise


def read_json(path: Path) -> dict[str, Any]:
    """One of flowplan's own state files; empty if it was never written, or a power cut tore it."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def write_json(path: Path, value: object) -> None:
    write_atomic(path, json.dumps(value))


def ignored_folder(path: Path) -> Path:
    """Make a folder that hides itself from git."""
    if not (path / ".gitignore").exists():
        write_atomic(path / ".gitignore", "*\n")
    return path


def temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    """Named for this process, so that whoever takes over after a kill can remove it."""
    import tempfile

    return tempfile.TemporaryDirectory(prefix=f"flowplan-{os.getpid()}-")


def remove_temporary_folders(pid: int) -> None:
    import shutil
    import tempfile

    for folder in Path(tempfile.gettempdir()).glob(f"flowplan-{pid}-*"):
        shutil.rmtree(folder, ignore_errors=True)
