"""Telling an edit by hand from an installer's work, in a folder of packages.

An installer adds or removes a whole package, or rewrites the package's own record along with its
files. The user gets the same by running it. Nothing brings them any other change.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from flowplan.executor.furnishing.layer import RECORD, recorded

# Dot folders such as `.bin` and `.prisma` belong to tools.
_NODE_PACKAGE = re.compile(r"(?!.*/\.bin/)(?:.*/node_modules/)?(?:@[^/]+/)?[^/.@][^/]*(?=/)")
_PYTHON_PACKAGE = re.compile(r"lib/[^/]+/site-packages/(?![^/]*(-info/|\.pth$))[^/]+")


def among(
    changed: set[str], given: Iterable[str], folder: Path, original: Callable[[str], Path | None]
) -> set[str]:
    """The hand edits among the files `changed` in `folder`, which began with those `given`."""
    node = folder.name == "node_modules"

    def package_of(name: str) -> str | None:
        found = (_NODE_PACKAGE if node else _PYTHON_PACKAGE).match(name)
        return found[0] if found else None

    installed: set[str] = set()
    for record in filter(None, map(RECORD.fullmatch, changed)):
        for file in filter(None, (folder / record[0], original(record[0]))):
            installed |= recorded(file, record["site"])
    old_packages = set(map(package_of, given))
    return {
        name
        for name in changed - installed
        if (package := package_of(name)) and package in old_packages
        if (folder / package).exists() and f"{package}/package.json" not in changed
    }
