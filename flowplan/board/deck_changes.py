"""The changes to a deck that this process has made or heard of, for whoever keeps its cards."""

import os
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from pathlib import Path

from flowplan.project.layout import Project

_counts = Counter[Project]()
_latest: dict[Project, deque[str]] = defaultdict(lambda: deque(maxlen=100))
_lock = threading.Lock()


def tell(project: Project, *paths: str | Path) -> None:
    """These have changed, come or gone. A folder stands for all that it holds."""
    with _lock:
        _counts[project] += len(paths)
        _latest[project].extend(map(str, paths))


def count(project: Project) -> int:
    return _counts[project]


def saved(project: Project, since: int, base: Path, known: Collection[str]) -> set[str] | None:
    """The known TODO.md files that were saved since that count. None if more has happened.

    `known` and the answer are paths from `base`.
    """
    with _lock:
        latest = list(_latest[project])
        if (start := len(latest) - (_counts[project] - since)) < 0:
            return None
    paths = {path.removeprefix(f"{base}/") for path in latest[start:]}
    cards = {
        path
        for path in paths
        if path.endswith("/TODO.md") and path in known and _is_plain_file(base / path)
    }
    # An editor may save by way of a file beside the card, which is gone again.
    passing = tuple(
        f"{card.removesuffix('TODO.md')}{dot}" for card in cards for dot in (".", "TODO.md")
    )
    for path in paths - cards:
        if not path.startswith(passing) or path.endswith("ignore") or os.path.lexists(base / path):
            return None
        if path in known or any(one.startswith(f"{path}/") for one in known):
            return None
    return cards


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()
