"""Tokens and spend."""

from typing import Annotated

import typer

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.layout import find_project

app = typer.Typer()

By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WHAT",
        help="day, month, project, session, model, feature, stage or phase; several with commas.",
    ),
]
All = Annotated[bool, typer.Option("--all", help="Every project, not only this one.")]
Since = Annotated[
    str, typer.Option(metavar="DAY", help="The first day: 2026-03-31, today, yesterday or 7d.")
]
Until = Annotated[str, typer.Option(metavar="DAY", help="The last day.")]
Feature = Annotated[str, typer.Option(metavar="SLUG", help="Only this feature.")]
Session = Annotated[str, typer.Option(metavar="ID", help="Only this session, or its id's start.")]


@app.command()
def cost(
    by: By = None,
    everywhere: All = False,
    since: Since = "",
    until: Until = "",
    feature: Feature = "",
    session: Session = "",
    as_json: Json = False,
) -> int:
    """Show tokens and spend by day, project, session, model, feature or phase."""
    from flowplan.activity.cost import report
    from flowplan.activity.cost_text import cost_text

    found = report(
        find_project,
        by=by or (),
        everywhere=everywhere,
        since=since,
        until=until,
        feature=feature,
        session=session,
    )
    return show(as_json, found, lambda: cost_text(found))
