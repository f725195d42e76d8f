"""The projects that `init` has set up for this user, wherever they are."""

import contextlib
from pathlib import Path

from flowplan.project.errors import BadInput
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project, find_project, user_folder
from flowplan.project.locks import locked

FORMAT = 1


def known_projects() -> list[Project]:
    """By path. A folder that is gone stays on the list, since its disk may come back."""
    found = []
    for root in _roots():
        with contextlib.suppress(BadInput, OSError):
            if (project := find_project(Path(root))).root == Path(root) and project.root.is_dir():
                found.append(project)
    return found


def set_known(project: Project, known: bool) -> None:
    root = str(project.root)
    if (root in _roots()) != known:
        with locked(_file().with_suffix(".lock")):
            roots = {*_roots(), root} if known else {*_roots()} - {root}
            write_json(_file(), {"format": FORMAT, "projects": sorted(roots)})


def _roots() -> list[str]:
    stored = read_json(_file())
    if stored.get("format", FORMAT) > FORMAT:
        raise BadInput(f"{_file()} was written by a newer flowplan. Upgrade it.")
    return list(stored.get("projects", ()))


def _file() -> Path:
    return user_folder("state") / "projects.json"
