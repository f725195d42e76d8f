"""`request` recipes: filling one in, sending it, and what becomes of the response."""

import io
import json
import re
import threading
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from ruamel.yaml import YAML

from flowplan.project.errors import BadInput, FlowError, LimitReached, ServiceDown
from flowplan.recipes.expr import Expression
from flowplan.recipes.expr_functions import Headers, Variables, text
from flowplan.recipes.models import Request, ResponseFile
from flowplan.recipes.variables import VARIABLE, Setting, expand

LARGEST_RESPONSE = 100_000_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def transformation(request: Request) -> Expression | None:
    source = request.transform_response
    return Expression(source, ("body", "code", "status", "headers")) if source else None


def destination(file: ResponseFile, setting: Setting) -> Path:
    return setting.folder(file.dir) / file.filename


def address(request: Request, setting: Setting) -> str:
    def escape(value: str, before: str) -> str:
        if "?" in before:
            return quote(value, safe="=&%" if before[-1] in "?&" else "")
        return quote(value, safe="/:@%[]") if before else value

    return expand(request.url, setting.env, keep_unset=True, escape=escape)


def body_expression(body: str, env: dict[str, str]) -> Expression | None:
    """JSON and plain text are sent as they are. Only the file's own text decides which it is."""
    if _is_json(body) or not re.search(r"\benv(\[[\"']|\.[A-Z_])|^\s*toJSON\(", body):
        return None
    return Expression(body, ["env"], lambda literal: expand(literal, env, keep_unset=True))


def _body(request: Request, setting: Setting) -> str:
    def in_json(value: str, before: str) -> str:
        if re.sub(r"\\.", "", before).count('"') % 2:
            return json.dumps(value, ensure_ascii=False)[1:-1]
        return value if _parses(value) else json.dumps(value)

    body, env = request.body, setting.env
    if expression := body_expression(body, env):
        return text(expression({"env": Variables(env)}, setting.workspace.here))
    if _is_json(body):
        return expand(body, env, keep_unset=True, escape=in_json)
    is_form = "=" in body and any("form-urlencoded" in kind for kind in request.headers.values())
    return expand(body, env, keep_unset=True, escape=lambda v, _: quote(v, "") if is_form else v)


def _is_json(body: str) -> bool:
    return body.lstrip().startswith(("{", "[")) and _parses(VARIABLE.sub("0", body))


def _parses(value: str) -> bool:
    try:
        json.loads(value)
    except ValueError:
        return False
    return True


def send(
    request: Request, setting: Setting, stop: threading.Event
) -> tuple[dict[str, Any], bytes] | None:
    """What `transformResponse` sees, and the body's bytes. None if `stop` came first."""
    answer: Future[tuple[dict[str, Any], bytes]] = Future()

    def work() -> None:
        try:
            answer.set_result(_exchange(request, setting, stop))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # A blocked socket cannot be interrupted.
    while not wait([answer], 0.05).done and not stop.is_set():
        pass
    return None if stop.is_set() else answer.result()


def _exchange(
    request: Request, setting: Setting, stop: threading.Event
) -> tuple[dict[str, Any], bytes]:
    import httpx2

    url = address(request, setting)
    headers = {name: expand(value, setting.env).strip() for name, value in request.headers.items()}
    for name, value in headers.items():
        if re.search(r"[\r\n]", value):
            raise BadInput(f"The header {name} holds a line break. Remove it.")
    content = bytearray()
    try:
        with httpx2.stream(
            request.method.upper(),
            url,
            headers={name.encode(): value.encode() for name, value in headers.items()},
            content=_body(request, setting).encode(errors="replace") or None,
            timeout=None,  # `stop` carries the limit, for the whole exchange.
            follow_redirects=True,
            trust_env=urlsplit(url).hostname not in _LOOPBACK,
        ) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > LARGEST_RESPONSE or stop.is_set():
                    raise LimitReached(f"The response is over {LARGEST_RESPONSE:,} bytes.")
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, ValueError) as error:
        raise BadInput(f"No request can be sent to {request.url}: {error}") from None
    except httpx2.HTTPError as error:
        raise ServiceDown(f"{request.url} could not be reached: {error}.") from None
    seen = {
        "code": response.status_code,
        "status": f"{response.status_code} {response.reason_phrase}".strip(),
        "body": content.decode(response.encoding or "utf-8", errors="replace"),
        "headers": Headers({k.title(): response.headers.get_list(k) for k in response.headers}),
    }
    return seen, bytes(content)


def converted(content: bytes, file: ResponseFile) -> bytes:
    if file.save_as in ("raw", "json"):
        return content
    try:
        value = json.loads(content)
    except ValueError:
        raise FlowError(
            f"It is not JSON, so it is saved as it is, not as {file.save_as}."
        ) from None
    if file.save_as.endswith("json"):
        return json.dumps(value, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"
    yaml, written = YAML(typ="safe", pure=True), io.BytesIO()
    yaml.default_flow_style = False
    yaml.dump(value, written)
    return written.getvalue()
