"""Which of the deck's files a client may read."""

from flowplan.board import deck, views
from flowplan.board.card import Card
from flowplan.board.draft import Draft
from flowplan.git.shown import Shown
from flowplan.project.errors import FlowError, Refused
from flowplan.project.layout import Project


def require_shown(project: Project, source: str) -> None:
    """A file of the deck may be a link, and must not become a way to read an ignored file."""
    path = deck.path_of(project, source)
    in_deck = path.is_relative_to(project.root / deck.FOLDER)
    if not (in_deck or Shown(project).only([project.show(path)])):
        raise Refused(f"{source} is a link to a file that the workbench does not show.")


def summary(project: Project, board: Draft, card: Card) -> views.Data:
    """A card in a list. Its title is its file's first heading, so that is withheld with it."""
    found = views.summary(board, card)
    try:
        if card.file:
            require_shown(project, card.file)
    except FlowError as error:
        return found | {"title": card.id, "withheld": str(error)}
    return found
