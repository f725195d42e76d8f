"""Giving a worktree what git ignores: env files, installed packages and `worktree_links`.

Everything is a private copy, cloned where the file system can. Links of either kind would be
quicker to make, but a write through one lands in the user's own file, and an agent's commands
cannot always be intercepted.
"""

from flowplan.executor.furnishing.finding import find_ignored
from flowplan.executor.furnishing.installers import install_commands
from flowplan.executor.furnishing.placing import furnish, keep_installed
from flowplan.executor.furnishing.variables import environment

__all__ = ["environment", "find_ignored", "furnish", "install_commands", "keep_installed"]
