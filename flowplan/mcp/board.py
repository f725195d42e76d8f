"""The board's tools. None approves, shares or starts anything, and card text is fenced."""

from collections.abc import Callable, Sequence
from typing import Annotated

import mcp.types as types
from pydantic import Field

from flowplan.board import claims, editing, view_text, views
from flowplan.board.store import Store, View
from flowplan.mcp.calls import Call
from flowplan.mcp.tools import Group
from flowplan.project.errors import Conflict, FlowError, Refused

tools = Group()

# A shared board is on a remote, and other people write it. Its timeline loses nothing.
_READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=True)
_ADDS = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=True)
_LONGEST = 20_000  # Characters. Cut here, since a cut by the server would leave the fence open.

Agent = Annotated[str, Field(description="Act under this name")]


@tools.add(_READS)
def board_pull(call: Call, agent: Agent = "", dir: str = "") -> str:
    """My handoffs, cards and mentions, and the decisions that wait."""
    view = (store := Store(call.project(dir), agent)).read()
    return _read(call, view, view_text.pull(views.pull(store, view.board)), "Nothing waits.")


@tools.add(_READS)
def board_list(
    call: Call,
    status: Annotated[str, Field(description="todo, doing, blocked, review or done")] = "",
    area: str = "",
    milestone: str = "",
    assignee: str = "",
    dir: str = "",
) -> str:
    """The board's cards by column, best first."""
    view = Store(call.project(dir)).read()
    columns = status.split(",") if status else ()
    found = views.listing(
        view.board, status=columns, area=area, milestone=milestone, assignee=assignee
    )
    most = view_text.MOST_ROWS * (5 if status else 1)
    return _read(call, view, view_text.columns(found, most), "No card matches.")


@tools.add(_READS)
def board_search(call: Call, query: str, dir: str = "") -> str:
    """Find cards by their titles, text and comments."""
    view = (store := Store(call.project(dir))).read()
    found = views.search(store, view.board, query)
    return _read(call, view, view_text.matches(found), "No card matches.")


@tools.add(_READS)
def board_show(call: Call, id: str, dir: str = "") -> str:
    """A card or decision, with its text and timeline."""
    view = (store := Store(call.project(dir))).read()
    return _read(call, view, view_text.details(views.details(store, view.board, id)))


@tools.add(_READS)
def board_status(call: Call, dir: str = "") -> str:
    """Each column's count, who is at work, and the latest events."""
    view = (store := Store(call.project(dir))).read()
    latest = view_text.log(views.log(store, view.board, limit=10))
    return _read(call, view, f"{view_text.status(views.status(view.board))}\n\n{latest}")


@tools.add(_ADDS)
def board_claim(
    call: Call, id: str, files: Sequence[str] = (), agent: Agent = "", dir: str = ""
) -> str:
    """Claim a card before working on it, or renew your claim. Warns if `files` are claimed."""
    return _write(call, dir, agent, "Claimed", claims.claim, id, files=files, resume=True)


@tools.add(_ADDS)
def board_next(call: Call, agent: Agent = "", dir: str = "") -> str:
    """Claim the best free card."""
    return _write(call, dir, agent, "Claimed", claims.take_next)


@tools.add(_ADDS)
def board_comment(call: Call, id: str, text: str, agent: Agent = "", dir: str = "") -> str:
    """Comment on a card. @to:NAME mentions someone."""
    return _write(call, dir, agent, "Commented on", editing.comment, id, text)


@tools.add(_ADDS)
def board_close(call: Call, id: str, summary: str, agent: Agent = "", dir: str = "") -> str:
    """Close a card that you have claimed, saying what was done."""
    return _write(call, dir, agent, "Closed", claims.close, id, summary)


def _read(call: Call, view: View, text: str, empty: str = "") -> str:
    return _fenced(call, [*view_text.notices(view), text or empty])


def _write(
    call: Call,
    dir: str,
    agent: str,
    did: str,
    operation: Callable[..., None],
    *args: str,
    **facts: object,
) -> str:
    store = Store(call.project(dir), agent)
    try:
        card = views.written(store, store.write(operation, *args, **facts))
    except (Conflict, Refused) as error:  # These quote titles, names and reasons.
        raise FlowError(f"Nothing was changed.\n{_fenced(call, [str(error)])}") from None
    about = view_text.details(card) if did == "Claimed" else view_text.row(card)
    return f"{view_text.did(did, card)}\n{_fenced(call, [*card['warnings'], about])}"


def _fenced(call: Call, lines: list[str]) -> str:
    text = str(call.masked("\n".join(lines)))  # Before the cut, which could halve a secret.
    if len(text) > _LONGEST:
        half = _LONGEST // 2
        text = f"{text[:half]}\n[Cut. `flowplan board` prints it all.]\n{text[-half:]}"
    return view_text.untrusted(text)
