"""What stands on the board by itself: TODO.md files, and features on the ladder."""

from flowplan.board import deck
from flowplan.board.card import FEATURE, Outside
from flowplan.ladder import proofs
from flowplan.project.errors import BadInput
from flowplan.project.layout import Project


def outsiders(project: Project) -> tuple[list[Outside], list[str]]:
    """The cards, and notices about any that cannot be read."""
    files, problems = deck.cards(project)
    features = [
        Outside(f"feature:{one.feature}", FEATURE, one.feature, column)
        for one in proofs.everything(project)
        if (column := _column(one))
    ]
    return files + features, problems


def _column(one: proofs.Standing) -> str | None:
    """None for a feature that was abandoned."""
    try:
        if not one.in_flight:
            return None if one.entries and one.entries[-1]["type"] == "abandoned" else "done"
        if one.asks:
            return "blocked"
        if one.worked_on_here and one.run.unfinished:
            state = one.run.state
            failed = any(phase.outcome == "failed" for phase in state.progress.values())
            return "blocked" if failed or state.halt else "doing"
        if one.awaits_review:
            return "review"
        return "doing" if one.entries and one.entries[-1]["type"] == "phase" else "todo"
    except BadInput:
        return "blocked"  # Its plan cannot be read.
