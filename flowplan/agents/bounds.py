"""Where an agent may write and what it may run. Plain values, so a hook can load them quickly."""

from collections.abc import Sequence
from typing import NamedTuple


class Bounds(NamedTuple):
    workplace: str  # The top of the agent's worktree, or the checkout when it works there.
    checkout: str  # The user's.
    protected: Sequence[str]  # flowplan's state and git's folder: never written, wherever they lie.
    document: str | None = None  # In a stage that writes a document: the one file it may write.
    checks: Sequence[str] = ()  # Approved checks and final checks: run without a prompt.
    permitted: Sequence[str] = ()  # Irreversible commands that a person has allowed.
    any_shell: bool = False  # agent_shell=allow
    guarded: bool = True  # False: irreversible commands do not ask first.
