"""Giving a worktree what git ignores: env files, installed packages and `worktree_links`.

Everything is a private copy, cloned where the file system can. Links of either kind would be
quicker to make, but a write through one lands in the user's own file, and an agent's commands
cannot always be intercepted.
"""

from flowplan.executor.furnishing.finding import find_ignored, find_packages
from flowplan.executor.furnishing.installers import install_commands, unlisted_installs
from flowplan.executor.furnishing.layer import Layer
from flowplan.executor.furnishing.placing import furnish, keep_installed, undo_hand_edits
from flowplan.executor.furnishing.stash_stop import stash_stop
from flowplan.executor.furnishing.variables import drop_stale_bytecode, environment

__all__ = [
    "Layer",
    "drop_stale_bytecode",
    "environment",
    "find_ignored",
    "find_packages",
    "furnish",
    "install_commands",
    "keep_installed",
    "stash_stop",
    "undo_hand_edits",
    "unlisted_installs",
]
