"""Cards that are files: `.flowdeck/**/TODO.md`, as they stand in this checkout."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fnmatch import translate
from functools import cached_property
from pathlib import Path

from flowplan.board import deck_changes, todo
from flowplan.board.card import Outside
from flowplan.board.deck_cache import Reading, Readings
from flowplan.board.link import board_folder
from flowplan.git import file_history
from flowplan.git.repo import Repo, listing
from flowplan.git.shown import Shown
from flowplan.project.errors import BadInput, Conflict, FlowError, Refused
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.locks import locked
from flowplan.project.secrets import Masker

FOLDER = ".flowdeck"
NOTES = f"{FOLDER}/AGENT.md"
MOST_BYTES = 1_000_000
_FILE = "TODO.md"
_TRIES = 20
_UNFIT = re.compile("[\x00-\x1f\ud800-\udfff]")


def cards(project: Project) -> tuple[list[Outside], list[str]]:
    """The cards, and what is wrong with any that cannot be read."""
    if not (project.root / FOLDER).is_dir():
        return [], []
    top, prefix = _top(project), card_id(project, "")
    readings, problems = Readings(project, top), list[str]()
    found: dict[str, tuple[str, Reading]] = {}
    for folder, status in _files(project, problems):
        source = f"{top}/{folder}/{_FILE}" if folder else f"{top}/{_FILE}"
        try:
            reading = readings.get(source, status) or readings.add(
                source, status, _read(text_of(project, source))
            )
        except (FlowError, OSError) as error:
            problems.append(str(error))
            continue
        if reading.problem:
            problems.append(f"{source}: {reading.problem}")
        found[folder] = source, reading
    readings.save()
    ids = {folder: prefix + (_slug(folder) or FOLDER[1:]) for folder in sorted(found)}
    names = _Names(ids)
    return [_card(key, folder, *found[folder], names) for folder, key in ids.items()], problems


def with_saved(project: Project, before: list[Outside], saved: set[str]) -> list[Outside] | None:
    """The cards, with only these files read again. None if one of them has a problem."""
    start, masker = len(_top(project)) + 1, Masker(project)
    folders = [one.source[start:].rpartition("/")[0] for one in before]
    names = _Names({folder: one.id for folder, one in zip(folders, before, strict=True)})
    after = list(before)
    for at in (at for at, one in enumerate(before) if one.source in saved):
        old = before[at]
        try:
            reading = _read(text_of(project, old.source))
        except (FlowError, OSError):
            return None
        if reading.problem:
            return None
        reading = reading._replace(title=masker.mask(reading.title), created=old.created)
        after[at] = _card(old.id, folders[at], old.source, reading, names)
    return after


def _card(key: str, folder: str, source: str, reading: Reading, names: "_Names") -> Outside:
    depends = names.resolve(folder, reading.depends) if reading.depends else ()
    title, items = reading.title or key, tuple(reading.open_items)
    return Outside(key, source, title, reading.column, reading.created, depends, items)


def card_id(project: Project, folder: str) -> str:
    """One board serves all of a monorepo's projects, which may each have a card of this name."""
    return f"{project.prefix}:" * (project.root != project.checkout) + _slug(folder)


def is_card_folder(project: Project, folder: str) -> bool:
    """Whether a TODO.md in this folder of the deck would be a card."""
    skipped, parts = _skipped(project), folder.split("/")
    return not any(skipped("/".join(parts[: n + 1])) for n in range(len(parts)))


def local_only(project: Project, sources: Iterable[str]) -> set[str]:
    """Those of the files that were never pushed, so that no one else can see or play them."""
    top = _top(project)
    files = {source for source in sources if source.startswith(f"{top}/")}
    pushed = file_history.pushed(Repo(project.checkout), top) if files else None
    return set() if pushed is None else files - pushed


def path_of(project: Project, source: str) -> Path:
    """A card's text goes to a model, and its file is written, so a link may not lead anywhere."""
    path = Path(os.path.realpath(project.checkout / source))
    if not path.is_relative_to(project.checkout) or path.is_relative_to(project.git_common):
        raise BadInput(f"{source} leads out of the checkout. Put the file itself there.")
    if path.suffix != ".md" or (path.exists() and not path.is_file()):
        raise BadInput(f"{source} is not a Markdown file. Put one there.")
    return path


def require_shown(project: Project, source: str) -> None:
    """A file of the deck may be a link, which must not let a browser read an ignored file."""
    path = path_of(project, source)
    own = path.is_relative_to(project.root / FOLDER) and path.name == Path(source).name
    if not (own or Shown(project).only([project.show(path)])):
        raise Refused(f"{source} is a link to a file that the workbench does not show.")


def text_of(project: Project, source: str) -> str:
    """With its BOM, so that an edit can keep it."""
    path = path_of(project, source)
    read_text(path, MOST_BYTES)
    text = path.read_bytes().decode()
    if "\0" in text:
        raise BadInput(f"{source} has NUL bytes, as UTF-16 does. Save it as UTF-8 text.")
    return text


def change(project: Project, source: str, edit: Callable[[str], str]) -> None:
    """Apply an edit to the file as it now stands, and again if a person saves it meanwhile."""
    with locked(board_folder(project) / "deck.lock"):
        for _ in range(_TRIES):
            before, path = text_of(project, source), path_of(project, source)
            if (after := edit(before)) == before:
                return
            with path.open("rb") as replaced:
                if path.read_bytes() != before.encode():
                    continue
                write_atomic(path, after)
                deck_changes.tell(project, path)
                if (saved := replaced.read()) == before.encode():
                    return
            write_atomic(path, saved)  # An editor wrote to the old file at the last moment.
    raise Conflict(f"{source} keeps changing. Run this again once it is saved.")


def _top(project: Project) -> str:
    return str(project.prefix / FOLDER)


def _slug(folder: str) -> str:
    return unicodedata.normalize("NFC", folder).replace("/", "--")


def _skipped(project: Project) -> Callable[[str], object]:
    """Templates, archives, and what `.flowdeckignore` names: a folder anywhere, or a path."""
    file = project.root / FOLDER / ".flowdeckignore"
    lines = (line.strip() for line in (read_text(file) if file.is_file() else "").splitlines())
    globs = (line.rstrip("/").removeprefix("**/") for line in lines if line[:1] not in ("", "#"))
    patterns = [r"templates\Z", r"(?:.*/)?[_.]"]
    for glob in globs:
        path = glob.removeprefix("./").removeprefix("/").removeprefix(f"{FOLDER}/")
        whole = translate(path.removesuffix(f"/{_FILE}").removesuffix("/**"))
        patterns.append(whole if "/" in glob else f"(?:.*/)?{whole}")
    return re.compile("|".join(patterns), re.DOTALL).match


def _files(project: Project, problems: list[str]) -> Iterator[tuple[str, os.stat_result]]:
    top = project.root / FOLDER
    try:
        path_of(project, f"{_top(project)}/{_FILE}")
        skipped = _skipped(project)
    except FlowError as error:
        problems.append(str(error))
        return
    waiting, base = [""], f"{top}/"
    while waiting:
        folder = waiting.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(base + folder)}
            file = entries.pop(_FILE, None)
            for entry in entries.values():
                if not entry.is_dir() or skipped(below := f"{folder}/{entry.name}".lstrip("/")):
                    continue
                if entry.is_symlink() or _UNFIT.search(entry.name):
                    shown = ascii(listing([below]))
                    problems.append(f"{shown} in {FOLDER} is a link, or its name is not text.")
                else:
                    waiting.append(below)
            if file:
                yield folder, file.stat()
        except OSError as error:
            problems.append(f"{FOLDER}/{folder} cannot be read: {error.strerror}.")


def _read(text: str) -> Reading:
    card = todo.parse(text)
    work = card.open(todo.BOT)
    ticked = any(item.section in (todo.BOT, todo.HUMAN, todo.DISCARDED) for item in card.items)
    problem = "" if card.unclosed is None else todo.unclosed_notice(card.unclosed)
    if card.items and not (ticked or problem) and todo.BOT not in card.sections:
        problem = "None of its items is under `## BOT` or `## HUMAN`. Add those headings."
    waits = card.open(todo.HUMAN) or problem
    column = "todo" if work else "blocked" if waits else "done" if ticked else "todo"
    return Reading(card.title, column, card.depends, [item.key for item in work], problem)


class _Names:
    """People name a sub-card by its own folder, as seen from the card that depends on it."""

    def __init__(self, ids: dict[str, str]) -> None:
        self._ids = ids

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for folder in self._ids:
            parts = _slug(folder).casefold().split("--")
            for start in range(len(parts)):
                found["--".join(parts[start:])].append(folder)
        return found

    def resolve(self, folder: str, names: list[str]) -> tuple[str, ...]:
        """Ids, and the names that fit no file as they are."""
        found = []
        for name in names:
            whole = self._find(folder, name)
            found += [whole] if whole else [self._find(folder, one) or one for one in name.split()]
        return tuple(dict.fromkeys(found))

    def _find(self, folder: str, name: str) -> str | None:
        path = name.removesuffix(_FILE).rpartition(f"{FOLDER}/")[2].lstrip("./").rstrip("/")
        parts = folder.split("/")
        for depth in reversed(range(len(parts))):  # Its siblings first.
            near = "/".join([*parts[:depth], path])
            if near != folder and near in self._ids:
                return self._ids[near]
        fits = self._by_ending.get(_slug(path).casefold(), [])
        fits = [one for one in fits if one.startswith(f"{folder}/")] or fits
        return self._ids[fits[0]] if len(fits) == 1 else None
