"""One worktree's copy of one folder, kept level with the user's and with the run's layer."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import quote

from flowplan.executor.furnishing import folders, hand_edits
from flowplan.executor.furnishing.finding import OWN_FOLDER, holds_packages
from flowplan.executor.furnishing.layer import Change, Layer
from flowplan.executor.furnishing.outer_venv import STAND_IN, build_stand_in
from flowplan.executor.furnishing.relocation import Relocation
from flowplan.project.files import ignored_folder, write_atomic


@dataclass
class _Ledger:
    source: str = ""  # The signature of the user's folder when it was copied.
    clean: str = ""  # The copy's signature while it has no installs of its own.
    applied: list[str] = field(default_factory=list)  # The layer's changes that it has taken in.
    own: list[str] | None = None  # Set while taking changes in, for a run resumed after a kill.


class Copy:
    """`source` is None for a folder that only the run has."""

    def __init__(
        self, checkout: Path, worktree: Path, folder: str, source: Path | None, layer: Layer
    ) -> None:
        self._checkout, self._worktree, self._folder = checkout, worktree, folder
        self._source, self._target = source, worktree / folder
        self._layer, self._changes = layer, layer.changes(folder)
        books = ignored_folder(worktree / OWN_FOLDER) / "furnished"
        books.mkdir(exist_ok=True)
        self._book = books / f"{quote(folder, safe='')}.jsonl"
        self._ledger = _Ledger()
        self._files: folders.Inventory | None = None
        if self._is_there() and self._book.exists():
            with self._book.open() as book:
                self._ledger = _Ledger(**json.loads(book.readline()))
        else:
            self._book.unlink(missing_ok=True)
            self._files = {}

    def refresh(self) -> None:
        ledger = self._ledger
        source = folders.signature(self._source) if self._source else ""
        other_run = ledger.applied != [c.name for c in self._changes[: len(ledger.applied)]]
        # The user may have installed something since; the worktree's own installs matter more.
        outdated = source and source != ledger.source
        if outdated and self._book.exists() and any(self._diff()):
            outdated = False
        if other_run or outdated or not self._is_there():
            self._start_over(source)
        self._catch_up()

    def keep(self) -> bool:
        """Add the worktree's own installs to the layer."""
        if not self._is_there():
            return False
        self._catch_up()
        if folders.signature(self._target) == self._ledger.clean:
            return False
        written, removed = self._diff()
        if written or removed:
            name = self._layer.add(self._worktree, self._folder, written, removed)
            self._ledger.applied.append(name)
        self._files = folders.inventory(self._target)
        self._save(clean=True)
        return bool(written or removed)

    def undo_hand_edits(self, since: int) -> list[str]:
        """Put back what was changed after that moment, unless an installer did it."""
        if not (self._is_there() and self._book.exists()):
            return []
        edits = set.union(*self._compare())
        if edits and holds_packages(self._target):
            edits = hand_edits.among(edits, self._baseline(), self._target, self._original)
        undone = sorted(
            name
            for name in edits
            if folders.is_direct(file := self._target / name, self._worktree)
            and folders.changed_since(file, since)
        )
        for name in undone:
            folders.remove(self._target / name)
            if name in self._baseline() and (original := self._original(name)):
                folders.place(original, self._target / name, name, self._relocation_of(name))
        return [f"{self._folder}/{name}" for name in undone]

    def _is_there(self) -> bool:
        return self._target.is_dir() and not self._target.is_symlink()

    def _start_over(self, signature: str) -> None:
        self._book.unlink(missing_ok=True)
        if self._source and self._folder == STAND_IN:
            build_stand_in(self._source, self._checkout, self._worktree)
            self._files = folders.inventory(self._target)
        elif self._source:
            lock = self._book.with_suffix(".lock")
            relocation = self._relocation(self._source)
            self._files = folders.copy_folder(self._source, self._target, relocation, lock)
        else:
            folders.remove(self._target)
            self._target.mkdir(parents=True)
            self._files = {}
        self._ledger = _Ledger(source=signature)
        self._save(clean=True)

    def _catch_up(self) -> None:
        ledger = self._ledger
        pending = [change for change in self._changes if change.name not in ledger.applied]
        if not pending:
            return
        if ledger.own is None:
            ledger.own = sorted(set.union(*self._diff()))
            self._save(clean=False)
        own, files = set(ledger.own), self._baseline()
        for change in pending:
            written = change.apply(self._worktree, own)
            # What was held back counts as applied, so that `keep` saves the way from it to ours.
            for name in change.removed:
                files.pop(name, None)
            for name in change.written:
                files[name] = folders.stamp(
                    (self._target if name in written else change.files) / name
                )
            ledger.applied.append(change.name)
        ledger.own = None
        self._save(clean=not own)

    def _diff(self) -> tuple[set[str], set[str]]:
        """The files that this worktree has itself written, and those it has removed."""
        if folders.signature(self._target) == self._ledger.clean:
            return set(), set()
        return self._compare()

    def _compare(self) -> tuple[set[str], set[str]]:
        before, now = self._baseline(), folders.inventory(self._target)
        touched = {name for name, stamp in now.items() if stamp != before.get(name)}
        written = {name for name in touched if name not in before or not self._is_as_given(name)}
        return written, before.keys() - now.keys()

    def _is_as_given(self, name: str) -> bool:
        """True of most files after `npm ci`, which writes everything again."""
        file, original = self._target / name, self._original(name)
        if not original or file.is_symlink() or not original.is_file():
            return False
        content = None
        if Relocation.may_change(name):
            content = self._relocation_of(name).content(name, original)
        return file.read_bytes() == (content or original.read_bytes())

    def _giver(self, name: str) -> Change | None:
        """The last install that wrote this file, if one did."""
        applied = (c for c in reversed(self._changes) if c.name in self._ledger.applied)
        return next((change for change in applied if name in change.written), None)

    def _original(self, name: str) -> Path | None:
        folder = change.files if (change := self._giver(name)) else self._source
        return folder / name if folder and os.path.lexists(folder / name) else None

    def _relocation_of(self, name: str) -> Relocation:
        if change := self._giver(name):
            return change.relocation(self._worktree)
        return self._relocation(self._source or self._target)

    def _relocation(self, source: Path) -> Relocation:
        return Relocation(self._checkout, self._worktree, source, self._target)

    def _baseline(self) -> folders.Inventory:
        """The files as they were given. Read only when needed: there can be 100,000."""
        if self._files is None:
            self._files = json.loads(self._book.read_bytes().partition(b"\n")[2])
        return self._files

    def _save(self, clean: bool) -> None:
        if holds_packages(self._target):
            ignored_folder(self._target)
        self._ledger.clean = folders.signature(self._target) if clean else ""
        write_atomic(
            self._book, f"{json.dumps(asdict(self._ledger))}\n{json.dumps(self._baseline())}"
        )
