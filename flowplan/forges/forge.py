"""What the rest of flowplan asks of a forge."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str
    body: str
    author: str
    draft: bool
    head: str  # Branch names, without refs/heads/.
    base: str
    head_sha: str
    open: bool = True
    from_fork: bool = False  # Then `head` names a branch of some other repository.


class PullStatus(NamedTuple):
    url: str
    state: str  # open, draft, merged or closed
    checks: str = ""  # passing, failing or pending, if it has any
    review: str = ""  # approved, changes requested or review required


class Forge(Protocol):
    """One repository on one service. Every method is safe to call again after any failure."""

    def ensure_pull(self, head: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """The open pull request from `head`, as it is, or else a new one."""

    def pull(self, number: int) -> Pull: ...

    def status(self, number: int) -> PullStatus: ...

    def diff(self, number: int) -> str:
        """In git's format. A file too large to show is marked as binary, as git itself does."""

    def comment(self, number: int, text: str) -> object:
        """Post the text, unless the conversation already has it."""

    def mark_ready(self, number: int) -> None: ...
