"""The packages that a run's phases have installed, and how the user gets them."""

import os
from pathlib import Path

from flowplan.executor import furnishing
from flowplan.executor.run import Run
from flowplan.git import trees


def install_commands(run: Run, root: Path, old: str, new: str) -> list[str]:
    prefix = run.project.prefix
    changed = [os.path.relpath(change.path, prefix) for change in trees.changes(run.repo, old, new)]
    return furnishing.install_commands(root, changed)


def delivery_installs(run: Run) -> list[str]:
    """What the user runs to get the packages that the checks had."""
    state = run.state
    listed = install_commands(run, run.project.root, state.start, state.tip)
    return listed or ([] if state.command("setup") else furnishing.unlisted_installs(layer_of(run)))


def installed_into(run: Run) -> list[str]:
    """The folders of packages that the run's phases have changed."""
    return furnishing.Layer(layer_of(run)).folders()


def layer_of(run: Run) -> Path:
    return run.scratch("packages", run.state.id)
