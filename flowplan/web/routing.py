"""How a plain function becomes a page or an action, and an error an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from flowplan.project.errors import BadInput, Exit, FlowError
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.surprises import explained
from flowplan.web import rendering, traffic

T = TypeVar("T")

# 401 is the token's, and 5xx a fault of ours, so the other failures are a state of the project.
STATUS = dict.fromkeys(Exit, 409) | {Exit.BAD_INPUT: 400, Exit.NOT_FOUND: 404, Exit.REFUSED: 403}
LARGEST_BODY = 8 << 20


@dataclass
class Visit:
    request: Request
    form: FormData

    def __post_init__(self) -> None:
        # Before anything is read, so that the page hears of every later change.
        self._position = self.request.app.state.live.feed.position

    @property
    def project(self) -> Project:
        project: Project = self.request.app.state.project
        return project

    @property
    def path(self) -> dict[str, Any]:
        return self.request.path_params

    @property
    def query(self) -> QueryParams:
        return self.request.query_params

    def field(self, name: str) -> str:
        """As it was typed: browsers send each line break as CRLF."""
        return str(self.form.get(name, "")).replace("\r\n", "\n")

    def number(self, name: str, default: int) -> int:
        text = self.query.get(name) or str(default)
        if not (text.isdecimal() and len(text) < 10):
            raise BadInput(f"{name} must be a whole number. Check the address.")
        return int(text)

    @property
    def page(self) -> int:
        return max(1, self.number("page", 1))

    def paged(self, rows: Sequence[T], size: int) -> tuple[Sequence[T], int, bool]:
        """The rows of the page that is asked for, its number, and whether more follow."""
        end = self.page * size
        return rows[end - size : end], self.page, len(rows) > end

    def show(self, template: str, /, **values: object) -> HTMLResponse:
        known = {"request": self.request, "project": self.project, "position": self._position}
        html = rendering.render(template, known | values)
        return HTMLResponse(html.encode(errors="replace"))  # A file's name may not be UTF-8.


class Done(NamedTuple):
    message: str = ""
    go: str | None = None  # The page to open next. Otherwise the present one is refreshed.


Page = Callable[[Visit], Response]
Action = Callable[[Visit], Done]


class Section:
    def __init__(self) -> None:
        self.routes: list[Route] = []

    def page(self, path: str) -> Callable[[Page], Page]:
        def add(show: Page) -> Page:
            def endpoint(request: Request) -> Response:
                with traffic.answering():
                    return show(_visit(request, FormData()))

            self.routes.append(Route(path, endpoint))
            return show

        return add

    def action(self, path: str) -> Callable[[Action], Action]:
        def add(act: Action) -> Action:
            async def endpoint(request: Request) -> Response:
                form = await request.form(max_files=0, max_fields=5000, max_part_size=LARGEST_BODY)
                done = await run_in_threadpool(act, _visit(request, form))
                return JSONResponse(done._asdict())

            self.routes.append(Route(path, endpoint, methods=["POST"]))
            return act

        return add


def _visit(request: Request, form: FormData) -> Visit:
    given = (*request.path_params.values(), *request.query_params.values(), *form.values())
    if any("\0" in str(value) for value in given):  # No path or argument can hold one.
        raise BadInput("The text holds a NUL character. Take it out.")
    return Visit(request, form)


def failure(request: Request, error: Exception) -> Response:
    told = explained(error)
    status = STATUS[told.code] if isinstance(error, FlowError) else 500
    return refusal(request, status, mask(str(told), request.app.state.project), told.code)


def refusal(request: Request, status: int, message: str, code: Exit) -> Response:
    """A page for someone who is looking, and JSON for a script or an action."""
    if request.method != "GET" or request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": message, "code": code}, status)
    page = Visit(request, FormData()).show(
        "error.html", heading=HTTPStatus(status).phrase.capitalize(), message=message
    )
    page.status_code = status
    return page
