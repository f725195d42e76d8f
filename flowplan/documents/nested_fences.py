"""Mends code fences that hold other fences of the same length, as models often write them."""

import re

_FENCE = re.compile(r"(?P<indent>[ \t]*+)(?P<marker>`{3,}+|~{3,}+)(?P<info>[^`]*+)")


def lengthen_outer_fences(text: str) -> str:
    """Markdown ends such a fence at the inner one's end. Lengthened, it ends where was meant.

    Only an inner fence that names a language can be told from an end. Lines keep their numbers.
    """
    rows = re.split(r"\r\n|\r|\n", text)
    opened: list[tuple[int, re.Match[str]]] = []
    longest_inner = 0
    for at, row in enumerate(rows):
        fence = _FENCE.fullmatch(row)
        if not fence or (opened and not fence["marker"].startswith(opened[-1][1]["marker"])):
            continue
        if not opened or fence["info"].strip():
            longest_inner = max(longest_inner, len(fence["marker"])) if opened else 0
            opened.append((at, fence))
            continue
        start, opener = opened.pop()
        if longest_inner and not opened:
            marker = opener["marker"][0] * (longest_inner + 1)
            rows[start] = opener["indent"] + marker + opener["info"]
            rows[at] = fence["indent"] + marker
    return "\n".join(rows)
