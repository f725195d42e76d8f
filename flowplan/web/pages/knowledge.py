"""What is written down about the project: module notes, and every other page of flow/."""

import re
from collections.abc import Sequence
from pathlib import Path

from starlette.responses import Response

from flowplan.documents import features
from flowplan.documents.brain import Brain, Page
from flowplan.git.shown import Shown
from flowplan.knowledge import module_notes, note_text
from flowplan.knowledge.module_notes import Notebook, note_path
from flowplan.ladder import chain
from flowplan.project.errors import NotFound
from flowplan.project.secrets import Masker
from flowplan.project.setting_keys import AGENT_KEYS
from flowplan.web import linking, notes
from flowplan.web.launching import launch
from flowplan.web.routing import Done, Section, Visit

section = Section()

# A page is on the first shelf whose folder holds it.
_SHELVES = {
    "modules": f"{module_notes.FOLDER}/",
    "patterns": "flow/resources/",
    "contracts": "flow/contracts/",
    "brainstorms": "flow/brainstorms/",
    "notes": "flow/",
}
_ORDER = ("stale", "current", "gone", "missing", "ignored")
_ROWS, _GIST = 100, 2000


@section.page("/knowledge")
def shelves(visit: Visit) -> Response:
    project, shown = visit.project, Shown(visit.project, documents=True)
    pages = Brain(project, without=("archive", *features.FOLDERS.values())).pages
    seen = shown.only(pages, past=True)  # None of them is a link.
    held: dict[str, list[Page]] = {name: [] for name in _SHELVES}
    for path in sorted(seen):
        held[_shelf_of(path)].append(pages[path])
    first = next((name for name in _SHELVES if held[name]), "modules")
    if (shelf := visit.query.get("shelf", first)) not in held:
        raise NotFound("There is no such shelf. Pick one of the tabs under Knowledge.")
    rows: Sequence[notes.ModuleNote | Page]
    if shelf == "modules":
        rows = _modules(shown, seen)
    else:
        rows = sorted(held[shelf], key=lambda one: one.date, reverse=True)
    (listed, page, more), masker = visit.paged(rows, _ROWS), Masker(project)
    return visit.show(
        "knowledge/all.html",
        shelf=shelf,
        counts={name: len(found) for name, found in held.items()},
        everything=rows,
        rows=listed,
        page=page,
        more=more,
        withheld=len(pages) - len(seen),
        mask=masker.mask,
        gist=lambda path: _gist(masker.mask(pages[path].text)) if path in seen else "",
    )


@section.page("/knowledge/{path:path}")
def one_page(visit: Visit) -> Response:
    project, brain = visit.project, Brain(visit.project)
    page = next((brain.pages[path] for path in brain.resolve(visit.path["path"])), None)
    asked = [page.path, *page.backlinks] if page else []
    seen = Shown(project, documents=True).only(asked, past=True)
    if not page or page.path not in seen:
        raise NotFound("There is no such page to show. Pages that git ignores are never shown.")
    shelf, note = _shelf_of(page.path), None
    if shelf == "modules":
        note = notes.state_of(Notebook(project), module_notes.module_named(page.path))
    return visit.show(
        "knowledge/one.html",
        page=page,
        shelf=shelf,
        note=note,
        document=features.document_at(Path(page.path)) if shelf == "notes" else None,
        html=notes.rendered(project, brain, page),
        backlinks=[brain.pages[path] for path in page.backlinks if path in seen],
        address=linking.address,
        mask=Masker(project).mask,
    )


@section.action("/knowledge/learn")
def learn(visit: Visit) -> Done:
    """One module, or with none named all that are due."""
    if (name := visit.field("module")) and name not in Notebook(visit.project).modules:
        raise NotFound("That is no longer a module. Pick one from the list.")
    # The button stands for --yes, but not for trust in an agent command that came through git.
    chain.require_confirmed(visit.project, False, AGENT_KEYS)
    words = ["learn", "--sweep", "--yes", *([f"./{name}"] if name else [])]
    run = launch(visit.project, words, label=f"Learn {name or 'the modules'}")
    return Done(
        f"Learning {name or 'the modules'}, as run {run}. Notes appear as they are written."
    )


def _shelf_of(path: str) -> str:
    return next(name for name, folder in _SHELVES.items() if path.startswith(folder))


def _modules(shown: Shown, pages: set[str]) -> list[notes.ModuleNote]:
    notebook = Notebook(shown.project)
    unwritten = [
        m for m in notebook.modules.values() if not (m.aside or m.name in notebook.written)
    ]
    source = shown.only((path for one in unwritten for path in one.files), past=True)
    names = [name for name in notebook.written if note_path(name) in pages]
    names += [one.name for one in unwritten if not source.isdisjoint(one.files)]
    rows = [notes.state_of(notebook, name) for name in names]
    return sorted(rows, key=lambda row: (_ORDER.index(row.state), row.module))


def _gist(text: str) -> str:
    """The first line that is prose, without its marks."""
    lines = note_text.prose(text)[:_GIST].splitlines()
    line = next((one for one in lines if re.match(r"[-*>\s]*[^-#<|~\s]*\w", one)), "")
    return re.sub(r"^[-*>\s]+|\]\([^)]*\)|[`*\[\]]", "", line)
