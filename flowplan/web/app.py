"""The workbench's routes, put together."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from flowplan.project.errors import Exit, FlowError
from flowplan.project.layout import Project
from flowplan.web import api, pages
from flowplan.web.access import Access
from flowplan.web.routing import failure, refusal


def create_app(project: Project, token: str) -> Access:
    modules = (import_module(f"{pages.__name__}.{m.name}") for m in iter_modules(pages.__path__))
    app = Starlette(
        routes=[
            Mount("/api", routes=api.routes),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            *(route for module in modules for route in module.section.routes),
        ],
        exception_handlers={FlowError: failure, Exception: failure, HTTPException: _unroutable},
        lifespan=api.lifespan,
    )
    app.state.project = project
    return Access(app, token)  # Outermost, so that the answer to a fault of ours passes it too.


def _unroutable(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    missing = error.status_code == 404
    message = "There is nothing at this address." if missing else error.detail
    code = Exit.NOT_FOUND if missing else Exit.BAD_INPUT
    response = refusal(request, error.status_code, message, code)
    response.headers.update(error.headers or {})
    return response
