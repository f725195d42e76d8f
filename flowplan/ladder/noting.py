"""`note`, as plain data and as words. It needs no model."""

from typing import Any

from flowplan.documents import brain
from flowplan.documents.brain import Brain, Page
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.project.templates import render

_ROWS = 40


def answer(
    project: Project, text: str | None, kind: str | None, title: str | None, show: str | None
) -> dict[str, Any]:
    """File the text, or show one page, or with neither list the notes, newest first."""
    if show is not None and (text is not None or kind or title):
        raise BadInput("--show takes one name and nothing else. Put a name with spaces in quotes.")
    masker = Masker(project)
    if show is not None:
        page = Brain(project).page(show)
        return _described(page, masker) | {"text": masker.mask(page.text)}
    if text is not None or title:
        path = brain.file_note(project, text or "", kind, title)
        masked = masker.mask(text or "") != text
        return _described(Brain(project).pages[path], masker) | {"filed": True, "masked": masked}
    pages = [
        page
        for page in Brain(project).pages.values()
        if page.path.startswith("flow/brain/") and kind in (None, page.kind)
    ]
    pages.sort(key=lambda page: page.date, reverse=True)
    return {"notes": [_described(page, masker) for page in pages]}


def _described(page: Page, masker: Masker) -> dict[str, Any]:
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
