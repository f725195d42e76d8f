"""Making and changing cards."""

import sys
from typing import Annotated, Any

import typer

from flowplan.board import checklists, editing, view_text, views
from flowplan.cli.board.shared import (
    Id,
    Reason,
    carry_out,
    open_store,
    option,
    report,
    report_card,
    report_write,
    split,
)
from flowplan.cli.options import Json
from flowplan.project.errors import BadInput

app = typer.Typer()

Title = Annotated[str | None, option("TEXT", "One line.")]
Body = Annotated[
    str | None,
    option("TEXT", "Markdown; - reads standard input.", "--body", "--md", "--description"),
]
Priority = Annotated[str | None, option("P0-P3", "P0 goes first. A new card is P2.")]
Area = Annotated[str | None, option("NAME", "A part of the product.")]
Due = Annotated[str | None, option("YYYY-MM-DD", "When it is due.")]
Milestone = Annotated[str | None, option("NAME", "Its sprint or release.")]
Assignee = Annotated[str | None, option("NAME", "Whose it is to take.", "--assignee", "--assign")]
BlockedBy = Annotated[list[str] | None, option("IDS", "Cards that must be done first.")]
Text = Annotated[list[str], typer.Argument(metavar="TEXT")]


def piped(text: str) -> str:
    if text != "-":
        return text
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("Standard input is not UTF-8 text. Save it as UTF-8.") from None


def _fields(title: str | None, body: str | None, **others: str | None) -> dict[str, Any]:
    """Those that were given. `null` clears one."""
    given = {name: "" if value == "null" else value for name, value in others.items()}
    given |= {"title": title, "body": body and piped(body)}
    return {name: value for name, value in given.items() if value is not None}


@app.command()
def create(
    words: Annotated[list[str] | None, typer.Argument(metavar="TITLE")] = None,
    title: Title = None,
    body: Body = None,
    priority: Priority = None,
    area: Area = None,
    due: Due = None,
    milestone: Milestone = None,
    assignee: Assignee = None,
    blocked_by: BlockedBy = None,
    from_issue: Annotated[
        str, option("ISSUE", "Fill it from GitHub: a number or an address.")
    ] = "",
    from_project_item: Annotated[str, option("ID", "The same, from `gh-import`'s list.")] = "",
    as_json: Json = False,
) -> int:
    """Put a new card on the board."""
    if title and words:
        raise BadInput("The title is given twice. Put quotes round one that has spaces.")
    fields = _fields(
        title or " ".join(words or ()),
        body,
        priority=priority,
        area=area,
        due=due,
        milestone=milestone,
        assignee=assignee,
    )
    store, fields["blocked_by"] = open_store(), split(blocked_by)
    if from_issue or from_project_item:
        from flowplan.board.github import importing

        bring = importing.from_issue if from_issue else importing.from_project_item
        outcome = bring(store, from_issue or from_project_item, **fields)
    else:
        outcome = store.write(editing.create, **fields)
    return report_write(store, outcome, as_json, "Created")


@app.command()
def add(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Below .flowdeck/.")],
    title: Annotated[list[str] | None, typer.Argument(metavar="TITLE")] = None,
    tasks: Annotated[
        list[str] | None, option("TEXT", "An item; repeat for more.", "--task")
    ] = None,
    as_json: Json = False,
) -> int:
    """Make a card that is a TODO.md file."""
    card = checklists.add(open_store(), folder, " ".join(title or ()), tasks or ())
    return report_card(card, as_json, f"Wrote {card['source']}.")


@app.command()
def edit(
    which: Id,
    title: Title = None,
    body: Body = None,
    priority: Priority = None,
    area: Area = None,
    due: Due = None,
    milestone: Milestone = None,
    assignee: Assignee = None,
    blocked_by: BlockedBy = None,
    as_json: Json = False,
) -> int:
    """Change a card's fields. `null` clears one."""
    fields = _fields(
        title, body, priority=priority, area=area, due=due, milestone=milestone, assignee=assignee
    )
    if not fields and blocked_by is None:
        raise BadInput("Say what to change, such as --priority P1. Add -help for the rest.")
    needed = blocked_by and [other for other in split(blocked_by) if other != "null"]
    return carry_out("Edited", which, as_json, editing.edit, blocked_by=needed, **fields)


@app.command()
def assign(
    which: Id,
    name: Annotated[str, typer.Argument(metavar="NAME", help="`me`, or `null` for no one.")],
    as_json: Json = False,
) -> int:
    """Keep a card for someone: no one else's `next` takes it."""
    name = open_store().actor.name if name == "me" else "" if name == "null" else name
    return carry_out("Assigned" if name else "Freed", which, as_json, editing.edit, assignee=name)


@app.command()
def append(which: Id, text: Text, as_json: Json = False) -> int:
    """Add an item under BOT, or a question under HUMAN."""
    card = checklists.append(open_store(), which, piped(" ".join(text)))
    return report_card(card, as_json, view_text.did("Added to", card), view_text.items)


@app.command()
def check(
    which: Id,
    items: Annotated[
        list[str] | None, typer.Argument(metavar="ITEMS", help="Numbers, or some of their words.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the ticks away.")] = False,
    note: Annotated[str, option("TEXT", "Goes under each item.")] = "",
    as_json: Json = False,
) -> int:
    """Tick a card's items. Without ITEMS, list them."""
    store = open_store()
    if not items:
        card = views.details(store, (view := store.read()).board, which)
        empty = "It has no items. `flowplan board append` adds one."
        return report(view, as_json, card, lambda: view_text.items(card), empty)
    card = checklists.check(store, which, items, done=not undo, note=note)
    return report_card(card, as_json, view_text.did("Updated", card), view_text.items)


@app.command()
def comment(which: Id, text: Text, as_json: Json = False) -> int:
    """Comment on a card. @to:NAME puts it in their `pull`."""
    return carry_out("Commented on", which, as_json, editing.comment, text=piped(" ".join(text)))


@app.command()
def block(
    which: Id,
    reason: Reason = "",
    by: Annotated[list[str] | None, option("IDS", "Cards that must be done first.")] = None,
    as_json: Json = False,
) -> int:
    """Make a card wait for other cards, or for a reason."""
    return carry_out("Blocked", which, as_json, editing.block, by=split(by), reason=reason)


@app.command()
def unblock(which: Id, as_json: Json = False) -> int:
    """Clear whatever a card waits for."""
    return carry_out("Unblocked", which, as_json, editing.unblock)


@app.command()
def archive(which: Id, reason: Reason = "", as_json: Json = False) -> int:
    """Take a card off the board, and keep its history."""
    return carry_out("Archived", which, as_json, editing.archive, reason=reason)


@app.command()
def restore(which: Id, as_json: Json = False) -> int:
    """Bring an archived card back."""
    return carry_out("Restored", which, as_json, editing.restore)
