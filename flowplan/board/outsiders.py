"""What stands on the board by itself: TODO.md files, and features on the ladder."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from flowplan.board import deck
from flowplan.board.card import FEATURE, Card, Outside, is_finished
from flowplan.board.draft import Draft
from flowplan.ladder import proofs
from flowplan.ladder.setbacks import setback
from flowplan.project.errors import BadInput, FlowError
from flowplan.project.layout import Project


def outsiders(project: Project) -> tuple[list[Outside], list[str]]:
    """The cards, and notices about any that cannot be read."""
    files, problems = deck.cards(project)
    return files + features(project), problems


def features(project: Project) -> list[Outside]:
    return list(filter(None, map(of_feature, proofs.everything(project))))


def of_feature(one: proofs.Standing) -> Outside | None:
    if (one.is_errand and not one.documents) or not one.exists:
        return None
    try:
        column = _column(one)
        why = _obstacle(one) if column == "blocked" else ""
    except BadInput:
        column, why = "blocked", "Its plan or its run cannot be read"
    key = deck.card_id(one.project, f"feature:{one.feature}")
    return Outside(key, FEATURE, one.feature, column, blocked_for=why) if column else None


def place(board: Draft, found: list[Outside]) -> list[str]:
    """Put them on the board. Returns notices about ids that clash and `depends` that fail."""
    notices, own = [], {}
    for one in found:
        stored = board.cards.get(one.id)
        if one.id in own or (stored and not stored.source):
            notices.append(
                f"{one.source} is left out: another card has the id {one.id}. Rename it."
            )
            continue
        own[one.id] = one
        if stored:
            stored.source = one.source
    board.include(own.values())
    waiting = [board.cards[one.id] for one in own.values() if one.depends]
    needs = {card.id: _needs(board, card, notices) for card in waiting if not is_finished(card)}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " → ".join(reversed(error.args[1]))
        notices.append(f"These wait for each other: {circle}. Take one out of a `depends`.")
    return notices


def _needs(board: Draft, card: Card, notices: list[str]) -> list[str]:
    """A name that is no file's may be that of any other card, such as `#12`."""
    assert card.outside
    ids = []
    for name in card.outside.depends:
        other = board.cards.get(name)
        if not other and name.startswith("#"):
            with suppress(FlowError):
                other = board.find(name)
        if other:
            ids.append(other.id)
        if not (card.archived or (other and not other.archived)):
            fate = "is archived" if other else "is no card"
            notices.append(f"{card.source} depends on {name}, which {fate}, so it does not wait.")
    card.outside = card.outside._replace(depends=tuple(ids))
    return ids


def _column(one: proofs.Standing) -> str | None:
    """None for a feature that was abandoned."""
    planned = any(doc.kind == "plan" and not doc.archived for doc in one.documents)
    if planned and not (one.entries or one.worked_on_here):
        return "todo"  # Whatever its plan says, so that is not read.
    if not one.in_flight:
        return None if one.entries and one.entries[-1]["type"] == "abandoned" else "done"
    if _obstacle(one):
        return "blocked"
    if one.worked_on_here and one.run.unfinished:
        return "doing"
    if one.awaits_review:
        return "review"
    return "doing" if one.entries and one.entries[-1]["type"] == "phase" else "todo"


def _obstacle(one: proofs.Standing) -> str:
    if one.asks:
        return "It waits for an answer"
    if not (one.worked_on_here and one.run.unfinished):
        return ""
    return setback(one.run.state)
