"""A merge's conflicts file by file, and the tree that results from a choice for each."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from flowplan.git import hunks, trees
from flowplan.git.comparing import LARGEST_TEXT
from flowplan.git.hunks import Hunk, Piece
from flowplan.git.repo import Repo, listing
from flowplan.git.trees import SET_ASIDE, Change, Entry
from flowplan.project.errors import BadInput
from flowplan.project.files import temporary_folder

LINK = "120000"
_FILES = ("100644", "100755")
_LONG_MARKER = 41  # No file's own lines are mistaken for these.


class Typed(NamedTuple):
    text: str


HunkChoice = Literal["ours", "theirs", "both"] | Typed
Choice = Literal["ours", "theirs"] | Typed | list[HunkChoice]


class Side(NamedTuple):
    entry: Entry | None  # None if that side has no such file.
    text: str | None = None  # None if it is binary, too large or a submodule.
    size: int = 0


@dataclass(frozen=True)
class Clash:
    path: str
    ours: Side
    theirs: Side
    was_there: bool
    under_folder: bool  # The side that has no such file has a folder of that name.
    aside: tuple[str, ...]  # Where git put a side that it could not leave at the path.
    mode: str = ""
    pieces: tuple[Piece, ...] = ()  # Empty if only a whole side can be chosen.

    @property
    def sides(self) -> Hunk:
        return Hunk(self.ours.text or "", self.theirs.text or "")

    @property
    def hunks(self) -> list[Hunk]:
        return [piece for piece in self.pieces if isinstance(piece, Hunk)]

    @cached_property
    def editable(self) -> bool:
        """An editor would spoil bytes that are not UTF-8, and a carriage return on its own."""
        return bool(self.pieces) and not re.search("[\udc80-\udcff]|\r(?!\n)", "".join(self.sides))

    @cached_property
    def key(self) -> str:
        """Changes with anything that a choice was based on."""
        facts = ascii((self.path, self.ours.entry, self.theirs.entry, self.pieces))
        return hashlib.sha256(facts.encode()).hexdigest()[:16]


class Clashes(NamedTuple):
    tree: str  # All that merged cleanly, and anything at all at the clashing paths.
    files: list[Clash]


def find(repo: Repo, base: str, ours: str, theirs: str) -> Clashes:
    tree, stages, _ = trees.merge_in_stages(repo, base, ours, theirs)
    names = defaultdict(list)
    for name in stages:
        names[SET_ASIDE.sub("", name)].append(name)
    found = []
    for path, spellings in sorted(names.items()):
        entries = {stage: entry for name in spellings for stage, entry in stages[name].items()}
        if entries.keys() == {1}:  # Both renamed it, and each new name has a clash of its own.
            continue
        old, mine, other = (_side(repo, entries.get(stage)) for stage in (1, 2, 3))
        aside = tuple(name for name in spellings if name != path)
        clash = Clash(
            path, mine, other, 1 in entries, bool(aside) and not entries.keys() >= {2, 3}, aside
        )
        found.append(_in_pieces(repo, _unmerged(repo, clash, ours, theirs), old))
    return Clashes(tree, found)


def still_open(repo: Repo, merge: Clashes, now: str, names: Sequence[str]) -> Clashes:
    """What is left of the clashes in `now`, where someone has worked on the files `names`."""
    found = []
    for clash in merge.files:
        moved = (name for name in names if name != clash.path == SET_ASIDE.sub("", name))
        aside = tuple(name for name in moved if _object_at(repo, now, name))
        text, untouched = (
            repo.attempt("cat-file", "blob", f"{tree}:{clash.path}").out
            for tree in (now, merge.tree)
        )
        if hunks.leftover_marker(text, clash.sides):
            partly = hunks.parse(text, clash.sides) if clash.pieces else None
            if not partly or partly == hunks.parse(untouched, clash.sides):
                partly = list(clash.pieces)
            found.append(replace(clash, aside=aside, pieces=tuple(partly)))
        elif aside or _object_at(repo, now, clash.path) == _object_at(repo, merge.tree, clash.path):
            found.append(replace(clash, aside=aside))
    return Clashes(now, found)


def settle(repo: Repo, merge: Clashes, choose: Callable[[Clash], Choice]) -> str:
    """The tree with a choice made for each file."""
    nothing, entries = "0" * len(merge.tree), []
    for clash in reversed(merge.files):  # A file that displaces a folder comes after its contents.
        entries += [Change(name, "D", "0", nothing) for name in clash.aside]
        entry = _chosen(repo, clash, choose(clash)) or Entry("0", nothing)
        entries.append(Change(clash.path, "M", *entry))
    with trees.spare_index(repo) as spare:
        spare.run("read-tree", merge.tree)
        trees.set_entries(spare, entries)
        return spare.run("write-tree")


def favouring_theirs(repo: Repo, merge: Clashes) -> str:
    """Their side of each hunk. What else our side changed stays."""
    return settle(
        repo, merge, lambda one: ["theirs" for _ in one.hunks] if one.pieces else "theirs"
    )


def _chosen(repo: Repo, clash: Clash, choice: Choice) -> Entry | None:
    name = listing([clash.path])
    if choice in ("ours", "theirs"):
        return (clash.ours if choice == "ours" else clash.theirs).entry
    if not clash.pieces:
        raise BadInput(f"Choose a side for {name}.")
    if isinstance(choice, Typed):
        text = _typed(clash, choice, clash.sides.ours or clash.sides.theirs)
    elif isinstance(choice, list) and len(choice) == len(clash.hunks):
        picks = iter(choice)
        text = "".join(
            piece if isinstance(piece, str) else _picked(clash, piece, next(picks))
            for piece in clash.pieces
        )
    else:
        raise BadInput(f"Choose a side for each conflict in {name}.")
    return Entry(clash.mode, repo.run("hash-object", "-w", "--no-filters", "--stdin", stdin=text))


def _picked(clash: Clash, hunk: Hunk, choice: HunkChoice) -> str:
    if isinstance(choice, Typed):
        return _typed(clash, choice, hunk.ours or hunk.theirs)
    if choice == "both":
        return hunks.both(hunk, clash.sides.ours)
    return hunk.ours if choice == "ours" else hunk.theirs


def _typed(clash: Clash, typed: Typed, replaced: str) -> str:
    name = listing([clash.path])
    if not clash.editable:
        raise BadInput(f"{name} is not plain UTF-8 text, so it cannot be edited here. Pick a side.")
    if marker := hunks.leftover_marker(typed.text, clash.sides):
        raise BadInput(f"Your text for {name} still has the marker {marker[:7]}. Take it out.")
    return hunks.as_saved(typed.text, replaced, clash.sides.ours or clash.sides.theirs)


def _side(repo: Repo, entry: Entry | None) -> Side:
    if not entry or entry.mode == trees.SUBMODULE:
        return Side(entry)
    if (size := int(repo.run("cat-file", "-s", entry.blob))) > LARGEST_TEXT:
        return Side(entry, None, size)
    text = repo.attempt("cat-file", "blob", entry.blob).out
    return Side(entry, None if "\0" in text else text, size)


def _unmerged(repo: Repo, clash: Clash, ours: str, theirs: str) -> Clash:
    """For a file that both sides renamed and edited, git offers each a text with markers in it."""

    def own(side: Side, tree: str) -> Side:
        marked = side.text and hunks.leftover_marker(side.text, ())
        if side.entry and marked and (blob := _object_at(repo, tree, clash.path)):
            return _side(repo, side.entry._replace(blob=blob))
        return side

    return replace(clash, ours=own(clash.ours, ours), theirs=own(clash.theirs, theirs))


def _in_pieces(repo: Repo, clash: Clash, old: Side) -> Clash:
    sides = (clash.ours, clash.theirs)
    modes = {side.entry.mode for side in sides if side.entry}
    changed = (modes - {old.entry.mode} if old.entry else modes) or modes
    if any(side.text is None for side in sides) or len(changed) > 1 or not modes <= {*_FILES}:
        return clash
    with temporary_folder() as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, side in zip(files, (clash.ours, old, clash.theirs), strict=True):
            file.write_bytes(os.fsencode(side.text or ""))
        # The usual style joins nearby hunks, and "both" would repeat the lines between them.
        style = "zdiff3" if old.text else "merge"
        merging = ("-c", f"merge.conflictStyle={style}", "merge-file", "-p")
        text = repo.attempt(*merging, f"--marker-size={_LONG_MARKER}", *map(str, files)).out
    pieces = hunks.parse(text, clash.sides, _LONG_MARKER) or ()
    return replace(clash, mode=changed.pop(), pieces=tuple(pieces))


def _object_at(repo: Repo, tree: str, path: str) -> str | None:
    return repo.ask("rev-parse", "--verify", "-q", f"{tree}:{path}")
