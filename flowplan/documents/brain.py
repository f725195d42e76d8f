"""Notes under `flow/brain/`, and the `[[wiki-links]]` between all of `flow/`'s pages.

Links and backlinks are derived on every read and never stored, so no page is ever rewritten.
"""

import contextlib
import itertools
import json
import os
import posixpath
import re
import stat
import textwrap
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from flowplan.documents import features
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.files import write_atomic
from flowplan.project.layout import Project
from flowplan.project.locks import locked
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings

FORMAT = 1
KINDS = {"note": "notes", "meeting": "meetings", "idea": "ideas", "insight": "insights"}
LONGEST = 1_000_000
NOT_PAGES = "debug"  # The folder of debug sessions, which hold output and other sites' text.
_TITLE_WIDTH = 60
_YOUNG_NS = 2_000_000_000  # Such a file could change again within one tick of its clock.
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*\n\n?", re.S)
_CODE = re.compile(
    r"^ *+(?P<fence>```++|~~~++)[^`\n]*+\n.*?(?:^ *(?P=fence)|\Z)|`[^`\n]+`", re.M | re.S
)
_FILE_LINK = re.compile(r"\]\(([^()\s:#]{1,500}\.md)[#)\s]")
_LINK = re.compile(r"\[\[([^\[\]|#\n]{1,200})(?:[|#][^\[\]\n]{0,200})?\]\]")
_CODE_OR_LINK = re.compile(f"(?P<code>{_CODE.pattern})|{_LINK.pattern}", _CODE.flags)


class Link(NamedTuple):
    target: str
    paths: list[str]  # Empty if no page has that name yet, and several if the name is ambiguous.


@dataclass
class Page:
    path: str  # Below the project's root.
    title: str
    kind: str
    date: str
    text: str
    links: list[Link] = field(default_factory=list)
    backlinks: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """What a link can always call it."""
        return _name_of(self.path)


class _Read(NamedTuple):
    fields: tuple[str, str, str, str, str]  # Those that a `Page` begins with.
    keys: tuple[str, ...]
    targets: tuple[str, ...]
    files: tuple[str, ...]  # What its ordinary Markdown links lead to.


class _Index:
    def __init__(self, read: tuple[_Read, ...]) -> None:
        self.pages = {one.fields[0]: Page(*one.fields) for one in read}
        # The surest kind of name comes first.
        self._names: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(4)]
        for page, one in zip(self.pages.values(), read, strict=True):
            for names, key in zip(self._names, one.keys, strict=True):
                names[key].append(page.path)
        for page, one in zip(self.pages.values(), read, strict=True):
            if one.targets or one.files:
                page.links = [Link(target, self.resolve(target)) for target in one.targets]
                linked = {link.paths[0] for link in page.links if len(link.paths) == 1}
                for path in linked.union(one.files) - {page.path}:
                    if path in self.pages:
                        self.pages[path].backlinks.append(page.path)

    def resolve(self, name: str) -> list[str]:
        name = name.strip().removeprefix("@")
        if name in self.pages:
            return [name]
        key = _key(_name_of(name))
        return next((names[key] for names in self._names if key and key in names), [])


_indexed = lru_cache(maxsize=2)(_Index)


class Brain:
    """The pages are shared until one of them changes, so they must not be changed."""

    def __init__(self, project: Project, without: Container[str] = ()) -> None:
        """`without` names folders of flow/ to pass over."""
        index = _read_pages(f"{project.root}/", tuple(_stamps(project, without)))
        self.pages, self.resolve = index.pages, index.resolve

    def page(self, name: str) -> Page:
        paths = self.resolve(name.strip().removeprefix("[[").removesuffix("]]"))
        if not paths:
            raise NotFound(f"No page is called {name!r}. `flowplan note` lists the notes.")
        if len(paths) > 1:
            names = ", ".join(self.pages[path].name for path in paths[:10])
            raise BadInput(f"{name!r} could mean {names}. Name one.")
        return self.pages[paths[0]]


def targets(text: str) -> list[str]:
    """The names that the text links to. In code, `[[ -f x ]]` is no link."""
    found = _LINK.findall(_CODE.sub("", text)) if "[[" in text else []
    return list(dict.fromkeys(filter(None, (name.strip(" \\") for name in found))))


def with_links(text: str, address: Callable[[str], str]) -> str:
    """Each [[link]] as an ordinary one. `address` is given `name` or `name#heading`."""

    def ordinary(found: re.Match[str]) -> str:
        if found["code"] is not None:
            return found[0]
        target, _, label = found[0][2:-2].replace("\\|", "|").partition("|")
        words = re.sub(r"([^\w\s])", r"\\\1", (label or target).strip())
        return f"[{words}](<{address(target.strip())}>)"

    return _CODE_OR_LINK.sub(ordinary, text)


def beside(page: str, link: str) -> str:
    """Where a link in a page leads. A leading slash is the project's root, as on a forge."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link)).lstrip("/")


def file_note(project: Project, text: str, kind: str | None, title: str | None) -> str:
    """Write the words as they are, less any secret, to a file of their own. Returns its path."""
    if not text.strip():
        raise BadInput("The note is empty. Give its words after `flowplan note`.")
    if len(text) > LONGEST:
        raise BadInput(f"A note may have {LONGEST:,} characters. Split it.")
    kind = (kind or _kind_of(text)).lower()
    if kind not in KINDS:
        raise BadInput(f"{kind!r} is not a kind of note. Use one of: {', '.join(KINDS)}.")
    text, today = mask(text, project), date.today().isoformat()
    title = " ".join(mask(title or "", project).split()) or _title_of(text)
    stem = f"{today}_" * (kind == "meeting") + features.slug_for(title)
    front = f"format: {FORMAT}\nkind: {kind}\ntitle: {json.dumps(title, ensure_ascii=False)}"
    features.prepare_folder(project, load_settings(project).share)
    with locked(project.state / "brain.lock"):
        names = (f"{stem}{f'_{count}' * (count > 1)}.md" for count in itertools.count(1))
        places = (project.flow / "brain" / KINDS[kind] / name for name in names)
        path = next(place for place in places if not os.path.lexists(place))
        ending = "" if text.endswith("\n") else "\n"
        write_atomic(path, f"---\n{front}\ndate: {today}\n---\n\n{text}{ending}")
    return project.show(path)


def _kind_of(text: str) -> str:
    first = re.match(r"\W*(meeting|idea|insight)s?\b", text, re.IGNORECASE)
    return first[1] if first else "note"


def _title_of(text: str) -> str:
    """The first sentence of the first line, without a label such as "Idea:"."""
    line = next((row for row in parts(text)[1].splitlines() if re.search(r"\w", row)), "Note")
    line = re.sub(rf"^[\s#>*-]*(({'|'.join(KINDS)})\s*:\s*)?", "", line[:500], flags=re.I) or line
    sentence = re.split(r"(?<=\w{3})[.!?](?:\s|$)", _LINK.sub(r"\1", line))[0]
    return textwrap.wrap(" ".join(sentence.split()) or "Note", _TITLE_WIDTH)[0]


def _name_of(path: str) -> str:
    return path.removeprefix("flow/").removeprefix("brain/").removesuffix(".md")


def _key(name: str) -> str:
    """Case, and the choice between spaces, dashes and underscores, make no other name."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name.casefold())).strip()


def parts(text: str) -> tuple[dict[str, str], str]:
    """The front matter's one-line fields, and the body."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    fields = dict(re.findall(r"^(\w++): *+(.*\S)", front[1], re.M))
    for key, value in fields.items():
        fields[key] = value.strip("'")
        with contextlib.suppress(ValueError):
            fields[key] = json.loads(value) if value.startswith('"') else fields[key]
    return fields, text[front.end() :]


def _stamps(project: Project, without: Container[str]) -> Iterator[tuple[str, int]]:
    """Each page's file, and a number that differs if it may have changed: below 0 if young."""
    top, now = str(project.flow), time.time_ns()
    for folder, folders, names in os.walk(top):
        if folder == top:
            folders[:] = [name for name in folders if name not in without and name != NOT_PAGES]
            continue
        for path in [f"{folder}/{name}" for name in names if name.endswith(".md")]:
            try:
                status = os.lstat(path)
            except FileNotFoundError:  # A plan may be archived meanwhile.
                continue
            if stat.S_ISREG(status.st_mode) and status.st_size <= 5 * LONGEST:
                yield path, -now if now - status.st_ctime_ns < _YOUNG_NS else status.st_ctime_ns


@lru_cache(maxsize=2)
def _read_pages(root: str, stamps: tuple[tuple[str, int], ...]) -> _Index:
    read = []
    for path, changed in sorted(stamps):
        with contextlib.suppress(FileNotFoundError):
            page = _read_page.__wrapped__ if changed < 0 else _read_page
            read.append(page(root, path.removeprefix(root), changed))
    return _indexed(tuple(read))


@lru_cache(maxsize=10_000)
def _read_page(root: str, path: str, changed: int) -> _Read:
    fields, text = parts(Path(root, path).read_bytes().decode("utf-8-sig", errors="replace"))
    heading = re.match(r"(?:\s|<!--.*?-->)*+# ++(.*\S)", text)
    name, stem = _name_of(path), Path(path).stem
    title = fields.get("title") or (heading[1] if heading else stem)
    folder, below, _ = name.partition("/")
    kind = fields.get("kind") or (folder.removesuffix("s") if below else "note")
    keys = tuple(map(_key, (name, stem, title, title.partition(": ")[2])))
    written = _FILE_LINK.findall(_CODE.sub("", text)) if ".md" in text else []
    files = tuple(beside(path, unquote(link)) for link in written)
    head = path, title, kind, fields.get("date", ""), text
    return _Read(head, keys, tuple(targets(text)), files)
