"""What the board's verbs share: opening the store, and printing what came of it."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.main import get_current_context  # type: ignore[attr-defined]

from flowplan.board import view_text, views
from flowplan.board.store import Outcome, Store, View
from flowplan.cli.output import show, warn
from flowplan.project.layout import find_project

Id = Annotated[
    str, typer.Argument(metavar="ID", help="A number, an id or its start, or a TODO.md's folder.")
]


def option(metavar: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help)


def split(values: list[str] | None, mark: str = ",") -> list[str]:
    """An option that may be repeated, or hold several values."""
    return [part.strip() for value in values or () for part in value.split(mark) if part.strip()]


def open_store() -> Store:
    """As whoever --as or FLOWPLAN_AS names; otherwise as git's user."""
    said = get_current_context().meta
    return Store(find_project(), said.get("--as", ""), said.get("--persona", ""))


def for_reader(text: str) -> str:
    """Cards are other people's text, and what is not a terminal may be a model."""
    return text if sys.stdout.isatty() or not text else view_text.untrusted(text)


def report(
    view: View, as_json: bool, document: dict[str, Any], text: Callable[[], str], empty: str = ""
) -> int:
    """Print a read, and how fresh it is."""
    if not as_json:
        for notice in view_text.notices(view):
            warn(notice)
    return show(as_json, document | views.freshness(view), lambda: for_reader(text()) or empty)


def report_write(
    store: Store, outcome: Outcome, as_json: bool, did: str, which: str = "", *, whole: bool = False
) -> int:
    """Print `Claimed #3.` and the card. Give `which` if the write may have changed nothing."""
    document = views.written(store, outcome, which)
    if not as_json:
        for warning in document["warnings"]:
            warn(warning)
    head = view_text.did(did, document) if outcome.events else "Nothing needed changing."
    about = view_text.details if whole else view_text.row
    return show(as_json, document, lambda: f"{head}\n{for_reader(about(document))}")
