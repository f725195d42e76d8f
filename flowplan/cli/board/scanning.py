"""Finding work for the board."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from flowplan.cli.board.shared import for_reader, open_store, option
from flowplan.cli.options import Json
from flowplan.cli.output import show, warn

app = typer.Typer()


def _source(name: str, help: str) -> Any:
    return typer.Option(f"--{name}/--no-{name}", help=help, show_default=False)


@app.command()
def scan(
    todos: Annotated[bool | None, _source("todos", "TODO and FIXME comments.")] = None,
    checks: Annotated[bool | None, _source("checks", "Failing lint, build and tests.")] = None,
    reviews: Annotated[bool | None, _source("reviews", "Open review findings.")] = None,
    agent: Annotated[bool, typer.Option("--agent", help="Also ask a model to look.")] = False,
    focus: Annotated[str, option("TEXT", "What the model looks for. Implies --agent.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most cards to file.")] = 20,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Look, but file nothing.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Trust commands that came through git.")
    ] = False,
    as_json: Json = False,
) -> int:
    """File cards for TODO comments, failing checks and open findings; or for those named."""
    from flowplan.board.scan.scanning import Scan
    from flowplan.cli.screen import Terminal
    from flowplan.project.templates import render

    asked = {"todos": todos, "checks": checks, "reviews": reviews}
    sources = {name for name, wanted in asked.items() if wanted}
    sources = sources or {name for name, wanted in asked.items() if wanted is None}
    sources |= {"agent"} if agent or focus else set()
    scanner = Scan(open_store(), Terminal(as_json=True), yes=yes)  # Progress goes to stderr.
    report = scanner.scan(sources, limit, dry_run=dry_run, focus=focus)
    if report.warnings and not as_json:
        warn("\n".join(report.warnings))
    return show(
        as_json, asdict(report), lambda: for_reader(render("scan_report", r=report)), report.code
    )
