"""Whether this clone's board is shared, and keeping its copy level with the remote's."""

import time
from pathlib import Path

from flowplan.board import formats
from flowplan.git import remotes
from flowplan.git.data_branch import DataBranch
from flowplan.git.repo import Repo
from flowplan.project.errors import Conflict, NotSignedIn, ServiceDown
from flowplan.project.files import read_json, write_json
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

OFFLINE = (ServiceDown, NotSignedIn)
_PATIENCE = 15
_FIRST_PATIENCE = 120  # The first fetch brings the whole history.


def board_folder(project: Project) -> Path:
    """One for a clone, whichever worktree or subproject asks."""
    return project.git_common / "flowplan" / "board"


class Link:
    """Methods that fetch or move the branch need the board's lock."""

    def __init__(self, project: Project) -> None:
        self.file = board_folder(project) / "link.json"
        # Fixed on joining, so that a setting that comes through git cannot redirect the board.
        if not (place := read_json(self.file)):
            settings = load_settings(project)
            place = {"branch": settings.board_branch, "remote": settings.remote}
        self.branch = DataBranch(Repo(project.checkout), place["branch"], place["remote"])

    @property
    def shared(self) -> bool:
        return self.file.exists()

    @property
    def synced(self) -> float | None:
        """When the remote last answered."""
        return read_json(self.file).get("synced")

    def mark_shared(self, synced: float | None) -> None:
        branch = self.branch
        write_json(self.file, {"branch": branch.name, "remote": branch.remote, "synced": synced})

    def join_if_known(self) -> None:
        """Join a board that git has fetched, unless that would publish cards made here."""
        branch = self.branch
        if self.shared or not (theirs := branch.repo.resolve(branch.tracking)):
            return
        mine = branch.tip()
        if not mine or branch.repo.is_ancestor(mine, theirs):
            self.require_board(theirs)
            self.mark_shared(None)
            branch.move(theirs, mine)

    def catch_up(self) -> None:
        """Raises one of OFFLINE if a shared board's remote gives no answer."""
        branch = self.branch
        self.join_if_known()
        mine = branch.tip()
        if not self.shared:
            if not mine:
                self._look_for_board()
            return
        theirs = branch.fetch(_PATIENCE if mine else _FIRST_PATIENCE)
        if theirs != mine:
            if not theirs or (mine and not branch.repo.is_ancestor(mine, theirs)):
                raise Conflict(
                    f"The board on {branch.remote} was {'rewritten' if theirs else 'deleted'}. "
                    f"`flowplan board share` {'follows it' if theirs else 'puts this copy back'}."
                )
            branch.move(theirs, mine)
        self.mark_shared(time.time())

    def has_other_board(self) -> bool:
        """Whether the remote has a board that this clone's own has not been merged with."""
        return not self.shared and bool(self.branch.repo.resolve(self.branch.tracking))

    def require_board(self, commit: str) -> None:
        found = self.branch.read(commit, [formats.SETTINGS])
        formats.read_settings(found.get(formats.SETTINGS, b""), self.branch.name)

    def _look_for_board(self) -> None:
        """A shallow clone, or one made before the board was shared, has not heard of it."""
        try:
            if remotes.url(self.branch.repo, self.branch.remote) and self.branch.fetch(_PATIENCE):
                self.join_if_known()
                self.mark_shared(time.time())
        except OFFLINE:
            return  # A board that starts here can be merged with the shared one later.
