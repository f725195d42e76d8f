"""Reads addresses that a user named. No credential or cookie is ever sent."""

import ipaddress
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.request import getproxies

import httpx2

from flowplan.project.errors import BadInput, NotFound, Refused, ServiceDown

LARGEST = 10_000_000
PATIENCE = 60  # Seconds, for everything that one command fetches.
MOST_REDIRECTS = 5
SAVE_IT = "Save or clone it yourself, and give the path."
_HEADERS = {
    "User-Agent": "flowplan",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}


class Fetched(NamedTuple):
    url: httpx2.URL  # After redirects.
    media_type: str
    charset: str | None
    body: bytes


def checked(address: str | httpx2.URL) -> httpx2.URL:
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        raise BadInput("That is not a valid address. Check it for typing mistakes.") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise BadInput(f"flowplan fetches only http and https addresses. {SAVE_IT}")
    if url.userinfo:
        raise BadInput(f"The address holds a login, and flowplan sends none. {SAVE_IT}")
    return url.copy_with(fragment=None)


def shown(url: httpx2.URL) -> str:
    """Without its query, which may hold a token."""
    return str(url.copy_with(query=None))


def public_address(host: str) -> str | None:
    """Where to connect to, unless the host is this machine or on a private network."""
    try:
        found = {str(each[4][0]) for each in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        if getproxies():  # Which may be the only one that can look it up.
            return host
        raise NotFound(f"Cannot find the host {host}. Check the address and network.") from None
    addresses = sorted(map(ipaddress.ip_address, found), key=lambda address: address.version)
    public = all((getattr(each, "ipv4_mapped", None) or each).is_global for each in addresses)
    return str(addresses[0]) if public else None


class Fetcher:
    """Once it has been to a public host, it goes to no private one."""

    def __init__(self) -> None:
        self.deadline = time.monotonic() + PATIENCE
        self._been_public = False
        # Connections go by number, so a kept one could be taken for another host's.
        self._client = httpx2.Client(limits=httpx2.Limits(max_keepalive_connections=0))

    def close(self) -> None:
        self._client.close()

    def get(self, url: httpx2.URL) -> Fetched:
        with self.opened(url) as (url, response):
            body = bytearray()
            for chunk in response.iter_bytes():
                self._time_left(url)
                body += chunk
                if len(body) > LARGEST:
                    raise BadInput(
                        f"{shown(url)} is over the limit of {LARGEST:,} bytes. "
                        "Save the part that matters, and give its path."
                    )
            media_type = response.headers.get("content-type", "").partition(";")[0].strip()
            return Fetched(url, media_type.lower(), response.charset_encoding, bytes(body))

    @contextmanager
    def opened(self, url: httpx2.URL) -> Iterator[tuple[httpx2.URL, httpx2.Response]]:
        """Where the redirects end, and the answer there with its body unread."""
        try:
            for _ in range(MOST_REDIRECTS + 1):
                with closing(self._client.send(self._request(url), stream=True)) as response:
                    if not response.has_redirect_location:
                        _require_success(url, response.status_code)
                        yield url, response
                        return
                    url = checked(url.join(response.headers["location"]))
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ServiceDown(f"Cannot fetch {shown(url)}: {error}.\n{SAVE_IT}") from None
        raise BadInput(f"The address redirects more than {MOST_REDIRECTS} times. {SAVE_IT}")

    def _request(self, url: httpx2.URL) -> httpx2.Request:
        """Not built by the client, which would add the cookies that it has been given."""
        host = url.raw_host.decode()
        address = public_address(host)
        if self._been_public and not address:
            raise Refused(
                f"A public address leads to the private {shown(url)}, which was not fetched. "
                "If that is the one you mean, give it yourself."
            )
        self._been_public |= bool(address)
        # By number, or a second look-up could give a private address after all.
        target = url.copy_with(host=address) if address and not getproxies() else url
        timeout = httpx2.Timeout(self._time_left(url)).as_dict()
        return httpx2.Request(
            "GET",
            target,
            headers=_HEADERS | {"Host": url.netloc.decode()},
            extensions={"sni_hostname": host, "timeout": timeout},
        )

    def _time_left(self, url: httpx2.URL) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise ServiceDown(f"{shown(url)} did not arrive in {PATIENCE} s. {SAVE_IT}")
        return left


def _require_success(url: httpx2.URL, status: int) -> None:
    said = f"{shown(url)} answered {status}."
    if status in (401, 403):
        raise Refused(f"{said} It may need a login, and flowplan sends none. {SAVE_IT}")
    if status >= 500 or status == 429:
        raise ServiceDown(f"{said} Try again in a few minutes.")
    if status >= 300:
        raise NotFound(f"{said} Check the address.")
