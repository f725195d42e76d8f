"""Fits titles, descriptions and comments to a forge's length limits."""

import re

_CUT_NOTE = "\n\n*Cut to fit the length limit.*"
_FENCE = re.compile(r"^ {0,3}(`{3,12}|~{3,12})", re.MULTILINE)
_FENCE_ROOM = 13


def fit_title(title: str, limit: int) -> str:
    title = _sendable(" ".join(title.split()))
    return title if _start(title, limit) == title else _start(title, limit - 1) + "…"


def fit_body(text: str, limit: int) -> str:
    text = as_stored(_sendable(text))
    if _start(text, limit) == text:
        return text
    kept = _start(text, limit - len(_CUT_NOTE) - _FENCE_ROOM)
    open_fence = ""
    for fence in _FENCE.findall(kept):
        if not open_fence:
            open_fence = fence
        elif fence.startswith(open_fence):
            open_fence = ""
    return f"{kept}\n{open_fence}".rstrip() + _CUT_NOTE


def as_stored(text: str | None) -> str:
    """Without the differences that a forge may bring in when it saves a text."""
    return (text or "").replace("\r\n", "\n").strip()


def _sendable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _start(text: str, units: int) -> str:
    # Azure DevOps counts UTF-16 units, where an emoji is two.
    return text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore")
