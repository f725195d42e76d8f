"""`board share`: the one step after which the board leaves this machine."""

import os
import time
from collections.abc import Callable

from flowplan.board import formats, merging
from flowplan.board.draft import Draft
from flowplan.board.outbox import Call
from flowplan.board.store import Store, View
from flowplan.executor.ownership import refuse_agents
from flowplan.git import remotes
from flowplan.project.errors import BadInput

_PATIENCE = 120


def share(store: Store, confirm: Callable[[str], None]) -> View:
    """`confirm` is given what will happen, and raises to stop it."""
    refuse_agents(store.project, "share the board")
    link, branch = store.link, store.link.branch
    if not remotes.url(branch.repo, branch.remote):
        raise BadInput(f"There is no remote {branch.remote}. Add one with `git remote add`.")
    seen = branch.fetch(_PATIENCE)
    if question := _question(store, seen):
        confirm(question)
    with store.lock():
        theirs, stored = branch.fetch(_PATIENCE), store.index.load()
        mine = stored.tip
        if not theirs:
            empty = Draft({}, {}, store.actor, time.time(), lambda op: False)
            theirs = mine or store.commit(None, empty)
            if error := branch.push(theirs):
                raise error
        link.require_board(theirs)
        if mine and not branch.repo.is_ancestor(mine, theirs):
            branch.repo.run("update-ref", f"refs/flowplan/boards/{mine[:12]}", mine)
            # A shared board may have been rewritten to remove something, which must not come back.
            if not link.shared:
                cards = [formats.stored_fields(c) | {"body": c.body} for c in stored.cards.values()]
                call = Call(merging.adopt, [cards, store.index.events()], {})
                store.outbox.add(call, os.urandom(16).hex(), store.actor, time.time())
        branch.move(theirs, mine)
        link.mark_shared(time.time())
    return store.read()


def _question(store: Store, theirs: str | None) -> str | None:
    branch, stored = store.link.branch, store.index.load()
    where = f"branch {branch.name} of {branch.remote}"
    if theirs and (not stored.tip or branch.repo.is_ancestor(stored.tip, theirs)):
        return None
    if theirs and store.link.shared:
        return (
            f"The board on {where} was rewritten. This clone will follow it, and keep its old "
            "copy under refs/flowplan/boards/."
        )
    renumbered = " A board is there already, so they get new numbers." if theirs else ""
    return (
        f"This pushes the board's {len(stored.cards)} cards, their history and every later change "
        f"to {where}.{renumbered}\nWhoever can read that repository can read them, for good."
    )
