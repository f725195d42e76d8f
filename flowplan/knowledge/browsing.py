"""The project's folders and files, as far as a browser may see them."""

import os
from collections import defaultdict
from typing import NamedTuple

from flowplan.git.repo import literal
from flowplan.git.shown import Shown
from flowplan.knowledge.inventory import DECK, LARGEST, read_bytes


class Folder(NamedTuple):
    folders: list[str]  # Names, and not paths.
    files: list[str]


class Content(NamedTuple):
    size: int
    kind: str  # text, binary or huge
    text: str = ""


def folder(shown: Shown, path: str, most: int) -> tuple[Folder, int]:
    """Its first entries, and how many more there may be. A folder needs a file that is shown."""
    start, files = f"{path}/" if path else "", list[str]()
    below: dict[str, list[str]] = defaultdict(list)
    for one in _listed(shown, path):
        if one.startswith(start):
            name, slash, _ = one.removeprefix(start).partition("/")
            (below[name] if slash else files).append(one)
    files.sort(key=str.casefold)
    # One file speaks for its folder. The rest are asked about only if it is hidden.
    seen = shown.only([*files[:most], *(held[0] for held in below.values())])
    folders = [name for name, held in below.items() if held[0] in seen or shown.only(held)]
    names = [one.removeprefix(start) for one in files if one in seen]
    return Folder(sorted(folders, key=str.casefold), names), len(files[most:])


def _listed(shown: Shown, path: str) -> list[str]:
    if path:
        return shown.listed("--", *literal([path])) if shown.only([path], past=True) else []
    # Tracked cards show that there is a deck, with no walk through its folders.
    found = shown.listed(f"--exclude=/{DECK}")
    unseen = (shown.project.root / DECK).is_dir() and not any(p.startswith(DECK) for p in found)
    return shown.listed() if unseen else found


def content(shown: Shown, path: str) -> Content | None:
    """None unless it is a file that may be shown."""
    if not shown.only([path]):
        return None
    place = f"{shown.project.root}/{path}"
    if (size := os.path.getsize(place)) > LARGEST:
        return Content(size, "huge")
    if b"\0" in (data := read_bytes(place))[:8000]:
        return Content(size, "binary")
    return Content(size, "text", data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n"))
