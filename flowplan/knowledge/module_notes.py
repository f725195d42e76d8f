"""The notes under `flow/brain/modules/`, and whether the code has drifted from them."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import translate
from functools import cached_property
from pathlib import Path
from typing import Literal

from flowplan.knowledge import note_text
from flowplan.knowledge.inventory import File, inventory, read
from flowplan.knowledge.modules import ROOT, Module, module_of, modules
from flowplan.knowledge.note_text import Note
from flowplan.project.errors import BadInput
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.secrets import mask

FOLDER = "flow/brain/modules"
State = Literal["current", "stale", "missing", "gone", "ignored"]
_ROOT_NOTE = "_root"


def note_path(module: str) -> str:
    """The notes mirror the code's folders. No folder's note has the name of the root's."""
    clashes = module.lstrip("_") == "root" and module != "root"
    return f"{FOLDER}/{_ROOT_NOTE if module == ROOT else '_' * clashes + module}.md"


def module_named(path: str) -> str:
    name = path.removeprefix(f"{FOLDER}/").removesuffix(".md")
    return ROOT if name == _ROOT_NOTE else re.sub(r"^_(?=_+root$)", "", name)


def has_notes(project: Project) -> bool:
    return next((project.root / FOLDER).rglob("*.md"), None) is not None


def is_plain(project: Project, path: Path) -> bool:
    """A link that came with the repository must not aim what flowplan reads or writes."""
    return path.resolve() == project.flow.resolve() / path.relative_to(project.flow)


def outdated(project: Project, files: Mapping[str, File] | None = None) -> dict[str, str]:
    """By path, the notes that must be marked wherever they are shown: "stale" or "gone"."""
    notebook = Notebook(project, files)
    states = {note_path(name): notebook.state(name) for name in notebook.written}
    return {
        path: "gone" if state == "gone" else "stale"
        for path, state in states.items()
        if state != "current" and (state != "ignored" or notebook.drifted(module_named(path)))
    }


def ignoring(globs: Sequence[str]) -> re.Pattern[str]:
    """Matches paths as `.gitignore` would, except that `*` also crosses folders."""
    choices = []
    for glob in globs:
        glob = glob.removesuffix("/**")
        anywhere = "/" not in glob or glob.startswith("**/")
        glob = glob.removeprefix("**/").lstrip("/")
        forms = {glob, glob.replace("/**/", "/")}
        forms |= {f"{form}/*" for form in forms}
        patterns = [r"[^/]+\Z"] if glob == ROOT else [translate(form) for form in forms]
        start = "(?:.*/)?" if anywhere and glob != ROOT else ""
        choices += [start + pattern for pattern in patterns]
    return re.compile("|".join(choices) or "(?!)")


class Notebook:
    """The project's modules, less `learn_ignore`, beside the notes that there are."""

    def __init__(self, project: Project, files: Mapping[str, File] | None = None) -> None:
        self.project = project
        self._given = files

    @cached_property
    def _files(self) -> dict[str, File]:
        files = inventory(self.project) if self._given is None else self._given
        return {path: file for path, file in files.items() if not path.startswith("flow/")}

    @cached_property
    def _ignored(self) -> re.Pattern[str]:
        from flowplan.project.settings import load_settings

        return ignoring(load_settings(self.project).learn_ignore)

    @cached_property
    def modules(self) -> dict[str, Module]:
        return modules({p: file for p, file in self._files.items() if not self._ignored.match(p)})

    @cached_property
    def _with_ignored(self) -> dict[str, Module]:
        return modules(self._files)

    @cached_property
    def written(self) -> set[str]:
        """The modules that have a note, whether or not they still exist."""
        paths = (self.project.root / FOLDER).rglob("*.md")
        return {
            module_named(self.project.show(path))
            for path in paths
            if path.is_file() and is_plain(self.project, path)
        }

    def module_of(self, path: str) -> Module | None:
        return None if self._ignored.match(path) else module_of(self.modules, path)

    def note(self, name: str) -> Note:
        text = read(self.project, note_path(name)) if name in self.written else ""
        return note_text.parse(text, name)

    def drifted(self, name: str) -> bool:
        module = self.modules.get(name) or self._with_ignored[name]
        return self.note(name).hash != module.hash

    def state(self, name: str) -> State:
        if name not in self.modules:
            return "ignored" if name in self._with_ignored else "gone"
        if name not in self.written:
            return "missing"
        return "stale" if self.drifted(name) else "current"


def to_replace(project: Project, name: str) -> Note:
    """The note as it is now, if writing over it would lose nothing."""
    path = project.root / note_path(name)
    if not is_plain(project, path):
        raise BadInput(f"{note_path(name)} is behind a link. Make it an ordinary file.")
    note = note_text.parse(read_text(path) if path.exists() else "", name)
    if note.format > note_text.FORMAT:
        raise BadInput(f"{note_path(name)} was written by a newer flowplan. Upgrade to learn it.")
    return note


def file_note(project: Project, module: Module, draft: str) -> None:
    """`module` is as the agent was shown it, so an edit made meanwhile counts as drift."""
    note = note_text.relearned(to_replace(project, module.name), mask(draft, project), module.hash)
    write_atomic(project.root / note_path(module.name), note_text.write(note, module.name))
