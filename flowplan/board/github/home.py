"""What the verbs that reach a forge share."""

from functools import reduce

from flowplan.board import todo, views
from flowplan.board.card import Card
from flowplan.board.store import Store
from flowplan.executor.ownership import refuse_agents
from flowplan.forges.github import GitHub
from flowplan.forges.locate import github_for_remote
from flowplan.git import remotes
from flowplan.git.repo import Repo
from flowplan.ladder.chain import require_confirmed
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings


def remote_url(project: Project) -> str:
    return remotes.url(Repo(project.checkout), load_settings(project).remote) or ""


def github(project: Project) -> GitHub:
    return github_for_remote(remote_url(project))


def require_person(project: Project, action: str, yes: bool) -> None:
    """Before anything is published."""
    refuse_agents(project, action)
    require_confirmed(project, yes, ("remote",))


def text_of(store: Store, card: Card) -> str:
    """With the ticks that are still on the card's branch, waiting to be merged."""
    return reduce(todo.tick, card.settled, views.text_of(store, card))
