"""Operations on a card's text and fields.

An operation is a pure function of a draft. It may run several times, on fresher boards, and it
raises before it changes anything.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from flowplan.board.card import FEATURE, PRIORITIES, Card, handle, mentions, needs
from flowplan.board.draft import Draft
from flowplan.project.errors import BadInput, Conflict, NotFound

MOST_CHARACTERS = 65_536  # Of a body or a comment.
_LONGEST_LINE = 300
_UNTOLD = ("body", "blocked_by", "blocked_for")  # The timeline says only that they changed.
_PRIORITY_WORDS = dict(zip(("URGENT", "HIGH", "MEDIUM", "LOW"), PRIORITIES, strict=True))


def create(
    board: Draft,
    /,
    title: str,
    *,
    key: str = "",
    links: dict[str, str] | None = None,
    blocked_by: Sequence[str] = (),
    **fields: str,
) -> None:
    """`fields` are those of `edit`. A `key` becomes the id, and is filed at most once."""
    if key in board.cards:
        return
    card = new_card(board, fields | {"title": title})
    needed = [board.find(other).id for other in blocked_by]
    card = replace(card, id=key or card.id, links=links or {}, blocked_by=needed)
    board.put(card, "created", text=card.title, to=[handle(card.assignee)] * bool(card.assignee))


def create_all(board: Draft, cards: list[dict[str, Any]]) -> None:
    """In one push. Each has the arguments of `create`, with a key."""
    for one in cards:
        create(board, **one)


def new_card(board: Draft, fields: dict[str, str]) -> Card:
    # Named for the operation, so that it has one id however often that is tried.
    return Card(board.op[:12], author=board.actor.name, created=board.now, **_checked(fields))


def edit(
    board: Draft, /, which: str, *, blocked_by: Sequence[str] | None = None, **fields: str
) -> None:
    """Any of title, body, priority, area, due, milestone and assignee. Empty text clears one."""
    card, changes = board.find(which), _checked(fields)
    if changes.keys() & {"title", "body"}:
        _require_own_text(card)
    if blocked_by is not None:
        changes["blocked_by"] = [other.id for other in _may_wait_for(board, card, blocked_by)]
        changes |= {} if blocked_by else {"blocked_for": ""}
    changes = {name: value for name, value in changes.items() if getattr(card, name) != value}
    told = [name if name in _UNTOLD else f"{name}={value}" for name, value in changes.items()]
    named = [handle(changes["assignee"])] if changes.get("assignee") else []
    if changes:
        board.put(replace(card, **changes), "edited", text=", ".join(told), to=named)


def version(text: str) -> str:
    """Stands for a field's text, however a form has changed its line endings and outer space."""
    return hashlib.sha256("\n".join(text.strip().splitlines()).encode()).hexdigest()[:16]


def revise(board: Draft, which: str, fields: dict[str, str], seen: dict[str, str]) -> None:
    """An edit from a form, which was filled with the versions in `seen`.

    Only what was retyped is written, and never over what someone else has changed meanwhile.
    """
    card = board.find(which)
    typed = {name: text for name, text in fields.items() if version(text) != seen.get(name)}
    for name, text in typed.items():
        if version(getattr(card, name)) not in (seen.get(name), version(text)):
            raise Conflict(
                f"The {name} of {card.name} was changed while you edited it. "
                "Copy your text, and open the card again."
            )
    edit(board, card.id, blocked_by=None, **typed)


def rewrite(board: Draft, which: str, change: Callable[[str], str], kind: str, text: str) -> None:
    """Apply an edit to the body as it now stands, so that someone else's edit is kept."""
    _require_own_text(card := board.find(which))
    if (body := change(card.body)) != card.body:
        board.put(replace(card, **_checked({"body": body})), kind, text=text)
        if card.state == "done" and kind == "appended":
            board.warnings.append(f"{card.name} is closed. `flowplan board reopen` it for this.")


def comment(board: Draft, which: str, text: str) -> None:
    text = required(text, "A comment")
    board.put(board.find(which), "commented", text=text, to=mentions(text))


def ping(board: Draft, to: str, text: str) -> None:
    board.note("", "pinged", text=required(text, "A message"), to=[handle(required(to, "A name"))])


def remark(board: Draft, /, which: str, kind: str, **facts: Any) -> None:
    """A line on the timeline, such as a verification's result."""
    board.put(board.find(which), kind, **facts)


def link(board: Draft, which: str, links: dict[str, str]) -> None:
    """An empty value takes a link away."""
    card = board.find(which)
    if new := {name: value for name, value in links.items() if card.links.get(name, "") != value}:
        told = ", ".join(f"{name}={value}" for name, value in new.items())
        board.put(with_links(card, new), "linked", text=told)


def with_links(card: Card, links: dict[str, str]) -> Card:
    return replace(card, links={name: to for name, to in (card.links | links).items() if to})


def block(board: Draft, which: str, by: Sequence[str] = (), reason: str = "") -> None:
    others = _may_wait_for(board, card := board.find(which), by)
    if not (others or reason.strip()):
        raise BadInput("Say what blocks it: another card with --by, or a reason.")
    ids = list(dict.fromkeys([*card.blocked_by, *(other.id for other in others)]))
    told = ", ".join(filter(None, [*(other.name for other in others), reason.strip()]))
    blocked = replace(card, blocked_by=ids, blocked_for=bounded(reason) or card.blocked_for)
    board.put(blocked, "blocked", text=told, to=mentions(reason))


def unblock(board: Draft, which: str) -> None:
    card = board.find(which)
    if card.outside and card.outside.depends:
        board.warnings.append(f"{card.source} still has its `depends:` line.")
    if card.blocked_by or card.blocked_for:
        board.put(replace(card, blocked_by=[], blocked_for=""), "unblocked")


def archive(board: Draft, which: str, reason: str = "") -> None:
    card = board.find(which)
    if (claim := card.holder(board.now)) and not card.is_claimed_by(board.actor):
        raise Conflict(f"{claim['actor']} is working on {card.name}. `unclaim --force` it first.")
    if not card.archived:
        board.put(replace(card, archived=True, claim=None), "archived", text=bounded(reason))


def restore(board: Draft, which: str) -> None:
    if (card := board.find(which)).archived:
        board.put(replace(card, archived=False), "restored")


def close_sprint(board: Draft, milestone: str, following: str = "") -> None:
    """Finished cards leave the milestone. The others keep it, or move to the `following` one."""
    milestone, following = required(milestone, "A milestone"), one_line(following, "milestone")
    if not (cards := [card for card in board.live() if card.milestone == milestone]):
        raise NotFound(f"No card has the milestone {milestone!r}. See `flowplan board list`.")
    done = [card.id for card in cards if board.column(card) == "done"]
    carried = [card.id for card in cards if board.column(card) != "done"]
    moves = dict.fromkeys(done, "") | dict.fromkeys(carried if following else (), following)
    for key, to in moves.items():
        board.keep(replace(board.cards[key], milestone=to))
    board.note(
        "",
        "sprint_closed",
        text=f"{milestone}: {len(done)} of {len(cards)} done",
        done=done,
        carried=carried,
    )


def set_limit(board: Draft, most: int, *, each: bool = False) -> None:
    """Cards in Doing, for the board or for each actor. 0 lifts the limit."""
    if most < 0:
        raise BadInput("A limit cannot be negative. Use 0 for none.")
    board.settings["wip_each" if each else "wip"] = most
    board.note("", "limited", text=f"{most or 'no limit'}{' each' * each}")


def bounded(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"That is over the limit of {MOST_CHARACTERS:,} characters. Link to it.")
    return text.strip()


def required(text: str, what: str) -> str:
    if not text.strip():
        raise BadInput(f"{what} cannot be empty. Give it some words.")
    return bounded(text)


def one_line(text: str, what: str) -> str:
    if len(text := " ".join(text.split())) > _LONGEST_LINE:
        raise BadInput(f"The {what} is over {_LONGEST_LINE} characters. Use the body for more.")
    return text


def priority_of(text: str) -> str:
    word = text.strip().upper()
    if (priority := _PRIORITY_WORDS.get(word, f"P{word.removeprefix('P')}")) not in PRIORITIES:
        raise BadInput(f"{text!r} is no priority. Use P0 (first) to P3.")
    return priority


def _checked(fields: dict[str, str]) -> dict[str, Any]:
    found = {name: one_line(value, name) for name, value in fields.items() if name != "body"}
    if "title" in found:
        required(found["title"], "A title")
    if "priority" in found:
        found["priority"] = priority_of(found["priority"] or Card.priority)
    if found.get("due"):
        try:
            found["due"] = date.fromisoformat(found["due"]).isoformat()
        except ValueError:
            raise BadInput(f"{found['due']!r} is not a date. Write it as YYYY-MM-DD.") from None
    if "body" in fields:
        bounded(fields["body"])
        found["body"] = fields["body"]
    return found


def _require_own_text(card: Card) -> None:
    if card.source:
        place = "its documents" if card.source == FEATURE else "its TODO.md"
        raise BadInput(f"The text of {card.name} is in {place}. Edit it there.")
    if card.verdict:
        raise Conflict(f"{card.name} was {card.verdict} as it stands. Propose a new decision.")


def _may_wait_for(board: Draft, card: Card, named: Sequence[str]) -> list[Card]:
    others = {other.id: other for other in map(board.find, named)}
    if card.id in others:
        raise BadInput(f"{card.name} cannot wait for itself. Name another card.")
    for other in others.values():
        if card.id in _with_all_it_needs(board, other):
            raise BadInput(f"{other.name} waits for {card.name}, so neither could ever start.")
    return list(others.values())


def _with_all_it_needs(board: Draft, card: Card) -> set[str]:
    found, waiting = {card.id}, [card]
    while waiting:
        for key in set(needs(waiting.pop())) & board.cards.keys() - found:
            found.add(key)
            waiting.append(board.cards[key])
    return found
