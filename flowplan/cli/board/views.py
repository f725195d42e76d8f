"""Reading the board."""

import time
from typing import Annotated

import typer

from flowplan.board import rules, view_text, views
from flowplan.cli.board.shared import Id, open_store, option, report, split
from flowplan.cli.options import Json
from flowplan.cli.output import warn

app = typer.Typer()

All = Annotated[bool, typer.Option("--all", help="Print every card, however many.")]
Archived = Annotated[bool, typer.Option("--archived", help="Archived cards.")]


def _minutes(help: str) -> object:
    return typer.Option("--since", metavar="MINUTES", min=0, max=10**8, help=help)


@app.command("list")
def list_(
    status: Annotated[
        list[str] | None, option("COLUMNS", "Of todo, doing, blocked, review and done.")
    ] = None,
    priority: Annotated[str, option("P0-P3", "Only this priority.")] = "",
    area: Annotated[str, option("NAME", "Only this area.")] = "",
    milestone: Annotated[str, option("NAME", "Only this milestone.")] = "",
    assignee: Annotated[str, option("NAME", "Only those assigned to NAME.")] = "",
    mine: Annotated[bool, typer.Option("--mine", help="Mine to do or to review.")] = False,
    overdue: Annotated[bool, typer.Option("--overdue", help="Past their due date.")] = False,
    archived: Archived = False,
    everything: All = False,
    as_json: Json = False,
) -> int:
    """List the cards by column, best first."""
    view = (store := open_store()).read()
    found = views.listing(
        view.board,
        status=split(status),
        priority=priority,
        area=area,
        milestone=milestone,
        assignee=assignee,
        mine=mine,
        overdue=overdue,
        archived=archived,
    )
    found["cards"] = views.mark_local(store, found["cards"])
    most = 0 if everything else view_text.MOST_ROWS
    empty = "No card matches." if view.board.cards else "No cards yet: `flowplan board create`."
    return report(view, as_json, found, lambda: view_text.columns(found, most), empty)


@app.command()
def show(which: Id, as_json: Json = False) -> int:
    """Show a card or a decision, with its text and timeline."""
    view = (store := open_store()).read()
    card = views.details(store, view.board, which)
    return report(view, as_json, card, lambda: view_text.details(card))


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS")],
    archived: Archived = False,
    everything: All = False,
    as_json: Json = False,
) -> int:
    """Find cards by their titles, text and comments."""
    view = (store := open_store()).read()
    found = views.search(store, view.board, " ".join(words), archived=archived)
    most = 0 if everything else view_text.MOST_ROWS
    return report(view, as_json, found, lambda: view_text.matches(found, most), "No card matches.")


@app.command()
def pull(
    sync_md: Annotated[
        bool, typer.Option("--sync-md", help="Also write the team's rules to CLAUDE.md.")
    ] = False,
    everything: All = False,
    as_json: Json = False,
) -> int:
    """Show my handoffs, cards and mentions, and what is overdue or stale."""
    view = (store := open_store()).read()
    if sync_md and rules.write(store.project):
        warn(rules.WRITTEN)
    found, most = views.pull(store, view.board), 0 if everything else view_text.MOST_ROWS
    empty = "Nothing waits for you. `flowplan board next` takes a card."
    return report(view, as_json, found, lambda: view_text.pull(found, most), empty)


@app.command()
def status(as_json: Json = False) -> int:
    """Count each column, and show who is at work."""
    view = open_store().read()
    found = views.status(view.board)
    return report(view, as_json, found, lambda: view_text.status(found))


@app.command()
def sync(since: Annotated[int, _minutes("How far back.")] = 30, as_json: Json = False) -> int:
    """Send what is queued, and show what has changed lately."""
    view = (store := open_store()).read()
    found = views.changes(store, view.board, time.time() - since * 60)
    empty = f"Nothing has changed in {since} minutes."
    return report(view, as_json, found, lambda: view_text.changes(found), empty)


@app.command()
def log(
    which: Annotated[str, typer.Argument(metavar="ID", help="Only this card's.")] = "",
    task: Annotated[str, typer.Option(hidden=True)] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=10**9, help="How many.")] = 30,
    as_json: Json = False,
) -> int:
    """Show the latest events."""
    view = (store := open_store()).read()
    found = views.log(store, view.board, which or task, limit=limit)
    return report(view, as_json, found, lambda: view_text.log(found), "Nothing has happened yet.")


@app.command()
def standup(
    since: Annotated[int, _minutes("How far back to count cards as just done.")] = 24 * 60,
    velocity: Annotated[
        bool, typer.Option("--velocity", help="Chart the cards closed in each of six weeks.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Show what was done since yesterday, what is under way and what waits."""
    view = (store := open_store()).read()
    found = views.standup(store, view.board, time.time() - since * 60, 6 * velocity)
    empty = "Nothing was closed, and nothing is under way."
    return report(view, as_json, found, lambda: view_text.standup(found), empty)
