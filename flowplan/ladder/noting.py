"""`note`, as plain data and as words. It needs no model."""

import re
from typing import Any

from flowplan.documents import brain
from flowplan.documents.brain import Brain, Page
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.project.templates import render

_ROWS = 40
_COMMENT = re.compile(r"^<!-- flowplan.*-->\n?", re.M)  # A module note's stamp.


def answer(
    project: Project, text: str | None, kind: str | None, title: str | None, show: str | None
) -> dict[str, Any]:
    """File the text, or show one page, or with neither list the notes, newest first."""
    if show is not None and (text is not None or kind or title):
        raise BadInput("--show takes one name and nothing else. Put a name with spaces in quotes.")
    masker = Masker(project)
    if show is not None:
        page = Brain(project).page(show)
        text = masker.mask(_COMMENT.sub("", page.text))
        return _described(project, [page], masker)[0] | {"text": text}
    if text is not None or title:
        path = brain.file_note(project, text or "", kind, title)
        masked = masker.mask(text or "") != text
        (filed,) = _described(project, [Brain(project).pages[path]], masker)
        return filed | {"filed": True, "masked": masked}
    pages = [
        page
        for page in Brain(project).pages.values()
        if page.path.startswith("flow/brain/") and kind in (None, page.kind)
    ]
    pages.sort(key=lambda page: page.date, reverse=True)
    return {"notes": _described(project, pages, masker)}


def _described(project: Project, pages: list[Page], masker: Masker) -> list[dict[str, Any]]:
    outdated = {}
    if any(page.name.startswith("modules/") for page in pages):
        from flowplan.knowledge import module_notes

        outdated = module_notes.outdated(project)
    return [_fields(page, masker) | {"outdated": outdated.get(page.path)} for page in pages]


def _fields(page: Page, masker: Masker) -> dict[str, Any]:
    return {
        "name": page.name,
        "path": page.path,
        "title": masker.mask(page.title),
        "kind": page.kind,
        "date": page.date,
        "links": [{"target": masker.mask(to.target), "paths": to.paths} for to in page.links],
        "backlinks": page.backlinks,
    }


def answer_text(result: dict[str, Any]) -> str:
    return render("companions/note", r=result, rows=_ROWS)
