"""What the board's verbs share: opening the store, and printing what came of it."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.main import get_current_context  # type: ignore[attr-defined]

from flowplan.board import view_text, views
from flowplan.board.store import Outcome, Store, View
from flowplan.board.views import Data
from flowplan.cli.output import show, warn
from flowplan.project.layout import find_project

Id = Annotated[
    str, typer.Argument(metavar="ID", help="A number, an id or its start, or a TODO.md's folder.")
]
Reason = Annotated[str, typer.Argument(metavar="REASON")]


def option(metavar: str, help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help)


def split(values: list[str] | None, mark: str = ",") -> list[str]:
    """An option that may be repeated, or hold several values."""
    return [part.strip() for value in values or () for part in value.split(mark) if part.strip()]


def acting() -> tuple[str, str]:
    """What --as and --persona say."""
    said = get_current_context().meta
    return said.get("--as", ""), said.get("--persona", "")


def open_store() -> Store:
    """As whoever --as or FLOWPLAN_AS names; otherwise as git's user."""
    return Store(find_project(), *acting())


def for_reader(text: str) -> str:
    """Cards are other people's text, and what is not a terminal may be a model."""
    return text if sys.stdout.isatty() or not text else view_text.untrusted(text)


def warn_of(view: View, as_json: bool) -> None:
    for notice in () if as_json else view_text.notices(view):
        warn(notice)


def report(
    view: View, as_json: bool, document: Data, text: Callable[[], str], empty: str = ""
) -> int:
    """Print a read, and how fresh it is."""
    warn_of(view, as_json)
    return show(as_json, views.freshness(view) | document, lambda: for_reader(text()) or empty)


def report_card(
    card: Data, as_json: bool, head: str, about: Callable[[Data], str] = view_text.row
) -> int:
    """`card` is from `views.written`, and `head` is in flowplan's own words."""
    for warning in () if as_json else card["warnings"]:
        warn(warning)
    return show(as_json, card, lambda: f"{head}\n{for_reader(about(card))}")


def report_write(
    store: Store, outcome: Outcome, as_json: bool, did: str, which: str = "", *, whole: bool = False
) -> int:
    """Print `Claimed #3.` and the card. Give `which` if the write may have changed nothing."""
    card = views.written(store, outcome, which)
    head = view_text.did(did, card) if outcome.events else "Nothing needed changing."
    return report_card(card, as_json, head, view_text.details if whole else view_text.row)


def carry_out(
    did: str, which: str, as_json: bool, operation: Callable[..., None], /, **facts: Any
) -> int:
    """Apply an operation to the card `which`, and print that card."""
    store = open_store()
    return report_write(store, store.write(operation, which, **facts), as_json, did, which)
