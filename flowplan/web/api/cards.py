"""The board's cards. Only `sync` and writes wait for the network."""

from dataclasses import replace
from typing import Annotated, cast

from pydantic import Field

from flowplan.board import card_plans, deck, deck_states, offers, overview, views
from flowplan.board.card import Card
from flowplan.board.overview import Overview
from flowplan.board.store import Store, View
from flowplan.executor.run import Run
from flowplan.project.errors import Conflict, Exit, FlowError, NotFound
from flowplan.project.layout import Project
from flowplan.web.api import shapes
from flowplan.web.api.features import cancel_feature
from flowplan.web.api.operations import Limit, Name, Offset, Resource, Text, page
from flowplan.web.launching import launch

api = Resource()

Id = Annotated[Name, Field(description="Such as `payments--stripe-webhook`, or a card's number.")]
Hint = Annotated[Text, Field(description="Advice for a card that has failed.")]
Yes = Annotated[bool, Field(description="Approve the cards' checks, as `--yes` does.")]
_CARD_FAILS = (Exit.NOT_FOUND, Exit.REFUSED, Exit.CONFLICT)


@api.get("/cards")
def list_cards(
    project: Project,
    status: shapes.Column | None = None,
    state: deck_states.State | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> shapes.Cards:
    """The cards with their states, best first. Archived ones only with `state=archived`."""
    store = Store(project)
    return _listing(store, *overview.look(store), limit, offset, status, state)


@api.get("/cards/{id:path}", Exit.NOT_FOUND, Exit.REFUSED)
def get_card(project: Project, id: Id) -> shapes.WholeCard:
    """One card, with its text, items and timeline."""
    board = overview.look(store := Store(project))[1].board
    card = _shown(project, board.find(id))
    played = card.id in deck_states.playing(store, board)
    state = deck_states.state(store, board, card, played=played)
    return cast(shapes.WholeCard, views.details(store, board, card.id) | {"state": state})


@api.post("/cards/{id:path}/human-done", *_CARD_FAILS)
def human_done(project: Project, id: Id) -> shapes.WholeCard:
    """Tick the card's HUMAN items, and close it if it is in Review.

    With the setting `commit`, its TODO.md is committed.
    """
    _shown(project, (store := Store(project)).read().board.find(id))
    warnings = deck_states.finish_human_part(store, id)
    return {**get_card(project, id), "warnings": warnings}


@api.post("/run", *_CARD_FAILS, status=202)
def play_card(project: Project, card_id: Id, hint: Hint = "", yes: Yes = False) -> shapes.Launched:
    """Have an agent do the card's open BOT items."""
    board = (store := Store(project)).read(fetch=False).board
    run = Run(project, card_plans.run_name(card := _shown(project, board.find(card_id))))
    if card.id in deck_states.playing(store, board):
        raise Conflict(f"{card.name} is being played already. Wait for that, or cancel it.")
    offers.playable(store, card, run)
    words = ["play", *_options(hint, yes), "--", card.id]
    return {**_launch(project, words, f"Play {card.name}", run.feature), "card_id": card.id}


@api.post("/run/{id:path}/cancel", *_CARD_FAILS)
def cancel_card(project: Project, id: Id) -> shapes.WholeCard:
    """Stop the play of a card, or the turn that has it. Its work is kept."""
    board = (store := Store(project)).read(fetch=False).board
    card = board.find(id)
    if not (run := deck_states.playing(store, board).get(card.id)):
        raise Conflict(f"{card.name} is not being played, so there is nothing to cancel.")
    cancel_feature(project, run)
    return get_card(project, card.id)


@api.post("/turn", Exit.REFUSED, Exit.CONFLICT, status=202)
def play_turn(
    project: Project, serial: bool = False, hint: Hint = "", yes: Yes = False
) -> shapes.Launched:
    """Assess the open cards, play them in waves, and update the docs."""
    if card_plans.TURN in deck_states.live_runs(project):
        raise Conflict("A turn is being played already. Wait for that, or cancel it.")
    words = ["turn", *_options(hint, yes), *["--serial"] * serial]
    return _launch(project, words, "Play a turn", card_plans.TURN)


@api.get("/deck")
def get_deck(project: Project, limit: Limit = 100, offset: Offset = 0) -> shapes.Deck:
    """The cards with their text, and what `.flowdeck/AGENT.md` tells agents."""
    store = Store(project)
    return _deck(store, *overview.look(store), limit, offset)


@api.post("/deck/sync")
def sync_deck(project: Project) -> shapes.Deck:
    """Fetch a shared board, send what is queued, and give the deck's first page.

    It never touches the checkout, so TODO.md files come with your own `git pull`.
    """
    synced = (store := Store(project)).read()
    seen, view = overview.look(store)
    # Only the fetch knows how it went. What it says of the deck's files may quote a hidden one.
    notices = view.notices if seen.withheld else synced.notices
    return _deck(store, seen, replace(view, offline=synced.offline, notices=notices), 100, 0)


def _shown(project: Project, card: Card) -> Card:
    if card.file:
        deck.require_shown(project, card.file)
    return card


def _options(hint: str, yes: bool) -> list[str]:
    return [f"--hint={hint}"] * bool(hint) + ["--yes"] * yes


def _launch(project: Project, words: list[str], label: str, run: str) -> shapes.Launched:
    return {"run": launch(project, ["board", *words], label=label, feature=run), "feature": run}


def _deck(store: Store, seen: Overview, view: View, limit: int, offset: int) -> shapes.Deck:
    found, project = _listing(store, seen, view, limit, offset), store.project
    notices = list(found["notices"])

    def read(source: str) -> str:
        """One bad file must not hide the rest."""
        try:
            deck.require_shown(project, source)
            return deck.text_of(project, source).removeprefix("\ufeff")
        except FlowError as error:
            if not isinstance(error, NotFound) and str(error) not in notices:
                notices.append(str(error))
            return ""

    cards = (view.board.cards[one["id"]] for one in found["cards"])
    raw = {card.id: read(card.file) if card.file else card.body for card in cards}
    context = read(str(project.prefix / deck.NOTES))
    return {**found, "raw": raw, "agent_context": context, "notices": notices}


def _listing(
    store: Store,
    seen: Overview,
    view: View,
    limit: int,
    offset: int,
    column: str | None = None,
    state: str | None = None,
) -> shapes.Cards:
    board = view.board
    playing = deck_states.playing(store, board)

    def state_of(card: Card) -> str:
        return seen.state(store, card, played=card.id in playing)

    found = [
        card
        for card in seen.tasks
        if card.archived == (state == "archived")
        if not column or board.column(card) == column
        if not state or state_of(card) == state
    ]
    cards, following = page(found, offset, limit)
    rows = [seen.summary(card) | {"state": state_of(card)} for card in cards]
    paged = {"cards": views.mark_local(store, rows), "total": len(found), "next": following}
    return cast(shapes.Cards, views.freshness(view) | paged)
