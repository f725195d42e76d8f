"""Holding a run's cards, and writing its outcome on them. Every function here can be repeated."""

import contextlib
import time
from dataclasses import replace
from functools import partial
from typing import Any

from flowplan.board import card_files, chores, claims, editing, questions, todo, verdicts
from flowplan.board.card import Card
from flowplan.board.card_plans import Facts
from flowplan.board.draft import Draft
from flowplan.board.steps import Job
from flowplan.board.store import Store
from flowplan.board.verdicts import Verdict
from flowplan.executor import closing
from flowplan.executor.run import Run
from flowplan.git.repo import literal
from flowplan.ladder import notes
from flowplan.project.errors import BadInput, Conflict, FlowError

# In the run's notes:
# holding  the verb that has claims on `held`, as `actor`, under the op `token`, last `renewed`
# over     for a run's id, the cards that it has finished with
# told     the id of the last run whose ending has reached its cards


def take(board: Draft, job: Job) -> None:
    """An operation. Only a person asks for a card that has failed to be tried again."""
    lifting = questions.ASKS if job.verb == "work" else (questions.ASKS, questions.FAILED)
    for card in map(board.find, job.taking):
        if card.progress == "review":
            raise Conflict(f"{card.name} is in Review. Close it, or `flowplan board reopen` it.")
        if card.blocked_for.startswith(lifting):
            board.cards[card.id] = replace(card, blocked_for="")
        claims.claim(board, card.id, resume=True, along=job.along)


def hold(store: Store, run: Run, job: Job) -> list[str]:
    """Returns the claims' warnings."""
    # First, so that a claim that a kill leaves is known for ours.
    notes.update(run, holding=job.verb, actor=job.name)
    outcome = store.write(partial(take, job=job))
    held, token = [card.id for card in outcome.cards], outcome.events and outcome.events[0]["op"]
    notes.update(run, held=held, token=token, renewed=time.time())
    return outcome.board.warnings


def is_holding(run: Run) -> str:
    """The verb whose claims have not been released, if any."""
    return str(notes.read(run).get("holding", ""))


def is_due(run: Run) -> bool:
    known = notes.read(run)
    return bool(known.get("holding")) and time.time() - known.get("renewed", 0) >= claims.RENEWAL


def renew(store: Store, run: Run) -> None:
    notes.update(run, renewed=time.time())  # Offline too: the lease outlasts a miss.
    with contextlib.suppress(FlowError):
        store.write(claims.renew)


def finished_cards(run: Run) -> list[str]:
    return list(notes.read(run).get("over", {}).get(run.state.id, [])) if run.history else []


def is_owed(run: Run) -> bool:
    """Whether a run was delivered, but its cards have not heard."""
    closed = bool(run.history) and run.state.ending == "closed"
    return closed and notes.read(run).get("told") != run.state.id


def settle(store: Store, run: Run) -> tuple[Draft, list[str]]:
    """For a run at rest. Returns the board, and warnings."""
    state, known = run.state, notes.read(run)
    facts, over = Facts.of(state), finished_cards(run)
    found = {key: verdicts.judge(state, run.feature, key, store.masker) for key in facts.cards}
    fresh = {key: verdict for key, verdict in found.items() if key not in over}
    warnings = card_files.write(store, run, list(fresh.values()))
    card_files.commit(store, run, list((fresh if state.here else found).values()))
    branch = state.kept_on[0] if state.kept_on and not state.here else ""

    def end(board: Draft) -> None:
        for key, verdict in fresh.items():
            if _is_held(board, key, known.get("token")):
                _end(board, key, verdict, facts.cards[key].asked_for, branch)
            elif verdict.over:
                board.warnings.append(f"The claim on {key} had ended, so the board was not told.")

    board = store.write(end).board
    over += [key for key, verdict in fresh.items() if verdict.over]
    notes.update(run, holding="", over={state.id: over}, told=state.ending and state.id)
    return board, warnings + board.warnings


def release(store: Store, run: Run) -> None:
    """Without a verdict: the run was interrupted, or never began."""
    known = notes.read(run)

    def end(board: Draft) -> None:
        for key in known.get("held", []):
            if _is_held(board, key, known["token"]):
                _unclaim(board, key, "")

    if known.get("holding") and not is_owed(run):
        store.write(end)
        notes.update(run, holding="")


def drop(store: Store, run: Run) -> None:
    """After an abandoned run, nothing of it holds a card up."""
    release(store, run)
    facts = Facts.of(run.state)
    withdrawn = partial(questions.close_others, pending="", answers={})
    if not (run.errand and run.errand.apart):
        for played in facts.cards.values():
            card_files.change(store, played.file, withdrawn)

    def lift(board: Draft) -> None:
        for card in filter(None, map(board.cards.get, facts.cards)):
            if card.blocked_for.startswith((questions.ASKS, questions.FAILED)):
                board.put(replace(card, blocked_for="", body=withdrawn(card.body)), "unblocked")

    store.write(lift)


def reopen(store: Store, run: Run) -> None:
    """After an undo, the items are open again."""
    state = [one for one in run.history if one.deliveries and one.ending == "undone"][-1]
    facts = Facts.of(state)

    def unticked(key: str, text: str) -> str:
        return verdicts.judge(state, run.feature, key, store.masker).withdrawn(text)

    files = {key: played.file for key, played in facts.cards.items() if played.file}
    for key, file in files.items():
        card_files.change(store, file, partial(unticked, key))
    if state.commit and state.here and files:
        with run.checkout_lock():
            closing.commit_here(run, literal(files.values()), f"docs: reopen {run.feature}")

    def again(board: Draft) -> None:
        for card in filter(None, map(board.cards.get, facts.cards)):
            left = [key for key in card.settled if key not in facts.cards[card.id].tasks]
            if facts.cards[card.id].tasks:
                card = editing.with_links(card, {} if state.here else {"branch": ""})
                opened = replace(card, state="open", summary="", settled=left)
                board.put(replace(opened, body=unticked(card.id, card.body)), "reopened")

    store.write(again)


def _is_held(board: Draft, key: str, token: Any) -> bool:
    card = board.cards.get(key)
    return bool(card and card.claim and card.claim["op"] == token)


def _end(board: Draft, key: str, verdict: Verdict, asked_for: str, branch: str) -> None:
    card = board.cards[key]
    if not verdict.file:
        card = board.keep(replace(card, body=verdict.applied(card.body)))
    more_to_do, wants_a_look = _left(card, verdict, asked_for)
    links = {"branch": branch} if branch else {}
    if not (verdict.over and verdict.settled):
        _unclaim(board, key, verdict.blocked_for)
    elif branch or (wants_a_look and not more_to_do):
        claims.review(board, key, text=verdict.summary, settled=verdict.settled, links=links)
        if verdict.failure:
            editing.block(board, key, reason=verdict.blocked_for)
    elif more_to_do:
        settled = [*card.settled, *verdict.settled]
        board.put(replace(card, settled=settled), "played", text=verdict.summary)
        _unclaim(board, key, verdict.blocked_for)
    else:
        claims.close(board, key, verdict.summary, settled=verdict.settled)


def _left(card: Card, verdict: Verdict, asked_for: str) -> tuple[bool, bool]:
    """Whether the card has work left for an agent, and whether it has any for a person."""
    if card.outside:
        unplayed = set(card.outside.open_items) - {*card.settled, *verdict.settled}
        return bool(unplayed), card.outside.column == "blocked"
    parsed, edited = todo.parse(card.body), False
    if chores.WHOLE in verdict.settled:
        with contextlib.suppress(BadInput):
            edited = chores.read(card, card.body).asked_for != asked_for
    return bool(parsed.open(todo.BOT) or verdict.failure), edited or bool(parsed.open(todo.HUMAN))


def _unclaim(board: Draft, key: str, blocked_for: str) -> None:
    """What people have set meanwhile stays: the assignee, and a block of their own."""
    before = board.cards[key]
    claims.unclaim(board, key, force=True, blocked_for=blocked_for)
    reason = before.blocked_for or blocked_for
    board.keep(replace(board.cards[key], assignee=before.assignee, blocked_for=reason))
