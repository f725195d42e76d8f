"""Puts text from elsewhere on a card, where it must not read as an item or a check."""

import re

_LONGEST_QUOTE = 20_000
_LONGEST_LINE = 200


def quoted(text: str) -> str:
    lines = "\n".join(f"> {line}".rstrip() for line in defused(text).strip().splitlines())
    if len(lines) <= _LONGEST_QUOTE:
        return lines
    return lines[:_LONGEST_QUOTE].rstrip("> \n") + "\n>\n> (The rest is cut.)"


def one_line(text: str, most: int = _LONGEST_LINE) -> str:
    return clipped(defused(text), most)


def clipped(text: str, most: int = _LONGEST_LINE) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else line[: most - 1].rsplit(" ", 1)[0] + "…"


def defused(text: str) -> str:
    text = text.encode(errors="replace").decode()
    return re.sub(r"<(?=\s*/?\s*verify|!--)", "&lt;", text, flags=re.IGNORECASE)
