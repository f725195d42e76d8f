"""A run's outcome in TODO.md files: in the checkout, in its commits, or on the run's branch."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from flowplan.board import (
    deck,
    todo,
)
from flowplan.board.store import Store
from flowplan.board.verdicts import Verdict
from flowplan.executor import closing
from flowplan.executor.run import Run
from flowplan.git import trees
from flowplan.git.repo import literal
from flowplan.project.errors import FlowError


def write(store: Store, run: Run, found: list[Verdict]) -> list[str]:
    if run.errand and run.errand.apart:
        return []
    if not run.state.here:  # The ticks go with the code, and only the questions here.
        found = [replace(verdict, ticks={}, discards={}) for verdict in found]
    return list(filter(None, (change(store, one.file, one.applied) for one in found)))


def change(store: Store, file: str, edit: Callable[[str], str]) -> str:
    """Returns a warning if the file has gone, or cannot be read."""
    try:
        if file:
            deck.change(store.project, file, edit)
    except FlowError as error:
        return f"{file} was not updated: {error}"
    return ""


def commit(store: Store, run: Run, found: list[Verdict]) -> None:
    state, message = run.state, f"docs: record {run.feature}"
    if not (found := [verdict for verdict in found if verdict.file and verdict.settled]):
        return
    with run.checkout_lock():
        if not state.here:
            closing.commit_on_branch(run, _ticked_tree(store, run, found), message)
        elif state.commit:
            closing.commit_here(run, literal(verdict.file for verdict in found), message)


def _ticked_tree(store: Store, run: Run, found: list[Verdict]) -> str:
    """The branch's own copies are ticked where they will do, so that it merges cleanly."""
    repo, top, entries = run.repo, str(run.state.top), []
    for verdict in found:
        text = repo.attempt("cat-file", "blob", f"{top}:{verdict.file}").out
        if not set(verdict.ticks) <= {item.key for item in todo.parse(text).items} or not text:
            if repo.ask("check-ignore", "--", verdict.file):
                continue
            with contextlib.suppress(FlowError):
                text = deck.text_of(store.project, verdict.file)
        if text:
            stored = ("hash-object", "-w", "--stdin", "--path", verdict.file)
            blob = repo.run(*stored, stdin=verdict.applied(text))
            entries.append(trees.Change(verdict.file, "M", "100644", blob))
    with trees.spare_index(repo) as spare:
        spare.run("read-tree", top)
        trees.set_entries(spare, entries)
        return spare.run("write-tree")
