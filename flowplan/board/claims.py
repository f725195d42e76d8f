"""Operations on who has a card: claims, their leases, and the ways that they end."""

import posixpath
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from flowplan.board import todo
from flowplan.board.card import FEATURE, Card, Claim, Handoff, blockers, handle, mentions, rank
from flowplan.board.draft import Draft
from flowplan.board.editing import bounded, one_line, required, with_links
from flowplan.project.errors import Conflict, LimitReached, NotFound, Refused

LEASE = 30 * 60
RENEWAL = 10 * 60  # Hosts ask for few pushes, so a lease is not renewed more often.


def claim(
    board: Draft,
    which: str,
    *,
    files: Sequence[str] = (),
    lease: float = LEASE,
    resume: bool = False,
    along: Collection[str] = (),
) -> None:
    """With `resume`, a claim that this checkout already has is no conflict.

    The cards in `along` are being taken too, and so do not block this one.
    """
    card = task_of(board, which)
    held = card.holder(board.now)
    if held and not card.is_claimed_by(board.actor):
        place = ", from another checkout" if held["actor"] == board.actor.name else ""
        raise Conflict(
            f"{card.name} is claimed by {held['actor']}{place}. Take another with "
            "`flowplan board next`, or `unclaim --force` it if it was abandoned."
        )
    if held and not resume:
        raise Conflict(f"You have claimed {card.name} already. `heartbeat` renews the lease.")
    if board.column(card) == "done":
        raise Conflict(f"{card.name} is done. `flowplan board reopen` it first.")
    waits = [other for other in blockers(card, board.cards) if other.id not in along]
    if waits or card.blocked_for:
        cause = f" by {', '.join(other.name for other in waits)}" * bool(waits)
        raise Conflict(f"{card.name} is blocked{cause}. `show` says why, and `unblock` frees it.")
    if not held:
        _require_room(board)
    paths = [posixpath.normpath(one_line(path, "path")) for path in files]
    board.warnings += _overlaps(board, card, paths)
    if card.assignee and not board.actor.is_named(card.assignee):
        board.warnings.append(f"{card.name} is assigned to {card.assignee}.")
    new = Claim(
        op=board.op,
        actor=board.actor.name,
        seat=board.actor.seat,
        persona=board.actor.persona,
        files=paths,
        since=board.now,
        lease=lease,
        until=board.now + lease,
    )
    lapsed = [handle(card.claim["actor"])] if card.claim and not held else []
    board.put(replace(card, claim=new, state="open"), "claimed", files=paths, to=lapsed)


def available(board: Draft) -> list[Card]:
    """What this actor could take now, best first."""
    found = (
        card
        for card in board.live()
        if card.kind == "task" and card.source != FEATURE and board.column(card) == "todo"
        if FEATURE not in card.links
        if card.outside or not card.source  # Else its file is on a branch that is not here.
        if not card.assignee or board.actor.is_named(card.assignee)
    )
    return sorted(found, key=rank)


def take_next(
    board: Draft,
    *,
    files: Sequence[str] = (),
    lease: float = LEASE,
    wanted: Callable[[Card], bool] = lambda card: True,
) -> None:
    if not (best := next(filter(wanted, available(board)), None)):
        raise NotFound("No card is free to take. `flowplan board status` shows where they are.")
    claim(board, best.id, files=files, lease=lease)


def renew(board: Draft, sooner_than: float = 0) -> None:
    """All of this actor's leases, but for long ones renewed in the last `sooner_than` seconds."""
    for card in board.live():
        if card.claim and card.is_claimed_by(board.actor):
            until = board.now + card.claim["lease"]
            if until - card.claim["until"] > min(sooner_than, card.claim["lease"] / 3):
                board.keep(replace(card, claim=card.claim | {"until": until}))


def heartbeat(board: Draft, which: str, sooner_than: float) -> None:
    """With `which`, it is an error to have lost that card."""
    if which:
        _require_held(board, board.find(which), "")
    renew(board, sooner_than)


def unclaim(
    board: Draft, which: str, *, force: bool = False, token: str = "", blocked_for: str = ""
) -> None:
    card = board.find(which)
    if not card.claim:
        raise Conflict(f"No one has claimed {card.name}, so there is nothing to release.")
    if not force:
        _require_held(board, card, token, "`unclaim --force` releases an abandoned card")
    holder = card.claim["actor"]
    assignee = "" if handle(card.assignee) == handle(holder) else card.assignee
    reason = bounded(blocked_for) or card.blocked_for
    board.put(
        replace(card, claim=None, assignee=assignee, blocked_for=reason),
        "unclaimed",
        text=bounded(blocked_for),
        to=[] if card.is_claimed_by(board.actor) else [handle(holder)],
    )


def close(
    board: Draft,
    which: str,
    summary: str,
    *,
    token: str = "",
    settled: Sequence[str] | None = None,
    links: dict[str, str] | None = None,
) -> None:
    """By its holder; or by anyone, from Review. `settled` defaults to all of a file's items."""
    card, summary = task_of(board, which), required(summary, "The summary")
    if card.progress == "done":
        raise Conflict(f"{card.name} is closed already. `flowplan board show` says by whom.")
    if card.progress != "review" or token:
        _require_held(board, card, token)
    ended = replace(_ended(card, settled, links), state="done", summary=summary)
    board.put(ended, "closed", text=summary, to=mentions(summary))


def review(
    board: Draft,
    which: str,
    *,
    reviewer: str = "",
    text: str = "",
    token: str = "",
    settled: Sequence[str] | None = None,
    links: dict[str, str] | None = None,
) -> None:
    card, text, reviewer = task_of(board, which), bounded(text), one_line(reviewer, "name")
    _require_held(board, card, token)
    waiting = replace(_ended(card, settled, links), state="review", reviewer=reviewer)
    named = [handle(reviewer)] * bool(reviewer) + mentions(text)
    board.put(waiting, "review_requested", text=text, to=named)


def reopen(board: Draft, which: str, reason: str = "", item: str = "") -> None:
    """A promoted card also parts from its feature.

    A body whose BOT items are all ticked gets `item`, or else the reason, as its next one.
    """
    card = task_of(board, which)
    if card.state == "open" and FEATURE not in card.links:
        step = f"Untick an item in {card.file}" if card.file else "Nothing was changed"
        raise Conflict(f"{card.name} was not closed or put up for review. {step}.")
    card = with_links(card, {FEATURE: ""})
    opened = replace(card, state="open", summary="", reviewer="", settled=[])
    listed = [one for one in todo.parse(card.body).items if one.section == todo.BOT]
    if listed and all(one.done for one in listed):
        if words := item or bounded(reason):
            opened = replace(opened, body=todo.add_item(card.body, todo.BOT, words))
        else:
            board.warnings.append(f"{card.name} has no open BOT item. `append` one to play it.")
    if card.outside and card.outside.column == "done":
        board.warnings.append(f"{card.file} is all ticked, so it stays Done. `append` an item.")
    board.put(opened, "reopened", text=bounded(reason), to=mentions(reason))


def hand_off(
    board: Draft,
    which: str,
    to: str,
    context: str,
    *,
    branch: str = "",
    questions: Sequence[str] = (),
    next_step: str = "",
) -> None:
    card, to = task_of(board, which), one_line(required(to, "The name"), "name")
    _require_held(board, card, "")
    handoff = Handoff(
        by=board.actor.name,
        to=to,
        context=required(context, "The context"),
        questions=[bounded(question) for question in questions if question.strip()],
        next_step=bounded(next_step),
    )
    card = with_links(card, {"branch": branch} if branch else {})
    passed = replace(card, claim=None, assignee=to, handoff=handoff)
    board.put(passed, "handed_off", text=handoff["context"], to=[handle(to)])


def task_of(board: Draft, which: str) -> Card:
    card = board.find(which)
    if card.source == FEATURE:
        raise Refused(f"{card.title} is a feature, and moves by its proofs. See `flowplan status`.")
    if card.kind == "decision":
        raise Refused(f"{card.name} is a decision. `flowplan board approve` or `reject` it.")
    if card.archived:
        raise Conflict(f"{card.name} is archived. `flowplan board restore` it first.")
    return card


def _require_held(
    board: Draft, card: Card, token: str, advice: str = "Leave a comment on it instead"
) -> None:
    """`token` is the claim's op, for a holder who may have lost it to a twin in this checkout."""
    if not card.claim:
        raise Refused(f"Claim {card.name} first: `flowplan board claim {card.typed}`.")
    if not card.is_claimed_by(board.actor) or token not in ("", card.claim["op"]):
        place = " in another checkout" if card.claim["actor"] == board.actor.name else ""
        raise Conflict(f"{card.name} is claimed by {card.claim['actor']}{place}. {advice}.")


def _ended(card: Card, settled: Sequence[str] | None, links: dict[str, str] | None) -> Card:
    if settled is None:
        settled = card.outside.open_items if card.outside else ()
    covered = list(dict.fromkeys([*card.settled, *settled]))
    card = with_links(card, links or {})
    return replace(card, claim=None, handoff=None, blocked_for="", settled=covered)


def _require_room(board: Draft) -> None:
    doing = (card.claim for card in board.live() if card.claim and board.column(card) == "doing")
    holders = [claim["actor"] for claim in doing]
    counts = {"wip": len(holders), "wip_each": holders.count(board.actor.name)}
    for key, whose in (("wip", "The board has"), ("wip_each", "You have")):
        if 0 < board.settings.get(key, 0) <= counts[key]:
            raise LimitReached(
                f"{whose} {counts[key]} in Doing, and the WIP limit is {board.settings[key]}. "
                "Finish or unclaim one, or raise it with `flowplan board limit`."
            )


def _overlaps(board: Draft, card: Card, paths: list[str]) -> list[str]:
    def covers(outer: str, inner: str) -> bool:
        return outer in (".", inner) or inner.startswith(f"{outer}/") or fnmatchcase(inner, outer)

    return [
        f"{path} overlaps {theirs}, which {held['actor']} has claimed for {other.name}."
        for other in board.live()
        if other.id != card.id and (held := other.holder(board.now))
        for theirs in held["files"]
        for path in paths
        if covers(path, theirs) or covers(theirs, path)
    ]
