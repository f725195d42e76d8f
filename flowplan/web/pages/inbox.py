"""One list of all that waits for a person. The open item is answered where it stands."""

from typing import Any

from starlette.responses import PlainTextResponse, Response

from flowplan.board import checklists, inbox, overview, todo, views
from flowplan.board.store import Store
from flowplan.ladder import answering
from flowplan.project.errors import BadInput, FlowError, Refused
from flowplan.project.secrets import Masker
from flowplan.web import feature_actions, feature_views
from flowplan.web.routing import Done, Section, Visit

section = Section()

PER_PAGE = 25


@section.page("/inbox/count")
def count(visit: Visit) -> Response:
    return PlainTextResponse(str(len(inbox.items(visit.project)) or ""))


@section.page("/inbox")
def listing(visit: Visit) -> Response:
    project = visit.project
    everything, masker = inbox.items(project), Masker(project)
    rows, page, has_more = visit.paged(everything, PER_PAGE)
    asked = (row for row in rows if f"{row.source}:{row.name}" == visit.query.get("open"))
    opened = next(asked, rows[0] if rows else None)
    try:
        details = _details(visit, opened, masker) if opened else {}
    except FlowError as error:  # One unreadable item must not hide the others.
        details = {"error": masker.mask(str(error))}
    return visit.show(
        "inbox/list.html",
        rows=[(row, masker.mask(row.title)) for row in rows],
        opened=opened,
        details=details,
        total=len(everything),
        page=page,
        has_more=has_more,
    )


def _details(visit: Visit, item: inbox.Item, masker: Masker) -> dict[str, Any]:
    project = visit.project
    if item.source == "feature":
        return feature_views.situation(feature_actions.find(project, item.name))
    if item.source == "settings":
        pulled = answering.pulled_settings(project)
        return {"pulled": masker.mask_all(pulled), "seen": answering.digest(pulled)}
    store = Store(project)
    card = (seen := overview.look(store)[0]).view.board.find(item.name)
    if card.id in seen.withheld:
        raise Refused(seen.withheld[card.id])
    parsed = todo.parse(text := views.text_of(store, card))
    return {
        "card": card,
        "text": masker.mask(text),
        "asked": [(one.key, masker.mask(one.text)) for one in parsed.open(todo.HUMAN)],
        "mine": store.actor.is_named(card.author),
        "seen": inbox.digest(card),
    }


@section.action("/inbox/settings")
def confirm_settings(visit: Visit) -> Done:
    answering.confirm_pulled(visit.project, visit.field("seen"))
    return Done("The settings are confirmed for this clone.")


@section.action("/inbox/verdict")
def give_verdict(visit: Visit) -> Done:
    if (verdict := visit.field("verdict")) not in ("approve", "reject"):
        raise BadInput("The verdict must be approve or reject.")
    which, seen, words = map(visit.field, ("card", "seen", "message"))
    Store(visit.project).write(inbox.judge, which, seen, yes := verdict == "approve", words)
    return Done("Approved." if yes else "Sent back.")


@section.action("/inbox/tick")
def tick(visit: Visit) -> Done:
    store, note = Store(visit.project), visit.field("message")
    checklists.check(store, visit.field("card"), [visit.field("item")], note=note)
    return Done("Ticked.")
