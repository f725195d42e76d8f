"""Who may ask: only this machine's own address, only our own pages, and only with the token.

Browsers send a cookie to every port of a host, so ours only lets pages be read. Anything that
changes something needs the token itself, which a page keeps where no other port can see it.
"""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flowplan.project.errors import Exit
from flowplan.web.routing import LARGEST_BODY

ADDRESS = "127.0.0.1"
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_NO_TOKEN = "Open the link that `flowplan serve` printed, or send its token as a Bearer header."


class Access:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self.token = token
        self.reading_key = hmac.new(token.encode(), b"read", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("cache-control", "no-store")
                if self._is_link(request):
                    cookie = f"{_cookie_name(request)}={self.reading_key}"
                    headers.append("set-cookie", f"{cookie}; Path=/; HttpOnly; SameSite=Strict")
            await send(message)

        return await (self._refusal(request) or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        # Any port, since a tunnel may forward from another.
        if host.partition(":")[0] not in (ADDRESS, "localhost"):
            return _error(403, f"The workbench answers only as {ADDRESS} or localhost.")
        embedded = headers.get("sec-fetch-mode") != "navigate"
        if headers.get("origin", f"http://{host}") != f"http://{host}" or (
            embedded and headers.get("sec-fetch-site") in ("same-site", "cross-site")
        ):
            return _error(403, "The workbench answers only its own pages.")
        if path != "/api/health" and not self._is_signed_in(request):
            is_page = request.method == "GET" and not path.startswith("/api/")
            return _locked() if is_page else _error(401, _NO_TOKEN, Exit.NOT_SIGNED_IN)
        if int(headers.get("content-length", 0)) > LARGEST_BODY:
            return _error(413, f"The limit is {LARGEST_BODY >> 20} MB. Send less.", Exit.BAD_INPUT)
        return None

    def _is_signed_in(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(given.strip(), self.token)
        cookie = request.cookies.get(_cookie_name(request), "")
        reads = request.method in ("GET", "HEAD")
        return self._is_link(request) or (reads and _same(cookie, self.reading_key))

    def _is_link(self, request: Request) -> bool:
        return request.method == "GET" and _same(request.query_params.get("token", ""), self.token)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _cookie_name(request: Request) -> str:
    """Workbenches on other ports have their own."""
    return f"flowplan-{request.scope['server'][1]}"


def _error(status: int, message: str, code: Exit = Exit.REFUSED) -> Response:
    headers = {"www-authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"error": message, "code": code}, status, headers)


def _locked() -> Response:
    text = "The workbench is locked.\n\nOpen the link that `flowplan serve` printed.\n"
    return PlainTextResponse(text, 401, {"www-authenticate": "Bearer"})
