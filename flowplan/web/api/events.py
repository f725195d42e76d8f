"""The feed, as server-sent events."""

from typing import Annotated

from pydantic import Field
from sse_starlette import EventSourceResponse
from starlette.requests import Request

from flowplan.web.api.live import Live
from flowplan.web.api.operations import Resource

api = Resource()

NAMES = ("change", "state:change", "bot:output", "bot:done", "error")
_NAME = f"({'|'.join(NAMES)})"


@api.get("/events")
async def follow_events(
    request: Request,
    after: Annotated[str, Field(description="For a client that cannot send Last-Event-ID.")] = "",
    only: Annotated[str, Field(pattern=f"^{_NAME}(,{_NAME})*$")] = ",".join(NAMES),
) -> EventSourceResponse:
    """Server-sent events, replayed from the header Last-Event-ID.

    With no id, the first event is `ready`. If events were lost, the first is a `change` of every
    topic, with `"lost": true`.
    """
    live: Live = request.app.state.live
    if "state:change" in (names := only.split(",")):
        await live.states.start()
    # A browser that reconnects keeps the address, and adds the header.
    after = request.headers.get("last-event-id") or after
    return EventSourceResponse(live.feed.follow(after, names))
