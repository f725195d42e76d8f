"""The HTTP API: `routes` go under /api, and `lifespan` keeps its events coming."""

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from flowplan.web.api import cards, events, features, runs, server
from flowplan.web.api.live import lifespan
from flowplan.web.api.openapi import describe
from flowplan.web.api.operations import routes_of

__all__ = ["lifespan", "routes"]

_OPERATIONS = [*server.api, *cards.api, *features.api, *runs.api, *events.api]


def _description(request: Request) -> JSONResponse:
    return JSONResponse(describe(_OPERATIONS))


routes = [Route("/openapi.json", _description), *routes_of(_OPERATIONS)]
