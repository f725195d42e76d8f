"""Where a card stands between its agent and its person, and the person's handing it back."""

from functools import lru_cache
from typing import Literal

from flowplan.board import card_plans, checklists, claims, offers, questions, todo, views
from flowplan.board.card import FEATURE, Card
from flowplan.board.draft import Draft
from flowplan.board.store import Store
from flowplan.documents import features
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.git import checkout
from flowplan.git.repo import Repo, literal
from flowplan.project.errors import Conflict, FlowError
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings
from flowplan.shell.history import History

State = Literal["idle", "bot-running", "bot-done", "human-pending", "human-done", "archived"]

_SIGNED_OFF = "The HUMAN part is done."


def cards(board: Draft) -> list[Card]:
    """Those that can be played, so no feature and no decision."""
    return [card for card in board.cards.values() if card.source != FEATURE and card.kind == "task"]


def live_runs(project: Project) -> set[str]:
    """The names of the runs that a process of this clone is at."""
    owned = (path.parent.name for path in project.state.glob("features/*/owner.json"))
    live = {name for name in owned if ownership.is_driven(Run(project, name))}
    # A command that was only just launched owns nothing yet.
    return live | {record.feature for record in History(project).find(-1, status="running")}


def playing(store: Store, board: Draft) -> dict[str, str]:
    """The cards that are being played in this clone, each with the name of its run."""
    live = set(filter(features.is_for_board, live_runs(store.project)))
    if not live:
        return {}
    found = dict.fromkeys(offers.in_turn(store) if card_plans.TURN in live else (), card_plans.TURN)
    names = {card.id: card_plans.run_name(card) for card in cards(board)}
    return found | {key: name for key, name in names.items() if name in live}


def state(store: Store, board: Draft, card: Card, *, played: bool) -> State:
    if card.archived:
        return "archived"
    if played:
        return "bot-running"
    column = board.column(card)
    if column == "review" or card.blocked_for.startswith(questions.ASKS):
        return "human-pending"
    if column != "done" and card.outside and card.outside.open_items:
        return "idle"  # Known without reading the file.
    found = items(store, card)
    if column != "done" and (todo.BOT, False) in found:
        return "idle"
    if column != "done" and (todo.HUMAN, False) in found:
        return "human-pending"
    if any(section == todo.HUMAN for section, _ in found) or card.summary == _SIGNED_OFF:
        return "human-done"
    return "bot-done" if column == "done" else "idle"


def finish_human_part(store: Store, which: str) -> list[str]:
    """Tick the open HUMAN items, and close the card if it waits in Review. Gives warnings."""
    board = store.read().board
    offers.require_task(card := board.find(which))
    if card.archived or card.id in playing(store, board):
        why = "is archived. Restore it" if card.archived else "is being played. Wait for that"
        raise Conflict(f"{card.name} {why} first.")
    waiting = [item.key for item in todo.parse(views.text_of(store, card)).open(todo.HUMAN)]
    warnings: list[str] = checklists.check(store, card.id, waiting)["warnings"] if waiting else []
    if card.progress == "review":
        warnings += store.write(claims.close, card.id, _SIGNED_OFF).board.warnings
    repo = Repo(store.project.checkout)
    commits = card.file and load_settings(store.project).commit
    if commits and checkout.uncommitted(repo, *literal([card.file])):
        message = f"Finish the HUMAN part of {card.name}"
        if reason := checkout.under_way(repo) or _refusal(repo, card.file, message):
            warnings.append(f"{card.file} is ticked, but not committed: {reason}")
    return warnings


def _refusal(repo: Repo, path: str, message: str) -> str:
    code, out, err = checkout.commit_paths(repo, [path], message)
    return ((err or out).strip()[-400:] or "a git hook refused it.") if code else ""


def items(store: Store, card: Card) -> set[tuple[str, bool]]:
    """The kinds that it has: a section, and whether it is ticked."""
    try:
        return _kinds_in(views.text_of(store, card))
    except (FlowError, OSError):  # The board's notices say what is wrong with the file.
        return set()


@lru_cache(20_000)
def _kinds_in(text: str) -> set[tuple[str, bool]]:
    return {(item.section, item.done) for item in todo.parse(text).items}
