"""The board as plain data, for every front. `view_text` puts each of these into words."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any

from flowplan.board import decisions, deck, todo
from flowplan.board.card import (
    COLUMNS,
    FEATURE,
    Card,
    Event,
    blocked_for,
    blockers,
    feature_id,
    handle,
    is_finished,
    needs,
    rank,
)
from flowplan.board.draft import Draft
from flowplan.board.editing import priority_of
from flowplan.board.store import Outcome, Store, View
from flowplan.project.errors import BadInput

Data = dict[str, Any]

DAY = 24 * 60 * 60
STALE_DAYS = 3
MENTION_DAYS = 14
_COLUMN_WORDS = {"in_progress": "doing", "in_review": "review", "backlog": "todo"}


def summary(board: Draft, card: Card) -> Data:
    """A card in a list."""
    held = card.holder(board.now)
    return {
        "id": card.id,
        "name": card.name,
        "num": card.num or None,
        "title": card.title,
        "status": board.column(card),
        "kind": card.kind,
        "priority": card.priority,
        "area": card.area,
        "due": card.due,
        "milestone": card.milestone,
        "assignee": card.assignee,
        "claimed_by": held["actor"] if held else "",
        "blocked_by": [other.name for other in blockers(card, board.cards)],
        "blocked_for": blocked_for(card, board.cards),
        "source": card.source,
        "links": card.links,
        "archived": card.archived,
    }


def details(store: Store, board: Draft, which: str) -> Data:
    """All of one card."""
    card = board.find(which)
    body = text_of(store, card)
    more = ("author", "created", "updated", "claim", "handoff", "reviewer", "summary", "verdict")
    return {
        **mark_local(store, [summary(board, card)])[0],
        **{name: getattr(card, name) for name in more},
        "parent": board.cards[card.parent].name if card.parent in board.cards else "",
        "blocks": [other.name for other in board.live() if card.id in needs(other)],
        "body": body,
        "items": [
            {"number": number, "section": item.section, "text": item.text, "done": item.done}
            for number, item in enumerate(todo.parse(body).items, 1)
        ],
        "timeline": log(store, board, card.id)["events"],
    }


def mark_local(store: Store, cards: list[Data]) -> list[Data]:
    """Give `local_only` to those whose TODO.md was never pushed."""
    unpushed = deck.local_only(store.project, (card["source"] for card in cards))
    return [card | {"local_only": True} if card["source"] in unpushed else card for card in cards]


def text_of(store: Store, card: Card) -> str:
    """Its body, or its TODO.md if this checkout has that."""
    if card.file:
        return deck.text_of(store.project, card.file).removeprefix("\ufeff")
    return card.body


def written(store: Store, outcome: Outcome, which: str = "") -> Data:
    """The card that a write was about."""
    card = details(store, outcome.board, outcome.cards[0].id if outcome.cards else which)
    return card | {"queued": outcome.queued, "warnings": outcome.board.warnings}


def freshness(view: View) -> Data:
    names = ("shared", "offline", "synced", "queued", "notices")
    return {name: getattr(view, name) for name in names}


def listing(board: Draft, *, archived: bool = False, **filters: Any) -> Data:
    """Every card that passes the filters, which are those of `tests`, best first."""
    cards = [card for card in board.cards.values() if card.archived == archived]
    for passes in tests(board, **filters):
        cards = list(filter(passes, cards))
    return {"cards": summaries(board, once(cards))}


def tests(
    board: Draft,
    *,
    status: Sequence[str] = (),
    priority: str = "",
    area: str = "",
    milestone: str = "",
    assignee: str = "",
    mine: bool = False,
    overdue: bool = False,
) -> list[Callable[[Card], bool]]:
    """One for each filter that is given."""
    columns, priority = [_column_of(word) for word in status], priority and priority_of(priority)
    filters: list[tuple[object, Callable[[Card], bool]]] = [
        (columns, lambda card: board.column(card) in columns),
        (priority, lambda card: card.priority == priority),
        (area, lambda card: card.area.casefold() == area.casefold()),
        (milestone, lambda card: card.milestone == milestone),
        (assignee, lambda card: _is_assigned(board, card, assignee)),
        (mine, lambda card: _is_mine(board, card)),
        (overdue, lambda card: is_overdue(board, card)),
    ]
    return [passes for asked, passes in filters if asked]


def search(store: Store, board: Draft, query: str, *, archived: bool = False) -> Data:
    """Cards that have every word, in their title, text or comments. Titles that do come first."""
    if not (words := query.casefold().split()):
        raise BadInput("Say what to search for.")
    said: dict[str, list[str]] = {}
    for event in events(store, board):
        if event["kind"] not in ("created", "edited", "proposed"):  # Those repeat old titles.
            said.setdefault(event["card"], []).append(str(event.get("text", "")))
    found = []
    for card in sorted(board.cards.values() if archived else board.live(), key=rank):
        text = "\n".join([card.title, text_of(store, card), *said.get(card.id, ())])
        if all(map(text.casefold().__contains__, words)):
            lines = text.splitlines()
            best = max(lines, key=lambda line: sum(map(line.casefold().__contains__, words)))
            found.append(summary(board, card) | {"match": "" if best == card.title else best})
    return {"cards": sorted(found, key=lambda card: bool(card["match"]))}


def pull(store: Store, board: Draft) -> Data:
    """What waits for this actor, most pressing first."""
    me = board.actor
    unfinished = [card for card in board.live() if board.column(card) != "done"]
    handed = [
        card
        for card in unfinished
        if card.handoff and me.is_named(card.assignee) and not card.holder(board.now)
    ]
    apart = {card.id for card in handed}
    mine = (card for card in unfinished if _is_mine(board, card) and card.id not in apart)
    mentions = [
        event
        for event in store.index.events(since=board.now - MENTION_DAYS * DAY, naming=True)
        if event["kind"] not in ("created", "edited", "handed_off")  # Those are among my cards.
        and isinstance(event["to"], list)
        and any(me.is_named(str(name)) for name in event["to"])
    ]
    return {
        "actor": me.name,
        "persona": me.persona,
        "handoffs": [summary(board, card) | {"handoff": card.handoff} for card in handed],
        "mine": sorted(summaries(board, mine), key=lambda card: not card["claimed_by"]),
        "mentions": _named(board, reversed(mentions)),
        "overdue": summaries(board, (card for card in unfinished if is_overdue(board, card))),
        "stale": summaries(board, (card for card in unfinished if _is_stale(board, card))),
        "decisions": pending(board)["decisions"],
    }


def status(board: Draft) -> Data:
    columns = [board.column(card) for card in once(board.live())]
    counts = {name: columns.count(name) for name in COLUMNS}
    active: dict[str, Data] = {}
    for card in board.live():
        if held := card.holder(board.now):
            blank = {"actor": held["actor"], "persona": held["persona"], "seen": 0, "cards": []}
            one = active.setdefault(held["actor"], blank)
            one["seen"] = max(one["seen"], held["until"] - held["lease"])
            one["cards"].append(card.name)
    return {
        "columns": counts,
        "active": list(active.values()),
        "limits": {key: board.settings.get(key, 0) for key in ("wip", "wip_each")},
        "decisions": len(decisions.pending(board)),
    }


def pending(board: Draft) -> Data:
    cards = sorted(decisions.pending(board), key=rank)
    return {
        "decisions": [
            summary(board, card) | {"author": card.author, "created": card.created}
            for card in cards
        ]
    }


def log(
    store: Store, board: Draft, which: str = "", *, since: float | None = None, limit: int = -1
) -> Data:
    """The newest `limit` events of a card or of the board, oldest first."""
    card = board.find(which).id if which else None
    return {"events": _named(board, events(store, board, card, since, limit))}


def changes(store: Store, board: Draft, since: float) -> Data:
    happened = log(store, board, since=since)
    ids = {event["card"] for event in happened["events"]} & board.cards.keys()
    return {"since": since, "cards": summaries(board, map(board.cards.__getitem__, ids))} | happened


def standup(store: Store, board: Draft, since: float, weeks: int = 0) -> Data:
    """`velocity` counts the cards closed in each of the last weeks, oldest first."""
    closed = {
        event["card"]: event["at"]
        for event in events(store, board, since=min(since, board.now - weeks * 7 * DAY))
        if event["kind"] == "closed"
        and (card := board.cards.get(event["card"]))
        and board.column(card) == "done"
    }
    done = (board.cards[key] for key, at in closed.items() if at >= since)
    ages = [int(max(0, board.now - at) // (7 * DAY)) for at in closed.values()]
    under_way = listing(board, status=("doing", "blocked", "review"))["cards"]
    return {
        "since": since,
        "done": summaries(board, done),
        **{
            name: [card for card in under_way if (card["status"], card["kind"]) == (name, "task")]
            for name in ("doing", "blocked", "review")
        },
        **pending(board),
        "velocity": [ages.count(age) for age in reversed(range(weeks))],
    }


def sprint(outcome: Outcome) -> Data:
    """What `close_sprint` found."""
    board, (event,) = outcome.board, outcome.events
    return {
        part: summaries(board, (board.cards[key] for key in event.get(part, ())))
        for part in ("done", "carried")
    }


def summaries(board: Draft, cards: Iterable[Card]) -> list[Data]:
    return [summary(board, card) for card in sorted(cards, key=rank)]


def events(
    store: Store, board: Draft, card: str | None = None, since: float | None = None, limit: int = -1
) -> list[Event]:
    """With those that are queued, or newer than the index."""
    found = store.index.events(card=card, since=since, limit=limit)
    known = {event["op"] for event in found}
    found += [
        event
        for event in board.events
        if event["op"] not in known and card in (None, event["card"])
        if event["at"] >= (since or 0)
    ]
    return found[-limit:] if limit > 0 else found


def _named(board: Draft, events: Iterable[Event]) -> list[Event]:
    cards = board.cards
    return [e | {"name": cards[e["card"]].name if e["card"] in cards else ""} for e in events]


def _column_of(word: str) -> str:
    word = word.strip().lower()
    if (column := _COLUMN_WORDS.get(word.replace("-", "_"), word)) not in COLUMNS:
        raise BadInput(f"There is no column {word!r}. Use {', '.join(COLUMNS)}.")
    return column


def once(cards: list[Card]) -> list[Card]:
    """A promoted card stands for its feature, for as long as it follows it."""
    followed = {feature_id(c) for c in cards if FEATURE in c.links and not is_finished(c)}
    return [card for card in cards if card.id not in followed]


def _is_assigned(board: Draft, card: Card, name: str) -> bool:
    if name == "me" or board.actor.is_named(name):
        return board.actor.is_named(card.assignee)
    return handle(card.assignee) == handle(name)


def _is_mine(board: Draft, card: Card) -> bool:
    me = board.actor
    if card.progress == "review" and me.is_named(card.reviewer):
        return True
    return bool(card.claim and card.claim["actor"] == me.name) or me.is_named(card.assignee)


def is_overdue(board: Draft, card: Card) -> bool:
    late = card.due and card.due < date.fromtimestamp(board.now).isoformat()
    return bool(late) and board.column(card) != "done"


def _is_stale(board: Draft, card: Card) -> bool:
    """Its claim has lapsed, or it was begun and nothing has been said of it for days."""
    if card.claim and not card.holder(board.now):
        return True
    begun = card.claim or (card.progress == "review" and card.kind == "task")
    return bool(begun) and board.now - card.updated > STALE_DAYS * DAY
