"""`board share`: the one step after which the board leaves this machine."""

import os
import time
from collections.abc import Callable

from flowplan.board import formats, merging
from flowplan.board.draft import Draft
from flowplan.board.index import Stored
from flowplan.board.link import LONG_PATIENCE
from flowplan.board.outbox import Call
from flowplan.board.store import WRITE_PATIENCE, Store, View
from flowplan.executor.ownership import refuse_agents
from flowplan.project.errors import BadInput, Conflict


def share(store: Store, confirm: Callable[[str], None]) -> View:
    """`confirm` is given what will happen, and raises to stop it."""
    refuse_agents(store.project, "share the board")
    link, branch = store.link, store.link.branch
    if not branch.has_remote:
        raise BadInput(f"There is no remote {branch.remote}. Add one with `git remote add`.")
    with store.lock():
        seen = branch.fetch(LONG_PATIENCE, whole=True) if branch.exists(WRITE_PATIENCE) else None
    if seen:
        link.require_board(seen)
    if question := _question(store, seen):
        confirm(question)
    with store.lock():
        stored = store.index.load()
        theirs = branch.fetch(LONG_PATIENCE) if seen else _start(store, stored.tip)
        if not theirs:
            raise Conflict(f"The board on {branch.remote} has just been deleted. Run this again.")
        link.require_board(theirs)
        if (mine := stored.tip) and not link.descends(theirs, mine):
            branch.repo.run("update-ref", f"refs/flowplan/boards/{mine[:12]}", mine)
            # A shared board may have been rewritten to remove something, which must not come back.
            if not link.shared:
                _queue_cards(store, stored)
        link.follow(theirs, mine)
        link.mark_shared(time.time())
    warnings = store.write(lambda board: None).board.warnings  # Sends what is queued.
    view = store.read(fetch=False)
    view.notices = list(dict.fromkeys(warnings + view.notices))
    return view


def _start(store: Store, mine: str | None) -> str:
    """The remote's tip once it has a board: this one, or that of whoever came a moment sooner."""
    branch = store.link.branch
    first = mine or store.commit(None, Draft({}, {}, store.actor, time.time(), lambda op: False))
    error = branch.push(first, None, LONG_PATIENCE)
    if theirs := branch.fetch(LONG_PATIENCE):
        return theirs
    if error and "exists; cannot create" in str(error):
        raise Conflict(
            f"Another branch of {branch.remote} is in the way of the name {branch.name}. "
            "Choose another with `flowplan config board_branch=NAME`, and commit that."
        )
    raise error or Conflict(f"{branch.remote} did not keep {branch.name}. Check its address.")


def _queue_cards(store: Store, stored: Stored) -> None:
    files = store.link.branch.read(stored.tip, map(formats.card_path, stored.cards))
    if any(map(formats.unknown_fields, files.values())):
        raise BadInput("Some cards here were written by a newer flowplan. Upgrade it.")
    cards = [formats.stored_fields(card) | {"body": card.body} for card in stored.cards.values()]
    call = Call(merging.adopt, [cards, store.index.events(), stored.settings], {})
    store.outbox.add(call, os.urandom(16).hex(), store.actor, time.time())


def _question(store: Store, theirs: str | None) -> str | None:
    branch, stored = store.link.branch, store.index.load()
    where = f"branch {branch.name} of {branch.remote}"
    if theirs and (not stored.tip or store.link.descends(theirs, stored.tip)):
        return None
    if theirs and store.link.shared:
        return (
            f"The board on {where} was rewritten. This clone will follow it, and keep its old "
            "copy under refs/flowplan/boards/."
        )
    renumbered = " A board is there already, so these cards get new numbers." if theirs else ""
    count = len(stored.cards)
    return (
        f"This pushes the board, with {count} card{'s' * (count != 1)}, its history and every "
        f"later change to {where}.{renumbered}\n"
        "Whoever can read that repository can read it, for good."
    )
