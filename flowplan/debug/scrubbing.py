"""Removing cookies and tokens: by where they stand, and by the values that the browser holds."""

import base64
import json
import mmap
import re
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from flowplan.project.secrets import MASK, Masker, is_stand_in

MOST_VALUES = 1000  # Some apps change their cookie with every response.
_DISTINCT = 8  # A value this long is no coincidence, wherever it stands.
_STUMP = 20  # What is left to know a value by, once a console or a logger has shortened it.

_WORD = (
    r"token|secret|passw(?:or)?d|passphrase|credentials?|signature|jwt|[cx]srf|cookies?"
    r"|sess(?:ion)?(?:[_-]?(?:id|key))?|(?:api|access|private|auth)[_-]?key|authorization"
    r"|(?<![a-z])(?:auth|sid|pwd|pass|otp|pin|sig)"
)
_TELLING = re.compile(rf"(?:{_WORD})(?![a-z])", re.I)
_TELLING_IN_URL = re.compile(r"key|code|state|ticket|nonce", re.I)
_HEADER = re.compile(
    r"""((?:cookie|authorization)(?:\\?["'](?:[:,] ?b?| ?=> ?)|: ?))"""
    r"""(?:(\\?["'])(?:\\.|(?!\2).)*+|(?![\[{(])[^\n]++)""",
    re.I,
)
_USERINFO = re.compile(r"(?<=://)[^\s/?#\"']{1,500}(?=@)")
_PARAMETER = re.compile(r"(?:^|(?<=[?&#;]))([\w.%\[\]-]{1,80}+)=([^\s&#\"'<>]++)")
_PAIR = re.compile(
    rf"(?P<name>(?:{_WORD})\\?[\"']?(?: ?=> ?| ?[:=] ?))"
    r"""(?:b?(?P<quote>\\?["'])(?P<quoted>[^\n]{1,4000}?)(?<!\\)(?P=quote)"""
    r"""|(?P<bare>[\w%+/.~…!@#$^*-]++=*+)(?![(\[]))""",
    re.I,
)
_CODE = re.compile(r"undefined|[a-z_]+(\.[a-z_]+)+")
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w%+=.~-]{24,}")


class Scrubber:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self.others: set[Masker] = set()  # The servers' own, which know their recipes' secrets.
        self._values: dict[str, None] = {}  # Replaced, never changed: other threads read it.
        self._fresh: list[str] = []
        self._lock = threading.Lock()

    def learn_cookie(self, name: str, value: str) -> None:
        """`theme=dark` is no secret, and hiding `dark` everywhere would shred the logs."""
        if len(value) >= _DISTINCT or _TELLING.search(name):
            self._learn(value)
            if signed := re.fullmatch(r"s:([^.]+)\..+", unquote(value)):  # Express logs this part.
                self._learn(signed[1])

    def learn_header(self, name: str, value: str) -> None:
        name = name.lower()
        if name in ("cookie", "set-cookie"):
            for pair in value.split(";")[: 1 if name == "set-cookie" else None]:
                self.learn_cookie(*pair.strip().partition("=")[::2])
        elif name.endswith("authorization"):
            scheme, _, credentials = value.rpartition(" ")
            self._learn(credentials)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    self._learn(base64.b64decode(credentials).decode().partition(":")[2])
        elif _TELLING.search(name) and len(value) >= _DISTINCT:
            self._learn(value)

    def learn_sent(self, text: str) -> None:
        """The passwords and tokens in a URL or a request's body, which a server may repeat."""
        values = [value for name, value in _PARAMETER.findall(text) if _TELLING.search(name)]
        for value in (*values, *(pair["quoted"] or "" for pair in _PAIR.finditer(text))):
            if len(value) >= 6:
                self._learn(value)

    def learn_received(self, text: str) -> None:
        """In a response, `"session": "Keynote"` may be plain data."""
        for pair in _PAIR.finditer(text):
            if re.fullmatch(r"\S{16,}", pair["quoted"] or ""):
                self._learn(pair["quoted"])

    def _learn(self, value: str) -> None:
        value = value.strip().strip('"')
        if len(value) < 16 and (is_stand_in(value) or value in ("undefined", "deleted", MASK)):
            return
        plain = unquote(value)
        spellings = {value, plain, quote(plain, safe=""), json.dumps(plain)[1:-1]}
        spellings.add(unquote(value.replace("+", " ")))
        with self._lock:
            self._fresh += spellings - self._values.keys()
            older = [known for known in self._values if known not in spellings]
            self._values = dict.fromkeys([*older[-MOST_VALUES:], *spellings])

    def take_fresh(self) -> list[str]:
        """The values learnt since the last call. What was written before may hold them."""
        with self._lock:
            fresh, self._fresh = self._fresh, []
        return fresh

    def scrub(self, text: str) -> str:
        held = [value for value in self._values if value[:_STUMP] in text]
        for value in sorted(held, key=len, reverse=True):
            text = re.sub(_pattern(value), MASK, text)
        for masker in tuple(self.others):
            text = masker.mask_known(text)
        text = _HEADER.sub(lambda found: f"{found[1]}{found[2] or ''}{MASK}", text)
        text = _PARAMETER.sub(_parameter, _USERINFO.sub(MASK, text))
        return self._masker.mask(_PAIR.sub(_pair, text))


def blot(path: Path, values: list[str]) -> None:
    """Overwrite values in a file that is still growing, and leave every offset as it is."""
    spellings = {
        each.encode(errors="replace")
        for value in values
        for each in (value, json.dumps(value)[1:-1])
    }
    # A missing or empty file holds nothing.
    with (
        suppress(FileNotFoundError, ValueError),
        path.open("r+b") as file,
        mmap.mmap(file.fileno(), 0) as data,
    ):
        for value in spellings:
            at = 0
            while len(value) >= _DISTINCT and (at := data.find(value, at)) >= 0:
                if data[at - 8 : at] != b'"time": ':  # A cookie may hold the time of day.
                    data[at : at + len(value)] = MASK.encode().ljust(len(value), b"*")
                at += len(value)


def _pattern(value: str) -> str:
    whole = re.escape(value)
    if len(value) < _DISTINCT:
        return rf"(?<![^\W_]){whole}(?![^\W_])"
    if _OPAQUE.fullmatch(value):
        return rf"{whole}|{re.escape(value[:_STUMP])}[\w%+=.~…-]*"
    return whole


def _parameter(found: re.Match[str]) -> str:
    name, value = found.groups()
    is_secret = _TELLING.search(name) or _TELLING_IN_URL.fullmatch(name) or _OPAQUE.fullmatch(value)
    return f"{name}={MASK}" if is_secret else found[0]


def _pair(found: re.Match[str]) -> str:
    """A stack quotes code, in which `token = request.token` must stay readable."""
    name, mark, bare = found["name"], found["quote"] or "", found["bare"]
    if bare:
        in_object = name.endswith(": ") and found.string.startswith((",", "}"), found.end())
        is_value = in_object or name.endswith("=") or re.search(r"\d", bare)
        if not is_value or is_stand_in(bare) or _CODE.fullmatch(bare):
            return found[0]
    return f"{name}{mark}{MASK}{mark}"
