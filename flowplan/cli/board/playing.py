"""Playing cards."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flowplan.cli.board.shared import Id, acting, option, split
from flowplan.cli.options import Json, Seen
from flowplan.cli.session import climb
from flowplan.project.errors import BadInput

if TYPE_CHECKING:
    from flowplan.board.jobs import Job

app = typer.Typer()

Approve = Annotated[
    bool, typer.Option("--yes", "-y", help="Approve cards' checks, and settings that came by git.")
]
Hint = Annotated[str, option("TEXT", "Advice for a card that has failed.")]


def _job(verb: str, card: str = "", **wishes: Any) -> "Job":
    from flowplan.board.jobs import Job

    return Job(verb, card, *acting(), **wishes)


@app.command()
def play(
    which: Id, hint: Hint = "", seen: Seen = None, yes: Approve = False, as_json: Json = False
) -> int:
    """Have an agent do a card's open BOT items, or carry on with them."""
    return climb(lambda table: table.play(_job("play", which, hint=hint, seen=seen)), as_json, yes)


@app.command()
def flash(which: Id, yes: Approve = False, as_json: Json = False) -> int:
    """Have an agent put comments and questions on a card, and do none of it."""
    return climb(lambda table: table.play(_job("flash", which)), as_json, yes)


@app.command()
def turn(
    serial: Annotated[bool, typer.Option("--serial", help="One card at a time.")] = False,
    skip: Annotated[list[str] | None, option("PHASE", "Leave it out.")] = None,
    hint: Hint = "",
    yes: Approve = False,
    as_json: Json = False,
) -> int:
    """Assess the open cards, play them in waves, and update the docs."""
    job = _job("turn", serial=serial, skip=split(skip), hint=hint)
    return climb(lambda table: table.play(job), as_json, yes)


@app.command()
def promote(which: Id, yes: Approve = False, as_json: Json = False) -> int:
    """Make a feature of a card, starting with its discovery."""
    return climb(lambda table: table.play(_job("promote", which)), as_json, yes)


@app.command()
def work(
    count: Annotated[int | None, typer.Option(min=1, metavar="N", help="At most N cards.")] = None,
    budget: Annotated[float | None, option("USD", "Stop once this much is spent.")] = None,
    yes: Approve = False,
    as_json: Json = False,
) -> int:
    """Play free cards until none is left, each onto a branch of its own for review."""
    from flowplan.board.working import Worker

    if budget is not None and not 0 < budget < math.inf:
        raise BadInput("--budget takes dollars above 0, such as 7.50.")
    return climb(lambda table: Worker(table, _job("work")).work(count, budget), as_json, yes)
