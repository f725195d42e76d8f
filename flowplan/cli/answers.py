"""Commands that are a person's to give: answers, publishing, and taking work back."""

from typing import Annotated

import typer

from flowplan.cli.options import Feature, Json, Seen, Yes
from flowplan.cli.session import climb

app = typer.Typer()

Message = Annotated[
    str, typer.Option("--message", "-m", metavar="TEXT", help="Words for the agent.")
]
Phase = Annotated[str | None, typer.Option(metavar="ID", help="Answer only this phase.")]
Branch = Annotated[
    str | None, typer.Option(metavar="NAME", help="The remote branch to publish to.")
]


@app.command()
def approve(
    feature: Feature = None,
    message: Message = "",
    phase: Phase = None,
    branch: Branch = None,
    seen: Seen = None,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Show what waits for a person, say yes to it, and carry on."""
    return climb(
        lambda ladder: ladder.answer(feature, True, message, phase, branch, seen), as_json, yes
    )


@app.command()
def reject(
    feature: Feature = None,
    message: Message = "",
    phase: Phase = None,
    seen: Seen = None,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Say no to what waits. With a message, a plan goes back for its next version."""
    return climb(
        lambda ladder: ladder.answer(feature, False, message, phase, None, seen), as_json, yes
    )


@app.command()
def publish(
    feature: Feature = None,
    branch: Branch = None,
    seen: Seen = None,
    yes: Yes = False,
    as_json: Json = False,
) -> int:
    """Push a delivered feature. With pr=true, open its pull request too."""
    return climb(lambda ladder: ladder.publish_feature(feature, branch, seen), as_json, yes)


@app.command()
def cancel(feature: Feature = None, as_json: Json = False) -> int:
    """Stop whatever is working on a feature. All work is kept, and it can be resumed."""
    return climb(lambda ladder: ladder.cancel(feature), as_json)


@app.command()
def abandon(feature: Feature = None, yes: Yes = False, as_json: Json = False) -> int:
    """Drop a feature's run. Its work stays reachable under refs/flowplan/."""
    return climb(lambda ladder: ladder.abandon(feature), as_json, yes)


@app.command()
def undo(feature: Feature = None, yes: Yes = False, as_json: Json = False) -> int:
    """Take a delivery back, unless later edits are in the way."""
    return climb(lambda ladder: ladder.undo(feature), as_json, yes)
