"""Pages of flow/ and the state of module notes, ready for the macros in `html/_notes.html`."""

import re
from typing import NamedTuple

from markupsafe import Markup

from flowplan.documents.brain import Brain, Page
from flowplan.git.shown import Shown
from flowplan.knowledge import note_prompt, note_text
from flowplan.knowledge.module_notes import Notebook, State, note_path
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.web import linking

_TITLE = re.compile(r"\A(?:\s|<!--.*?-->)*+# +(.*\S)")


class ModuleNote(NamedTuple):
    module: str
    path: str
    state: State
    usd: float  # The likely cost of learning it.
    html: Markup | None = None


def state_of(notebook: Notebook, name: str) -> ModuleNote:
    _, usd = note_prompt.estimate([notebook.modules[name]] if name in notebook.modules else [])
    return ModuleNote(name, note_path(name), notebook.state(name), usd)


def about(shown: Shown, module: str) -> ModuleNote:
    note = state_of(Notebook(shown.project), module)
    if shown.only([note.path]) and (page := (brain := Brain(shown.project)).pages.get(note.path)):
        return note._replace(html=rendered(shown.project, brain, page))
    return note


def rendered(project: Project, brain: Brain, page: Page) -> Markup:
    """Without the heading that is its title."""
    text = note_text.prose(page.text)
    if (heading := _TITLE.match(text)) and heading[1] == page.title:
        text = text[heading.end() :]
    return linking.document(mask(text, project), page.path, brain)
