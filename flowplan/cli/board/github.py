"""Cards and GitHub."""

import logging
from dataclasses import asdict
from typing import Annotated

import typer

from flowplan.board import view_text, views
from flowplan.cli.board.shared import Id, for_reader, open_store, option, report_write
from flowplan.cli.options import Json
from flowplan.cli.output import show, warn

app = typer.Typer()

Trust = Annotated[
    bool, typer.Option("--yes", "-y", help="Trust a `remote` setting that came through git.")
]


@app.command("gh-sync")
def gh_sync(
    which: Annotated[str, typer.Argument(metavar="CARD", help="An id, or a TODO.md's path.")],
    phase: Annotated[
        str, option("NAME", "created, bot-done or human-done. Default: what the card shows.")
    ] = "",
    no_create: Annotated[bool, typer.Option("--no-create", help="Never open an issue.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Make no API call.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log each request.")] = False,
    token: Annotated[str, typer.Option(hidden=True)] = "",
    yes: Trust = False,
    as_json: Json = False,
) -> int:
    """Open, report on or close a card's GitHub issue."""
    from flowplan.board.github.syncing import sync
    from flowplan.project.errors import BadInput

    if token:
        raise BadInput("Others can read a command line. Set GITHUB_TOKEN, or run `gh auth login`.")
    if verbose:
        (log := logging.getLogger("flowplan.forges")).addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
    done = sync(open_store(), which, phase=phase, create=not no_create, dry_run=dry_run, yes=yes)
    _warn(done.warnings, as_json)
    steps = [f"  {'would' if dry_run else 'done:'} {step}" for step in done.steps]
    lines = [f"{done.url or done.issue}: {done.phase}", *(steps or ["  Nothing needed changing."])]
    return show(as_json, asdict(done), lambda: "\n".join(lines))


@app.command("gh-import")
def gh_import(
    project: Annotated[
        str,
        typer.Argument(
            metavar="PROJECT",
            envvar="FLOW_GITHUB_PROJECT_ID",
            help="Its address, OWNER/NUMBER, its number or its node id.",
        ),
    ],
    as_json: Json = False,
) -> int:
    """List a GitHub Project's items, for `create --from-project-item`."""
    from flowplan.board.github.importing import project_items

    items = project_items(open_store(), project)
    rows = (
        f"{item['id']}  {item['card'] or '-':>5}  {item['status'] or '-':12} {item['title']}"
        for item in items
    )
    empty = "The project has no items."
    return show(as_json, {"items": items}, lambda: for_reader("\n".join(rows)) or empty)


@app.command()
def branch(which: Id, yes: Trust = False, as_json: Json = False) -> int:
    """Make a branch for a card on the remote, from the trunk."""
    from flowplan.board.github.pulls import Publishing

    outcome = Publishing(store := open_store(), which, yes=yes).branch()
    card = views.written(store, outcome, which)
    name = card["links"]["branch"]
    return show(as_json, card, lambda: f"{card['name']} has the branch {name}\ngit switch {name}")


@app.command("open-pr")
def open_pr(
    which: Id,
    push: Annotated[bool, typer.Option("--push", help="Push the branch first.")] = False,
    draft: Annotated[
        bool | None, typer.Option("--draft/--ready", help="Default: the pr_draft setting.")
    ] = None,
    yes: Trust = False,
    as_json: Json = False,
) -> int:
    """Open a pull request from a card's branch."""
    from flowplan.board.github.pulls import Publishing

    outcome = Publishing(store := open_store(), which, yes=yes).open_pull(push=push, draft=draft)
    card = views.written(store, outcome, which)
    return show(as_json, card, lambda: f"{card['name']} has {card['links']['pr']}")


@app.command()
def pr(
    which: Annotated[str, typer.Argument(metavar="ID", help="Default: every card with one.")] = "",
    url: Annotated[str, typer.Argument(metavar="URL", help="Or its number.")] = "",
    as_json: Json = False,
) -> int:
    """Link a pull request to a card. With no URL, refresh its state, checks and review."""
    from flowplan.board.github import pulls

    store = open_store()
    if url:
        return report_write(store, pulls.link(store, which, url), as_json, "Linked", which)
    outcome, read = pulls.refresh(store, which)
    if which:
        return report_write(store, outcome, as_json, "Refreshed", which)
    board = outcome.board
    cards = views.summaries(board, (board.cards[key] for key in read))
    _warn(board.warnings, as_json)
    text = for_reader("\n".join(map(view_text.row, cards))) or "No card has an open pull request."
    return show(as_json, {"cards": cards, "warnings": board.warnings}, lambda: text)


def _warn(warnings: list[str], as_json: bool) -> None:
    if warnings and not as_json:
        warn("\n".join(warnings))
