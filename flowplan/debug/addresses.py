"""Finding the app's URL in what its servers print."""

import re
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from flowplan.project.errors import BadInput

_HOST = r"(?:(?:[\w-]{1,63}\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])"
_URL = re.compile(rf"(https?)://({_HOST})(:\d{{1,5}})?(?![\w@:-]|\.\w)(/[^\s\"'<>)]*)?")
_PORT = re.compile(rf"(?:\bport:? |(?:{_HOST}| ):)(\d{{2,5}})\b(?![:.]\d)", re.I)
_SERVING = re.compile(r"\b(listening|running|serving|server|started|ready|available)\b", re.I)
_NOT_THE_APP = re.compile(r"ws://|debugger|inspector|proxy|connect|in use|database|redis", re.I)
FRONT_END, ANNOUNCED, MENTIONED = range(3)


class Address(NamedTuple):
    rank: int
    url: str


def address_in(line: str) -> Address | None:
    """Only on this machine: a server also prints links to its manual."""
    if _NOT_THE_APP.search(_URL.sub("", line)):
        return None
    rank = FRONT_END if "Local:" in line else ANNOUNCED if _SERVING.search(line) else MENTIONED
    if found := _URL.search(line):
        scheme, host, port, path = found.groups("")
        host = "localhost" if host in ("0.0.0.0", "[::]") else host
        return Address(rank, f"{scheme}://{host}{port}{path.rstrip('.,') or '/'}")
    if rank != MENTIONED and (found := _PORT.search(line)):
        return Address(rank, f"http://localhost:{found[1]}/")
    return None


def checked_url(typed: str) -> str:
    """`3000` and `localhost:3000` will do."""
    url = re.sub(r"^:?(?=\d+(/|$))", "localhost:", typed.strip())
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise BadInput("That is not a web address. Write one such as http://localhost:3000.")


def answers(url: str) -> bool:
    """Connects and asks nothing, since a link may be good for one visit only."""
    parts = urlsplit(url)
    host = re.sub(r".*\.(?=localhost$)", "", parts.hostname or "")  # As browsers resolve it.
    try:
        port = parts.port or (443 if parts.scheme == "https" else 80)
        socket.create_connection((host, port), timeout=1).close()
    except (OSError, ValueError):
        return False
    return True
