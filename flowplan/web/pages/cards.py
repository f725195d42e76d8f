"""What can be done on the board. Each is the operation of the `flowplan board` verb."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from flowplan.board import (
    card_plans,
    checklists,
    claims,
    decisions,
    editing,
    moves,
    view_text,
    views,
)
from flowplan.board.store import Store
from flowplan.executor import trust
from flowplan.executor.ownership import refuse_agents
from flowplan.project.errors import BadInput, Conflict, Paused, ServiceDown
from flowplan.project.settings import load_settings
from flowplan.web.launching import launch
from flowplan.web.routing import Done, Section, Visit

section = Section()

_FRESH = 20  # Seconds. Several open tabs ask the remote no more often than one.
_FIELDS = ("title", "body", "priority", "area", "due", "milestone", "assignee")
# What was done, the operation, and its name for the text that was typed.
_VERBS: dict[str, tuple[str, Callable[..., None], str]] = {
    "comment": ("Commented on", editing.comment, "text"),
    "claim": ("Claimed", claims.claim, ""),
    "unclaim": ("Released", claims.unclaim, ""),
    "force": ("Released", partial(claims.unclaim, force=True), ""),
    "close": ("Closed", claims.close, "summary"),
    "reopen": ("Reopened", claims.reopen, "reason"),
    "unblock": ("Unblocked", editing.unblock, ""),
    "archive": ("Archived", editing.archive, ""),
    "restore": ("Restored", editing.restore, ""),
    "approve": ("Approved", partial(decisions.decide, approved=True), "reason"),
    "reject": ("Rejected", partial(decisions.decide, approved=False), "reason"),
}


@section.action("/board/create")
def create(visit: Visit) -> Done:
    fields = _fields(visit)
    return Done(_write(visit, "Created {}.", editing.create, fields.pop("title", ""), **fields))


@section.action("/board/move")
def move(visit: Visit) -> Done:
    to, facts = visit.field("to"), {name: visit.field(name) for name in ("text", "seen")}
    return Done(
        _write(visit, f"Moved {{}} to {to.title()}.", moves.move, visit.field("card"), to, **facts)
    )


@section.action("/board/edit")
def edit(visit: Visit) -> Done:
    seen = {name: visit.field(f"seen_{name}") for name in _FIELDS}
    said = _write(visit, "Edited {}.", editing.revise, visit.field("card"), _fields(visit), seen)
    return Done(said, go=f"/board?{visit.query}")


@section.action("/board/card")
def act(visit: Visit) -> Done:
    if (verb := visit.field("do")) not in _VERBS:
        raise BadInput(f"A card cannot be told to {verb!r}. Use {', '.join(_VERBS)}.")
    if verb in ("approve", "reject"):
        refuse_agents(visit.project, f"{verb} a decision")
    did, operation, text = _VERBS[verb]
    facts = {text: visit.field("text")} if text else {}
    return Done(_write(visit, f"{did} {{}}.", operation, visit.field("card"), **facts))


@section.action("/board/check")
def check(visit: Visit) -> Done:
    which, item, done = map(visit.field, ("card", "item", "done"))
    card = checklists.check(Store(visit.project), which, [item], done=bool(done))
    return Done(" ".join(card["warnings"]))


@section.action("/board/append")
def append(visit: Visit) -> Done:
    card = checklists.append(Store(visit.project), visit.field("card"), visit.field("text"))
    return Done(" ".join(card["warnings"]))


@section.action("/board/play")
def play(visit: Visit) -> Done:
    """`approved` is the version of the text whose checks the user was shown."""
    store, approved = Store(project := visit.project), visit.field("approved")
    card = store.read(fetch=bool(approved)).board.find(visit.field("card"))
    # The command decides. Looking here as well lets the user hear of a change at once.
    if approved and approved != editing.version(views.text_of(store, card)):
        raise Conflict(f"{card.name} has changed since you read its checks. Read them again.")
    if approved and (keys := trust.unconfirmed(project, load_settings(project))):
        raise Paused(f"Confirm the settings that came through git first: {', '.join(keys)}.")
    words = ["board", "play", *[f"--seen={approved}"] * bool(approved), "--", card.id]
    run = launch(project, words, label=f"Play {card.name}", feature=card_plans.run_name(card))
    return Done(f"Playing {card.name}, as run {run}.")


@section.action("/board/sync")
def sync(visit: Visit) -> Done:
    """With `routine`, no one asked, so nothing is said. The page shows the board's age."""
    store = Store(visit.project)
    if visit.field("routine"):
        if store.link.shared and time.time() - (store.link.synced or 0) > _FRESH:
            store.read()
        return Done()
    if (view := store.read()).offline:
        raise ServiceDown(" ".join(view_text.notices(view)))
    return Done(
        "Synced." if view.shared else "This board is local: `flowplan board share` shares it."
    )


def _fields(visit: Visit) -> dict[str, str]:
    return {name: visit.field(name) for name in _FIELDS if name in visit.form}


def _write(
    visit: Visit, did: str, operation: Callable[..., None], /, *args: Any, **facts: Any
) -> str:
    """`did` has a place for the card's name."""
    outcome = Store(visit.project).write(operation, *args, **facts)
    said = did.format(outcome.cards[0].name) if outcome.cards else "Nothing needed changing."
    queued = [view_text.QUEUED] * outcome.queued
    return " ".join([said, *queued, *outcome.board.warnings])
