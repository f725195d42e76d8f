"""Whether this clone's board is shared, and keeping its copy level with the remote's."""

import time
from contextlib import suppress
from pathlib import Path

from flowplan.board import formats
from flowplan.git.data_branch import DataBranch
from flowplan.git.repo import Repo
from flowplan.project import journal
from flowplan.project.errors import Conflict, NotSignedIn, ServiceDown
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

OFFLINE = (ServiceDown, NotSignedIn)
REF = "refs/flowplan/board"
LONG_PATIENCE = 120  # For the whole history, from a remote that has just answered.
_LONGEST_REF_UPDATE = 10


def board_folder(project: Project) -> Path:
    """One for a clone, whichever worktree or subproject asks."""
    return project.git_common / "flowplan" / "board"


class Link:
    """Methods that fetch or move the branch need the board's lock."""

    def __init__(self, project: Project) -> None:
        self.file = board_folder(project) / "link.json"
        self._git_common = project.git_common
        # Fixed on joining, so that a setting that comes through git cannot redirect the board.
        journal.require_known(place := read_json(self.file), formats.FORMAT, self.file)
        if "branch" not in place:
            settings = load_settings(project)
            place = {"branch": settings.board_branch, "remote": settings.remote}
        self.branch = DataBranch(Repo(project.checkout), place["branch"], place["remote"], REF)

    @property
    def shared(self) -> bool:
        return self.file.exists()

    @property
    def synced(self) -> float | None:
        """When the remote last answered."""
        return read_json(self.file).get("synced")

    def mark_shared(self, synced: float | None) -> None:
        place = {"branch": self.branch.name, "remote": self.branch.remote}
        write_json(self.file, {"v": formats.FORMAT, **place, "synced": synced})

    def join_if_known(self) -> None:
        """Join a board that git has fetched, unless that would publish cards made here."""
        branch = self.branch
        if self.shared or not (theirs := branch.known()):
            return
        mine = branch.tip()
        if not mine and branch.is_partial:
            self._mark_heard_of()
        elif not mine or branch.repo.is_ancestor(mine, theirs):
            self.follow(theirs, mine)
            self.mark_shared(time.time() if mine else None)

    def catch_up(self, patience: float) -> None:
        """Raises one of OFFLINE if a shared board's remote gives no answer."""
        branch = self.branch
        self._clear_dead_locks()
        self.join_if_known()
        if not (mine := branch.tip()):
            self._look_for_board(patience)
        elif self.shared:
            theirs = branch.fetch(patience)
            if not self.descends(theirs, mine):
                # A shallow fetch may have cut the line between them, or a late one undone ours.
                theirs = branch.fetch(LONG_PATIENCE, whole=True)
                # A copy that only git's own fetch brought has nothing of this clone's to lose.
                unused = read_json(self.file).get("synced", 0) is None
                if not (theirs and (unused or self.descends(theirs, mine))):
                    raise _gone(branch.remote, rewritten=bool(theirs))
                self.require_board(theirs)
            if theirs and theirs != mine:
                self._move(theirs, mine)
            self.mark_shared(time.time())

    def descends(self, theirs: str | None, mine: str) -> bool:
        return bool(theirs and (theirs == mine or self.branch.repo.is_ancestor(mine, theirs)))

    def follow(self, theirs: str, mine: str | None) -> None:
        self.require_board(theirs)
        self._move(theirs, mine)

    def has_other_board(self) -> bool:
        """Whether the remote has a board that this clone's own has not been merged with."""
        return not self.shared and bool(self.branch.known())

    def require_board(self, commit: str) -> None:
        found = self.branch.read(commit, [formats.SETTINGS])
        formats.read_settings(found.get(formats.SETTINGS, b""), self.branch.name)

    def _move(self, theirs: str, mine: str | None) -> None:
        if not self.branch.move(theirs, mine) and self.branch.tip() == mine:
            raise stuck()

    def _clear_dead_locks(self) -> None:
        """What a git leaves that was killed along with flowplan. No one else writes these refs."""
        for path in self._git_common.glob(f"{REF}*.lock"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _LONGEST_REF_UPDATE:
                    path.unlink()

    def _mark_heard_of(self) -> None:
        """With no copy yet, so that being offline cannot start a rival."""
        write_json(self.file, read_json(self.file) | {"v": formats.FORMAT})

    def _look_for_board(self, patience: float) -> None:
        """A shallow clone, or one made before the board was shared, has not heard of it."""
        branch = self.branch
        try:
            exists = branch.has_remote and branch.exists(patience)
        except OFFLINE:
            if self.shared:
                raise
            return  # A board that starts here can be merged with the shared one later.
        if exists:
            self._mark_heard_of()
        if exists and (theirs := branch.fetch(LONG_PATIENCE, whole=True)):
            self.follow(theirs, None)
            self.mark_shared(time.time())
        else:
            self.file.unlink(missing_ok=True)


def stuck() -> Conflict:
    return Conflict(f"git cannot move {REF}. Run this again.")


def _gone(remote: str, *, rewritten: bool) -> Conflict:
    what, cure = ("rewritten", "follows it") if rewritten else ("deleted", "puts this copy back")
    return Conflict(f"The board on {remote} was {what}. `flowplan board share` {cure}.")
