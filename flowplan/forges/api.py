"""Carries requests to one host, and turns whatever goes wrong into an error with a next step."""

import base64
import contextlib
import json
import logging
import math
import os
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from time import sleep
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode, urljoin

from flowplan.forges.addresses import Address, parse_address
from flowplan.project.errors import (
    BadInput,
    Conflict,
    FlowError,
    LimitReached,
    NotFound,
    NotSignedIn,
    Refused,
    ServiceDown,
)

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")

PATIENCE = 60  # Seconds that one request may spend waiting for a rate limit to lift.
_TIMEOUT = 30
_BACKOFF = (0.5, 1.5)
_MOST_REDIRECTS = 5
_MOST_BYTES = 50_000_000

_log = logging.getLogger(__name__)


class TooLarge(BadInput):
    pass


@dataclass(frozen=True)
class Login:
    """A token, the one API that may see it, and what to tell the user when it is not enough."""

    api: Address
    sign_in: str
    permission: str
    secret: str = field(default="", repr=False)
    basic: bool = False  # Sent as a password, rather than as a bearer token.
    site: Address | None = None  # Where a GitHub's web pages are.

    @property
    def encoded(self) -> str:
        return base64.b64encode(os.fsencode(f":{self.secret}")).decode()


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    next_page: str | None

    def json(self) -> Any:
        return json.loads(self.body)

    def explanation(self) -> str:
        """The service's own words. Both put them in `message`; GitHub adds `errors`."""
        try:
            data = self.json()
            words = [data.get("message"), *map(_detail, data.get("errors") or [])]
        except (ValueError, AttributeError, TypeError):
            return ""
        return ": ".join(str(word) for word in words if word)


def _detail(error: Any) -> object:
    if not isinstance(error, dict):
        return error
    return error.get("message") or f"{error.get('field')} is {error.get('code')}"


def rate_limit_wait(reply: Reply, now: float) -> float | None:
    """The seconds to hold off, by GitHub's published rules. None if it is no rate limit."""
    if reply.status not in (403, 429):
        return None
    if (asked := _seconds(reply, "retry-after")) is not None:
        return asked
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    if spent and (reset := _seconds(reply, "x-ratelimit-reset")) is not None:
        return reset - now + 1
    if spent or reply.status == 429 or "rate limit" in reply.explanation().lower():
        return 60
    return None


def _seconds(reply: Reply, header: str) -> int | None:
    value = reply.headers.get(header, "")
    return int(value) if value.isdecimal() else None


class Api:
    def __init__(self, login: Login, headers: Mapping[str, str]) -> None:
        self.login = login
        self.host = login.api.netloc
        self._headers = {"User-Agent": "flowplan", **headers}
        self._hold_off = 0

    def request(
        self,
        method: str,
        url: str,
        query: Mapping[str, object] | None = None,
        data: object = None,
        *,
        accept: str | None = None,
        repeatable: bool = False,
        most_bytes: int = _MOST_BYTES,
    ) -> Reply:
        """A write that may have been carried out is sent again only if it is `repeatable`."""
        url += f"?{urlencode(query)}" if query else ""
        backoff = iter(_BACKOFF if repeatable or method == "GET" else ())
        waited, limits_met, redirects = 0.0, 0, 0
        while True:
            try:
                reply = self._send(method, url, data, accept, most_bytes)
                if reply.status >= 500:
                    raise self.error(reply.status, reply.explanation())
            except ServiceDown:
                if (pause := next(backoff, None)) is None:
                    raise
                sleep(pause)
                continue
            location = reply.headers.get("location", "")
            if reply.status == 203 or "_signin" in location:  # Azure DevOps's sign-in page.
                raise self.error(401, "")
            if 300 <= reply.status < 400 and location and redirects < _MOST_REDIRECTS:
                url, redirects = urljoin(url, location), redirects + 1
            elif (wait := rate_limit_wait(reply, time.time())) is not None:
                wait, limits_met = max(wait, 2**limits_met), limits_met + 1
                waited += wait
                if waited > PATIENCE or limits_met > 2:
                    raise self.rate_limited(wait)
                _log.warning("%s is rate limiting requests; waiting %.0f s.", self.host, wait)
                sleep(wait)
            elif reply.status >= 300:
                raise self.error(reply.status, reply.explanation())
            else:
                # Before Azure DevOps blocks a client it asks, on a success, for a slower pace.
                self._hold_off = min(_seconds(reply, "retry-after") or 0, PATIENCE)
                return reply

    def error(self, status: int, explanation: str) -> FlowError:
        said = self._printable(explanation)
        cause = f"(HTTP {status}: {said})" if said else f"(HTTP {status})"
        host, login = self.host, self.login
        match status:
            case 401:
                return NotSignedIn(f"{host} did not accept the token {cause}. {login.sign_in}")
            case 403:
                return Refused(f"{host} refused {cause}. {login.permission}")
            case 404 | 410:
                return NotFound(
                    f"{host} has no such repository or item {cause}. "
                    "Check the address, and that the token can see it."
                )
            case 409:
                return Conflict(f"{host} reported a conflict {cause}. Settle it there and retry.")
            case _ if 400 <= status < 500:
                return BadInput(f"{host} rejected the request {cause}. {_fix_for(said)}")
        return ServiceDown(f"{host} is not working {cause}. Run the command again later.")

    def rate_limited(self, seconds: float) -> LimitReached:
        minutes = math.ceil(seconds / 60)
        return LimitReached(
            f"The rate limit of {self.host} is reached. Run the command again in {minutes} min."
        )

    def _printable(self, text: str) -> str:
        if self.login.secret:
            text = text.replace(self.login.encoded, "***").replace(self.login.secret, "***")
        words = "".join(letter if letter.isprintable() else " " for letter in text).split()
        return " ".join(words)[:300].rstrip(".")

    def _authorization(self, url: str) -> str:
        """Every request passes here, so neither a redirect nor a paging link can carry it off."""
        login, target = self.login, parse_address(url)
        if not target or target.origin != login.api.origin:
            elsewhere = self._printable(target.origin) if target else "an unreadable address"
            raise Refused(
                f"{self.host} pointed to {elsewhere}, where its token does not go. "
                "If the repository has moved, update the remote."
            )
        if target.scheme != "https" and not target.is_loopback:
            raise BadInput(f"A token is never sent over plain http. Use https://{self.host}.")
        if not login.secret:
            raise NotSignedIn(f"There is no token for {self.host}. {login.sign_in}")
        if not all("!" <= letter <= "~" for letter in login.secret):
            raise NotSignedIn(f"The token for {self.host} has stray characters. {login.sign_in}")
        return f"Basic {login.encoded}" if login.basic else f"Bearer {login.secret}"

    @cached_property
    def _client(self) -> "httpx2.Client":
        import httpx2

        try:
            # A proxy would see a token that is on its way to loopback in the clear.
            client = httpx2.Client(timeout=_TIMEOUT, trust_env=not self.login.api.is_loopback)
        except (ValueError, ImportError, OSError, httpx2.InvalidURL):
            raise BadInput(
                "The proxy or certificate settings cannot be used. "
                "Check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
            ) from None
        weakref.finalize(self, client.close)
        return client

    def _send(self, method: str, url: str, data: object, accept: str | None, most: int) -> Reply:
        headers = self._headers | {"Authorization": self._authorization(url)}
        headers |= {"Accept": accept} if accept else {}
        if pause := self._hold_off:
            self._hold_off = 0
            sleep(pause)
        import httpx2

        body = bytearray()
        try:
            with self._client.stream(method, url, json=data, headers=headers) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > most:
                        raise TooLarge(
                            f"{self.host} sent over {most:,} bytes. "
                            "Check the branch out and review it locally."
                        )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = self._printable(str(error)) or type(error).__name__
            raise ServiceDown(
                f"{self.host} could not be reached ({cause}). "
                "Check the connection and run the command again."
            ) from None
        _log.info("%s %s: %d", method, url, response.status_code)
        link = response.links.get("next", {}).get("url")
        return Reply(
            response.status_code, response.headers, bytes(body), link and urljoin(url, link)
        )


# The rejections that users meet, by a phrase in the service's explanation.
_FIXES = {
    "draft pull requests are not supported": "Run `flowplan config pr_draft=false` and retry.",
    "no commits between": "Commit and push some work, or name another trunk with `branch=`.",
    "head is invalid": "Push the branch to this repository first.",
    "base is invalid": "Name the trunk with `flowplan config branch=NAME`.",
    "tf401398": "Push the branch first, and check the trunk named by the `branch` setting.",
}


def _fix_for(explanation: str) -> str:
    fixes = (fix for phrase, fix in _FIXES.items() if phrase in explanation.lower())
    return next(fixes, "Correct that and run the command again.")


def create_once(find: Callable[[], T | None], create: Callable[[], T], *, unique: bool) -> T:
    """What `find` finds, or else what `create` makes."""
    return find() or create_or_find(create, find, unique=unique)


def create_or_find(create: Callable[[], T], find: Callable[[], T | None], *, unique: bool) -> T:
    """A failed write may have been carried out, or beaten by another, so a look follows it.

    It is sent again only if the service itself keeps the thing `unique`: a slow first write could
    still land after that look.
    """
    backoff = iter(_BACKOFF if unique else ())
    while True:
        try:
            return create()
        except (ServiceDown, BadInput, Conflict) as error:
            unclear = isinstance(error, ServiceDown)
            pause = next(backoff, None) if unclear else None
            if unclear:
                sleep(pause or _BACKOFF[0])
            if found := find():
                return found
            if pause is None:
                raise


@contextlib.contextmanager
def strange_replies() -> Iterator[None]:
    """For methods that read replies: a proxy or some other server can answer 200 with anything."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ServiceDown(
            "The reply was not what the forge's API describes. "
            "Check the address and any proxy, then run the command again."
        ) from error
