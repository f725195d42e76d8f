"""Takes remotes and web addresses apart, dropping any user name and password on the way."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from flowplan.project.errors import BadInput

_SCP_LIKE = re.compile(r"(?:[^/]*@)?([^/:@]{2,}):/?(.*)")  # One letter would be a Windows drive.
_HOST = re.compile(r"\w[\w.-]*|[0-9a-f:]+", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int | None = None  # None when it is the scheme's own.
    path: tuple[str, ...] = ()

    @property
    def netloc(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.netloc}"

    @property
    def is_web(self) -> bool:
        return self.scheme in _DEFAULT_PORTS

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def url(self, *more: str) -> str:
        return "/".join([self.origin, *(quote(part, safe="") for part in self.path + more)])

    def is_on(self, site: "Address | None") -> bool:
        """The port of an ssh remote says nothing about where its web server listens."""
        if site is None:
            return False
        return self.host == site.host and (self.port == site.port or not self.is_web)


def parse_address(text: str) -> Address | None:
    """None for a local path, and for anything that is no address at all."""
    text = text.strip()
    if "://" not in text and (scp := _SCP_LIKE.fullmatch(text)):
        text = f"ssh://{scp[1]}/{scp[2]}"
    try:
        url = urlsplit(text)
        host, port = url.hostname or "", url.port
    except ValueError:
        return None
    path = tuple(unquote(part) for part in url.path.split("/") if part)
    # An @ further on is the end of a password with a bare / or # in it; `host` is then its start.
    cut_password = "@" in url.path + url.query + url.fragment
    if url.scheme == "file" or not _HOST.fullmatch(host) or cut_password or {".", ".."} & set(path):
        return None
    return Address(url.scheme, host, None if port == _DEFAULT_PORTS.get(url.scheme) else port, path)


def web_address(text: str, source: str) -> Address:
    """A URL, or a bare host and path as gh takes them. `source` says where the text came from."""
    bare = "://" not in text
    address = parse_address(f"https://{text.strip()}" if bare else text)
    if not address or not address.is_web:
        raise BadInput(f"{source} is not a web address. Give it as https://HOST/PATH.")
    if bare and address.is_loopback:
        return Address("http", address.host, address.port, address.path)
    return address


def page_address(text: str, source: str) -> Address:
    """Less its query and fragment, which pick a tab or a comment and may hold anything."""
    return web_address(re.split("[?#]", text)[0], source)
