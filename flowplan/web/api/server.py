"""What the server says of itself and of the checkout."""

from importlib.metadata import version

from flowplan.board import deck_states, overview
from flowplan.board.store import Store
from flowplan.git import checkout
from flowplan.git.repo import Repo
from flowplan.project.layout import Project
from flowplan.shell.history import History
from flowplan.web.api import shapes
from flowplan.web.api.operations import Resource

api = Resource()


@api.get("/health", public=True)
def get_health(project: Project) -> shapes.Health:
    """Whether the server is up. It needs no token."""
    return {"ok": True, "version": version("flowplan")}


@api.get("/status")
def get_status(project: Project) -> shapes.Status:
    """The cards being played, the runs that are going, and the state of git."""
    seen, view = overview.look(store := Store(project))
    playing, repo = sorted(deck_states.playing(store, view.board)), Repo(project.checkout)
    return {
        "state": "bot-running" if playing else "idle",
        "active_card": playing[0] if playing else None,
        "active_cards": playing,
        "running": [record.id for record in History(project).find(-1, status="running")],
        "columns": {name: len(cards) for name, cards in seen.live.items()},
        "git": {
            "branch": repo.branch(),
            "head": repo.resolve("HEAD"),
            "changed": len(checkout.uncommitted(repo)),
        },
    }
