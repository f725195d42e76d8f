"""What has gone wrong with a run, in the few words that a list or a card has room for."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flowplan.executor.state import RunState


def setback(run: "RunState") -> str:
    """Empty if nothing has."""
    if failed := [key for key, phase in run.progress.items() if phase.outcome == "failed"]:
        names = [key for key in failed if key in run.phases]
        return f"Phase {', '.join(names)} failed" if names else "The final checks failed"
    if run.halt:
        return "Delivery is blocked" if run.blocked else "The run was halted"
    return ""
