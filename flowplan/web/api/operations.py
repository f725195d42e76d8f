"""How a plain function becomes a route, its validation and its description.

It takes the project first and blocks in a thread. A parameter that the path does not name comes
from the query of a GET, or from the JSON body of a POST. Its return type is the answer's shape.
"""

import codecs
import inspect
import json
import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from flowplan.project.errors import BadInput, Exit
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.web import traffic

# No command line can carry a NUL, or much more than this.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=20_000)]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=200)]
Limit = Annotated[int, Field(ge=1, le=500, description="How many to give.")]
Offset = Annotated[int, Field(ge=0, le=10**9, description="The last page's `next`.")]

_Function = TypeVar("_Function", bound=Callable[..., object])


class Operation:
    def __init__(
        self,
        method: str,
        path: str,
        function: Callable[..., Any],
        status: int = 200,
        fails: tuple[Exit, ...] = (),
        *,
        public: bool = False,
    ) -> None:
        self.method, self.function, self.status, self.public = method, function, status, public
        self.fails = () if public else (Exit.BAD_INPUT, Exit.FAILED, *fails)
        self.pattern, self.path = path, path.replace(":path", "")
        signature = inspect.signature(function)
        self.shape = signature.return_annotation
        _, *parameters = signature.parameters.values()
        named = re.findall(r"{(\w+)", path)
        in_url = [one for one in parameters if one.name in named or method == "GET"]
        self.url = _model(function, in_url)
        in_body = [one for one in parameters if one not in in_url]
        self.body = _model(function, in_body) if method == "POST" else None

    @property
    def streams(self) -> bool:
        """Such a function is a coroutine that takes the request, and makes its own response."""
        return inspect.iscoroutinefunction(self.function)

    async def answer(self, request: Request) -> Response:
        given = await self._arguments(request)
        if not self.streams:
            return await run_in_threadpool(self._call, request.app.state.project, given)
        response: Response = await self.function(request, **given)
        return response

    async def _arguments(self, request: Request) -> dict[str, Any]:
        query = request.query_params
        if len(query.multi_items()) > len(query):
            raise BadInput("A parameter is given twice. Give it once.")
        try:
            given = dict(self.url.model_validate({**query, **request.path_params}))
            if self.body:
                body = (await request.body()).removeprefix(codecs.BOM_UTF8) or b"{}"
                given |= dict(self.body.model_validate_json(body, strict=True))
        except ValidationError as error:
            faults = (f"{(f['loc'] or ['The body'])[0]}: {f['msg']}." for f in error.errors()[:3])
            raise BadInput(f"{' '.join(faults)}\nSee /api/openapi.json.") from None
        return given

    @traffic.answering()
    def _call(self, project: Project, given: dict[str, Any]) -> Response:
        answer = self.function(project, **given)
        answer = answer if self.public else Masker(project).mask_all(answer)
        # In ASCII, since a file's name need not be valid Unicode.
        return Response(json.dumps(answer), self.status, media_type="application/json")


class Resource(list[Operation]):
    """One module's operations. `fails` names their errors, besides those that any can give."""

    def get(self, path: str, *fails: Exit, **options: Any) -> Callable[[_Function], _Function]:
        return self._add("GET", path, fails=fails, **options)

    def post(self, path: str, *fails: Exit, **options: Any) -> Callable[[_Function], _Function]:
        return self._add("POST", path, fails=fails, **options)

    def _add(self, method: str, path: str, **options: Any) -> Callable[[_Function], _Function]:
        def register(function: _Function) -> _Function:
            self.append(Operation(method, path, function, **options))
            return function

        return register


def routes_of(operations: list[Operation]) -> list[Route]:
    """One for a path, so that a 405 names all its methods. An id may hold `/`, so longest first."""

    def route(pattern: str) -> Route:
        own = {one.method: one for one in operations if one.pattern == pattern}

        async def endpoint(request: Request) -> Response:
            return await own["GET" if request.method == "HEAD" else request.method].answer(request)

        return Route(pattern, endpoint, methods=list(own))

    return list(map(route, sorted({one.pattern for one in operations}, key=len, reverse=True)))


def page(items: list[Any], offset: int, limit: int) -> tuple[list[Any], int | None]:
    """One page of the items, and where the next starts."""
    end = offset + limit
    return items[offset:end], end if end < len(items) else None


def _model(function: Callable[..., Any], parameters: list[inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        one.name: (one.annotation, ... if one.default is one.empty else one.default)
        for one in parameters
    }
    # A misspelt filter, if ignored, would give a wrong answer.
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
