"""The files of a working tree, for callers that cannot wait for GitPython to load."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from flowplan.git.repo import GitError

# A file system monitor is a program that the repository's settings name.
_COMMAND = ("git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard")


@contextmanager
def listing_files(folder: Path, *narrowing: str) -> Iterator[Callable[[], list[str]]]:
    """Start listing what is tracked or not ignored. Work on meanwhile, then call for the list."""
    pipe, command = subprocess.PIPE, (*_COMMAND, *narrowing)
    with subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe) as process:

        def paths() -> list[str]:
            out, err = process.communicate()
            if process.returncode:
                reason = " ".join(err.decode(errors="replace").split())[-400:]
                raise GitError(f"git ls-files failed: {reason} Fix that and run the command again.")
            return sorted(os.fsdecode(out).split("\0")[:-1])

        yield paths
