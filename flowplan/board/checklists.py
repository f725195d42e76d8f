"""A card's items, whether its text is a TODO.md in this checkout or a body on the board.

A file's changes stay off the board: git has their history.
"""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from flowplan.board import deck, editing, todo, views
from flowplan.board.store import Store
from flowplan.project.errors import BadInput, Conflict, NotFound
from flowplan.project.files import write_atomic


def add(store: Store, folder: str, title: str = "", tasks: Sequence[str] = ()) -> views.Data:
    """Make `.flowdeck/<folder>/TODO.md`."""
    project = store.project
    below = PurePosixPath(folder.strip().removeprefix(f"{deck.FOLDER}/"))
    path = project.root / deck.FOLDER / below / "TODO.md"
    plain = below.parts and not below.is_absolute() and below.name != path.name
    plain = plain and folder.isprintable() and path.resolve() == path  # No link, and no `..`.
    if not (plain and deck.is_card_folder(project, str(below))):
        raise BadInput(
            f"{folder!r} cannot be a card's folder. Use a name such as payments/refunds."
        )
    slug = deck.card_id(project, str(below))
    taken = store.read(fetch=False).board.cards.get(slug)
    if path.exists() or (taken and (taken.outside or not taken.source)):
        raise Conflict(f"The card {slug} exists. `flowplan board append` adds to it.")
    text = f"# {' '.join(title.split()) or below.name}\n\n## {todo.BOT}\n\n## {todo.HUMAN}\n"
    for task in tasks:
        text = _with_item(text, editing.required(task, "An item"))
    first = not (project.root / deck.FOLDER).exists()
    write_atomic(path, store.masker.mask(text))
    tip = f"Put what agents should know in {deck.NOTES}: every play reads it."
    return _as_it_stands(store, slug) | {"warnings": [tip] * first}


def append(store: Store, which: str, text: str) -> views.Data:
    text = editing.required(text, "An item")
    return _changed(store, which, _with_item, "appended", text)


def check(
    store: Store, which: str, wanted: Sequence[str], *, done: bool = True, note: str = ""
) -> views.Data:
    """Each of `wanted` is an item's key or number, or some of its words."""
    board = store.read().board
    # By their keys from here on, so that an item added meanwhile cannot take the tick.
    listed = todo.parse(views.text_of(store, board.find(which))).items
    items = [_pick(listed, text) for text in wanted]
    note = store.masker.mask(editing.bounded(note))

    def tick(body: str, _: str) -> str:
        for item in items:
            body = todo.tick(body, item.key, done=done, note=note)
        return body

    said = "; ".join(item.text for item in items)
    return _changed(store, which, tick, "checked" if done else "unchecked", said)


def _with_item(body: str, text: str) -> str:
    return todo.add_item(body, todo.HUMAN if text.endswith(("?", "\uff1f")) else todo.BOT, text)


def _pick(items: list[todo.Item], text: str) -> todo.Item:
    if keyed := [item for item in items if item.key == text]:
        return keyed[0]
    words = " ".join(text.casefold().split())
    if words.isdecimal():
        found = [item for number, item in enumerate(items, 1) if str(number) == words]
    else:
        found = [item for item in items if words and words in item.text.casefold()]
        found = [item for item in found if item.text.casefold() == words] or found
    if not found:
        raise NotFound(f"There is no item {text!r}. `flowplan board check ID` lists them.")
    if found[1:]:
        raise BadInput(f"{text!r} fits {len(found)} items. Give its number.")
    return found[0]


def _changed(
    store: Store, which: str, edit: Callable[[str, str], str], kind: str, text: str
) -> views.Data:
    board, text = store.read(fetch=False).board, store.masker.mask(text)
    try:
        file = board.find(which).file
    except NotFound:  # It may be on the remote's board.
        file = ""
    if file:
        deck.change(store.project, file, lambda body: edit(body, text))
        return _as_it_stands(store, which)
    outcome = store.write(editing.rewrite, which, lambda body: edit(body, text), kind, text)
    return views.written(store, outcome, which)


def _as_it_stands(store: Store, which: str) -> views.Data:
    card = views.details(store, store.read(fetch=False).board, which)
    return card | {"queued": False, "warnings": []}
