"""Taking, finishing and passing on cards."""

import os
import posixpath
import sys
from pathlib import Path
from typing import Annotated

import typer

from flowplan.board import claims, view_text, views
from flowplan.board.store import Store
from flowplan.cli.board.shared import (
    Id,
    Reason,
    carry_out,
    for_reader,
    open_store,
    option,
    report_card,
    report_write,
    split,
)
from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.errors import BadInput

app = typer.Typer()

Files = Annotated[list[str] | None, option("PATHS", "What you will change: files, folders, globs.")]
Lease = Annotated[
    int,
    typer.Option(metavar="MINUTES", min=1, max=30 * 24 * 60, help="How long it lasts unrenewed."),
]
_LEASE = claims.LEASE // 60


def _from_the_top(store: Store, files: list[str] | None) -> list[str]:
    """So that two people in different folders name a file alike."""
    top = store.project.checkout
    return [posixpath.relpath(Path.cwd() / path, top) for path in split(files)]


@app.command()
def claim(which: Id, files: Files = None, lease: Lease = _LEASE, as_json: Json = False) -> int:
    """Take a card, and hear of others' claims on the same files."""
    paths = _from_the_top(store := open_store(), files)
    outcome = store.write(claims.claim, which, files=paths, lease=lease * 60)
    return report_write(store, outcome, as_json, "Claimed", whole=True)


@app.command("next")
def next_(files: Files = None, lease: Lease = _LEASE, as_json: Json = False) -> int:
    """Claim the best free card, or exit 4."""
    paths = _from_the_top(store := open_store(), files)
    outcome = store.write(claims.take_next, files=paths, lease=lease * 60)
    return report_write(store, outcome, as_json, "Claimed", whole=True)


@app.command()
def unclaim(
    which: Id,
    force: Annotated[bool, typer.Option("--force", help="Someone else's, if abandoned.")] = False,
    as_json: Json = False,
) -> int:
    """Put a claimed card back."""
    return carry_out("Released", which, as_json, claims.unclaim, force=force)


@app.command()
def heartbeat(task: Annotated[str, typer.Option(hidden=True)] = "", as_json: Json = False) -> int:
    """Renew my claims. It pushes at most every ten minutes."""
    store = open_store()
    board = store.write(claims.heartbeat, task, claims.RENEWAL * store.link.shared).board
    held = views.summaries(board, (c for c in board.live() if c.is_claimed_by(store.actor)))
    rows = for_reader("\n".join(map(view_text.row, held)))
    text = f"Still yours:\n{rows}" if held else "You have no claim to renew."
    return show(as_json, {"cards": held}, lambda: text)


@app.command()
def close(
    which: Id,
    words: Annotated[list[str] | None, typer.Argument(metavar="SUMMARY")] = None,
    summary: Annotated[str, option("TEXT", "The same, as an option.", "--summary", "-m")] = "",
    as_json: Json = False,
) -> int:
    """Finish a card, saying what was done and why."""
    said = " ".join([summary, *(words or ())])
    return carry_out("Closed", which, as_json, claims.close, summary=said)


@app.command()
def review(
    which: Id,
    text: Annotated[str, typer.Argument(metavar="NOTE")] = "",
    reviewer: Annotated[str, option("NAME", "Who should look.")] = "",
    pr: Annotated[str, option("PR", "Its pull request's number or address.")] = "",
    as_json: Json = False,
) -> int:
    """Move my card to Review, where anyone may close or reopen it."""
    store = open_store()
    links: dict[str, str] = {}
    warnings: list[str] = []
    if pr:
        from flowplan.board.github import pulls

        links, warnings = pulls.links_for(store, pr)
    outcome = store.write(claims.review, which, reviewer=reviewer, text=text, links=links)
    outcome.board.warnings += warnings
    return report_write(store, outcome, as_json, "Asked for a review of")


@app.command()
def reopen(which: Id, reason: Reason = "", as_json: Json = False) -> int:
    """Send a card back from Review or Done."""
    return carry_out("Reopened", which, as_json, claims.reopen, reason=reason)


@app.command()
def handoff(
    to: Annotated[str, option("NAME", "Who takes over.")],
    context: Annotated[str, option("TEXT", "Where the work stands.")],
    which: Annotated[str, typer.Argument(metavar="ID")] = "",
    task: Annotated[str, option("ID", "The card, as an option.")] = "",
    branch: Annotated[str, option("NAME", "Where the work is.")] = "",
    questions: Annotated[list[str] | None, option("A|B", "What is still open.")] = None,
    next_step: Annotated[str, option("TEXT", "What to do first.")] = "",
    as_json: Json = False,
) -> int:
    """Pass my card on. It comes first in their `pull`."""
    if not (which := which or task):
        raise BadInput("Say which card: `flowplan board handoff ID --to NAME --context TEXT`.")
    more = {"branch": branch, "questions": split(questions, "|"), "next_step": next_step}
    return carry_out("Handed off", which, as_json, claims.hand_off, to=to, context=context, **more)


@app.command()
def verify(
    which: Id,
    cmd: Annotated[str, option("COMMAND", "In place of the setting commands.test.")] = "",
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Trust a commands.test that came through git.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Run the tests, note the result on the card, and exit as they did."""
    from flowplan.board import verifying
    from flowplan.shell.recording import Caller

    def echo(chunk: bytes, errors: bool) -> None:
        stream = sys.stderr if errors or as_json else sys.stdout
        try:
            stream.buffer.write(chunk)
            stream.buffer.flush()
        except BrokenPipeError:  # After `| head` the tests go on, or they would read as failed.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    card = verifying.verify(open_store(), which, cmd, Caller(source="cli", echo=echo), yes=yes)
    head = view_text.did(f"{'Passed' if card['passed'] else 'Failed'}, and noted on", card)
    report_card(card, as_json, head)
    sys.exit(card["code"])  # Any status is the command's, even 130.
