"""Cards that are files: `.flowdeck/**/TODO.md`, as they stand in this checkout."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from flowplan.board import todo
from flowplan.board.card import Outside
from flowplan.project.errors import FlowError
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project

FOLDER = ".flowdeck"
MOST_BYTES = 1_000_000


def cards(project: Project) -> tuple[list[Outside], list[str]]:
    """The cards, and what is wrong with any that cannot be read."""
    found, problems = [], []
    for path in _files(project.root / FOLDER):
        try:
            found.append(_read(project, path))
        except FlowError as error:
            problems.append(f"{project.show(path)}: {error}")
    return found, problems


def text_of(project: Project, source: str) -> str:
    """With its BOM, so that an edit can keep it."""
    path = project.checkout / source
    read_text(path, MOST_BYTES)
    return path.read_bytes().decode()


def change(project: Project, source: str, edit: Callable[[str], str]) -> None:
    """Apply an edit to the file as it now stands, so that a person's changes are kept."""
    before = text_of(project, source)
    if (after := edit(before)) != before:
        write_atomic(project.checkout / source, after)


def _files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        below[:] = sorted(name for name in below if not name.startswith(("_", ".")))
        if "TODO.md" in names and folder != str(top):
            yield Path(folder, "TODO.md")


def _read(project: Project, path: Path) -> Outside:
    card = todo.parse(read_text(path, MOST_BYTES))
    slug = "--".join(path.parent.relative_to(project.root / FOLDER).parts)
    named = card.fields().get("depends") or []
    depends = re.split(r"[,\s]+", named) if isinstance(named, str) else map(str, named)
    work = card.open(todo.BOT)
    ticked = any(item.section in (todo.BOT, todo.HUMAN, todo.DISCARDED) for item in card.items)
    return Outside(
        slug,
        str(path.relative_to(project.checkout)),
        card.title or slug,
        "todo" if work or not ticked else "blocked" if card.open(todo.HUMAN) else "done",
        path.stat().st_mtime,
        tuple(name.replace("/", "--") for name in depends if name),
        tuple(item.key for item in work),
    )
