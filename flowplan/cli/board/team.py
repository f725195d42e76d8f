"""Decisions, identity and the board's set-up."""

import os
import sys
import time
from typing import Annotated

import typer

from flowplan.board import awaiting, decisions, editing, rules, view_text, views
from flowplan.board.card import handle
from flowplan.cli.board.cards import Body, Title, piped
from flowplan.cli.board.shared import (
    Id,
    Reason,
    carry_out,
    for_reader,
    open_store,
    option,
    report,
    report_write,
    warn_of,
)
from flowplan.cli.options import Json, Yes
from flowplan.cli.output import printable, show, warn
from flowplan.executor.ownership import refuse_agents
from flowplan.project.errors import Exit, Paused, Refused, ServiceDown
from flowplan.project.layout import find_project

app = typer.Typer()


@app.command()
def propose(
    words: Annotated[list[str] | None, typer.Argument(metavar="TITLE")] = None,
    title: Title = None,
    body: Body = None,
    parent: Annotated[str, option("ID", "The card that waits for the verdict.")] = "",
    as_json: Json = False,
) -> int:
    """Ask for a decision, which someone else must approve."""
    store, said = open_store(), " ".join([title or "", *(words or ())])
    outcome = store.write(decisions.propose, said, body=piped(body or ""), parent=parent)
    return report_write(store, outcome, as_json, "Proposed")


@app.command("decisions")
def decisions_(
    which: Annotated[str, typer.Argument(metavar="ID", help="The one to watch.")] = "",
    watch: Annotated[
        bool, typer.Option("--watch", help="Wait for news. Exit 5 is a rejection.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Then stop watching, with exit 9.")
    ] = 0,
    as_json: Json = False,
) -> int:
    """List the decisions that wait, or watch for a verdict."""
    view = (store := open_store()).read()
    if not (watch or which):
        found = views.pending(view.board)
        return report(view, as_json, found, lambda: view_text.decisions(found), "None waits.")
    if watch:
        warn("Waiting for a verdict." if which else "Waiting for a proposal or a verdict.")
        view, card = awaiting.watch(store, view, which, timeout)
    else:
        card = decisions.find(view.board, which)
    found = views.details(store, view.board, card.id)
    report(view, as_json, found, lambda: view_text.details(found))
    turned_down = card.verdict == "rejected" or (card.archived and not card.verdict)
    return Exit.REFUSED if watch and turned_down else Exit.OK


@app.command()
def approve(which: Id, reason: Reason = "", as_json: Json = False) -> int:
    """Approve someone else's proposal."""
    refuse_agents(find_project(), "approve a decision")
    return carry_out("Approved", which, as_json, decisions.decide, approved=True, reason=reason)


@app.command()
def reject(
    which: Id,
    words: Annotated[list[str] | None, typer.Argument(metavar="REASON")] = None,
    reason: Annotated[str, option("TEXT", "The same, as an option.", "--reason", "-m")] = "",
    as_json: Json = False,
) -> int:
    """Reject a proposal, with a reason."""
    refuse_agents(find_project(), "reject a decision")
    said = " ".join([reason, *(words or ())])
    return carry_out("Rejected", which, as_json, decisions.decide, approved=False, reason=said)


@app.command()
def whoami(as_json: Json = False) -> int:
    """Show whom I act as, and on which board."""
    view = (store := open_store()).read(fetch=False)
    me, branch = store.actor, store.link.branch
    found = me._asdict() | {"handle": handle(me.name), "branch": branch.name}
    found |= {"remote": branch.remote if view.shared else None, "shared": view.shared}
    about = ", ".join(filter(None, (me.name, me.email, me.persona, f"@to:{found['handle']}")))
    place = f"shared through {branch.remote}" if view.shared else "local until `board share`"
    return show(as_json, found, lambda: f"{about}\nThe board is branch {branch.name}, {place}.")


@app.command()
def ping(
    name: Annotated[str, typer.Argument(metavar="NAME")] = "",
    words: Annotated[list[str] | None, typer.Argument(metavar="MESSAGE")] = None,
    as_json: Json = False,
) -> int:
    """Send someone a message. Alone, check that the board answers."""
    store, started = open_store(), time.monotonic()
    if name:
        queued = store.write(editing.ping, name, " ".join(words or ())).queued
        said = "Queued until the remote answers." if queued else f"It is in {name}'s next `pull`."
        return show(as_json, {"to": handle(name), "queued": queued}, lambda: said)
    view, remote = store.read(), store.link.branch.remote
    found = views.freshness(view) | {"seconds": round(time.monotonic() - started, 3)}
    warn_of(view, as_json)
    if view.offline:
        error = ServiceDown(f"The board on {remote} cannot be reached. Try `git fetch {remote}`.")
        error.facts = found
        raise error
    said = f"{remote} answered in {found['seconds']} s." if view.shared else "The board is local."
    return show(as_json, found, lambda: said)


@app.command()
def limit(
    most: Annotated[int | None, typer.Argument(metavar="COUNT", help="0 lifts it.")] = None,
    each: Annotated[bool, typer.Option("--each", help="For each actor, not the board.")] = False,
    as_json: Json = False,
) -> int:
    """Set or show how many cards may be in Doing."""
    store = open_store()
    if most is None:
        board = store.read().board
    else:
        refuse_agents(store.project, "change the WIP limit")
        board = store.write(editing.set_limit, most, each=each).board
    found = views.status(board)["limits"]
    said = f"WIP limit: {found['wip'] or 'none'}; for each actor: {found['wip_each'] or 'none'}."
    return show(as_json, found, lambda: said)


@app.command("close-sprint")
def close_sprint(
    name: Annotated[str, typer.Argument(metavar="MILESTONE")] = "",
    milestone: Annotated[str, option("NAME", "The same, as an option.")] = "",
    to: Annotated[str, option("NAME", "The milestone that unfinished cards move to.")] = "",
    as_json: Json = False,
) -> int:
    """Close a milestone, and show what is carried forward."""
    found = views.sprint(open_store().write(editing.close_sprint, name or milestone, to))
    rows = for_reader("\n".join(map(view_text.row, found["carried"])))
    done, total = len(found["done"]), len(found["done"]) + len(found["carried"])
    head = f"Sprint closed: {done} of {total} done ({done / total:.0%})."
    return show(as_json, found, lambda: f"{head} Carried forward:\n{rows}" if rows else head)


@app.command("rules")
def rules_(as_json: Json = False) -> int:
    """Write the team's rules to a marked block of CLAUDE.md."""
    changed = rules.write(find_project())
    said = rules.WRITTEN if changed else f"The rules in {rules.FILE} are current."
    return show(as_json, {"file": rules.FILE, "changed": changed}, lambda: said)


@app.command()
def share(yes: Yes = False, as_json: Json = False) -> int:
    """Push the board to the remote, for every clone to use."""
    from flowplan.board import sharing

    def confirm(question: str) -> None:
        if yes:
            return
        if not (os.isatty(0) and os.isatty(2)):
            raise Paused(f"{' '.join(question.split())}\nTo go ahead, add --yes.")
        print(printable(f"{question}\nGo ahead? [y/N] "), end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refused("Nothing was shared.")

    view = sharing.share(store := open_store(), confirm)
    branch = store.link.branch
    warn_of(view, as_json)
    found = views.freshness(view) | {"branch": branch.name, "remote": branch.remote}
    said = f"The board is shared, as branch {branch.name} of {branch.remote}."
    return show(as_json, found, lambda: said)
