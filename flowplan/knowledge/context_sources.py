"""The answers to `context.ask`, which runs this module as a program."""

import json
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from posixpath import exists, normpath
from typing import TYPE_CHECKING

from flowplan.git.file_kinds import is_test
from flowplan.knowledge import words
from flowplan.knowledge.codemap import CodeMap
from flowplan.knowledge.inventory import read
from flowplan.knowledge.languages import language_of
from flowplan.knowledge.module_notes import Notebook, is_plain, note_path
from flowplan.project.files import write_atomic
from flowplan.project.layout import Project
from flowplan.project.locks import locked
from flowplan.project.secrets import Masker
from flowplan.project.wording import few

if TYPE_CHECKING:
    from flowplan.knowledge.related import Related

_LIFETIME = 900  # Seconds, for one that no one waits for any more.
_NOTES = "Notes on the modules. Where one disagrees with the code, the code is right:"
_RELATED = "Code that may be related, best match first. Start here, but the list is not whole:"
_PATTERNS = "The project's patterns. Report a change that breaks one:"
_IMPORTERS = "Unchanged files that import what changed. Check that they still work:"
_SIMILAR = "Similar code that the project already has:"
_STALE = "STALE: the code has changed since this was written"
_WIDEST = 500  # Characters of a line.

Sections = dict[str, list[str]]


def discovery(project: Project, request: str, documents: Sequence[str]) -> Sections:
    """A request may be no more than `@spec.md`, so what it points at speaks for it too."""
    from flowplan.knowledge.related import related

    code = CodeMap(project)
    texts = [path for path in documents if path in code.files and code.files[path].kind == "text"]
    said = [request, *(read(project, path)[:4_000] for path in texts[:5])]
    found = related(project, "\n".join(said))
    notes = _notes(Notebook(project, code.files), [one.path for one in found[:5]])
    return _masked(project, {_RELATED: list(map(_place, found)), _NOTES: notes[:3]})


def brief(project: Project, files: Sequence[str], tasks: str, moved: Sequence[str]) -> Sections:
    """A phase that names no files, such as a card, goes by its tasks' words."""
    if not files:
        from flowplan.knowledge.related import related

        files = [one.path for one in related(project, tasks, 3)]
    notebook = Notebook(project)
    changed = (notebook.module_of(p) for p in _below_root(project, moved) if language_of(p))
    stale = {module.name for module in changed if module}
    return _masked(project, {_NOTES: _notes(notebook, _below_root(project, files), stale)})


def review(project: Project, changed: Mapping[str, str]) -> Iterator[Sections]:
    """Ever fuller answers, so that the patterns never wait for a cold map."""
    from flowplan.knowledge.related import similar

    sections = {_PATTERNS: _patterns(project, changed)}
    yield _masked(project, sections)
    code, importers = CodeMap(project), {}
    for path in changed:
        if others := [other for other in code.importers(path) if other not in changed]:
            importers[path] = sorted(others, key=is_test)
    sections[_IMPORTERS] = [
        f"- {path} is imported by {few(importers[path], 5)}"
        for path in sorted(importers, key=lambda path: (is_test(path), -len(importers[path])))
    ]
    yield _masked(project, sections)
    yield _masked(project, sections | {_SIMILAR: list(map(_place, similar(project, changed)))})


def imports(project: Project, phases: Mapping[str, Sequence[str]]) -> list[tuple[str, ...]]:
    """(phase, its file, another phase, its file), for each import from the one to the other."""
    code = CodeMap(project)
    owners: dict[str, list[str]] = {}
    for phase_id, names in phases.items():
        for name in _below_root(project, names):
            for path in [name] if name in code.files else _matching(code.files, name):
                owners.setdefault(path, []).append(phase_id)
    return [
        (phase_id, path, other, imported)
        for path in owners
        for imported in code.imports(path)
        for phase_id in owners[path]
        for other in owners.get(imported, [])
        if phase_id not in owners[imported]  # That they share a file has a warning of its own.
    ]


def _matching(paths: Iterable[str], name: str) -> list[str]:
    return [p for p in paths if p.startswith(f"{name}/") or ("*" in name and fnmatchcase(p, name))]


def _below_root(project: Project, names: Iterable[str]) -> list[str]:
    """In a monorepo, a plan may name files from the top of the repository."""
    return [
        name if exists(project.root / name) else name.removeprefix(f"{project.prefix}/")
        for name in map(normpath, names)
    ]


def _notes(notebook: Notebook, paths: Sequence[str], stale: Collection[str] = ()) -> list[str]:
    """People's words come first, so that they are the last to be cut."""
    held = (notebook.module_of(path) for path in paths) if notebook.written else ()
    entries = []
    for name, _ in Counter(module.name for module in held if module).most_common(12):
        if name in notebook.written:
            note = notebook.note(name)
            lines = [*note.learned]
            if note.kept:
                lines[:0] = ["The team says:", *note.kept.splitlines(), "An agent found:"]
            mark = f" ({_STALE})" * (name in stale or notebook.drifted(name))
            entries.append(_quoted(f"{note_path(name)}{mark}", lines))
    return entries


def _patterns(project: Project, changed: Mapping[str, str]) -> list[str]:
    """Those that speak most of what the change does come first."""
    said = words.telling(" ".join([*changed, *changed.values()])[:200_000]).keys()
    texts = {
        project.show(path): read(project, project.show(path))[:20_000]
        for path in sorted((project.flow / "resources").rglob("*.md"), reverse=True)
        if is_plain(project, path)
    }

    def overlap(path: str) -> float:
        own = words.telling(f"{path} {texts[path]}").keys()
        return float(len(own & said) / (len(own) + 20) ** 0.5)

    ranked = sorted((path for path in texts if texts[path].strip()), key=overlap, reverse=True)
    return [_quoted(path, texts[path].splitlines()) for path in ranked[:20]]


def _quoted(title: str, lines: Iterable[str]) -> str:
    """So that a heading in it is never taken for one of the prompt's."""
    return "\n".join([title, *(f"> {line.rstrip()}" for line in lines if line.strip())])


def _place(one: "Related") -> str:
    names = ", ".join(f"{found.name}:{found.line}" for found in one.definitions)
    return f"- {one.path} ({names})" if names else f"- {one.path}:{one.line}"


def _masked(project: Project, sections: Sections) -> Sections:
    """Before anything is cut, since half a secret would not be known for one."""
    masker = Masker(project)
    return {
        heading: [
            "\n".join(line[:_WIDEST] for line in masker.mask(entry).splitlines())
            for entry in entries[:60]
        ]
        for heading, entries in sections.items()
    }


def main() -> None:
    signal.alarm(_LIFETIME)
    asked = json.load(sys.stdin)
    project, question = Project(*map(Path, asked["project"])), asked["question"]
    answer = {one.__name__: one for one in (discovery, brief, review, imports)}[question]
    # While one warms the caches, a second has only to wait for it.
    with locked(project.state / f"context-{question}.lock"):
        try:
            found = answer(project, **asked["given"])
            for fuller in found if isinstance(found, Iterator) else [found]:
                print(json.dumps(fuller), flush=True)
        except Exception:  # The stage goes on without, so this is the only trace.
            write_atomic(project.state / "context-error.log", traceback.format_exc())


if __name__ == "__main__":
    main()
