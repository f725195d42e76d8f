"""The guard: what a shell command would do, and whether it may. A guard rail, not a sandbox.

`reading` turns the text into steps, seeing through `wrappers` and `scripts`; `rules` judges each
step, and the worst verdict wins. Nothing is ever run.
"""

from collections.abc import Sequence

from flowplan.shell.guard.paths import Territory
from flowplan.shell.guard.verdict import Verdict, worst

__all__ = ["WORKPLACE", "Verdict", "judge"]

WORKPLACE = "FLOWPLAN_WORKPLACE"  # Set for a phase's agent and checks: the top of its worktree.


def judge(
    command: str,
    cwd: str,
    *,
    workplace: str,
    checkout: str,
    protected: Sequence[str],
    document: str | None = None,
) -> Verdict:
    """With `document`, that one file is all that the command may write."""
    # Imported here, so that a hook which only judges a path does not load the parser.
    from flowplan.shell.guard.reading import read
    from flowplan.shell.guard.rules import verdicts
    from flowplan.shell.guard.steps import readable

    territory = Territory(workplace, checkout, protected, document)
    steps = read(command, cwd, territory)
    action, reason = worst(verdict for step in steps for verdict in verdicts(step, territory))
    return Verdict(action, readable(reason))
