"""A card's `github_issue` and `github_labels`. No I/O."""

import re

from flowplan.board import todo
from flowplan.project.errors import BadInput

_FIELD = re.compile(
    r"""(?P<key>\ufeff?\s*["']?github_issue["']?[ \t]*:)"""
    r"""(?:(?P<gap>[ \t]*)(?P<value>"[^"]*"|'[^']*'|[^\s#]\S*))?"""
    r"""(?P<number>[ \t]+\#\d+(?=\s*$))?"""
)


def issue(text: str) -> str:
    card = todo.parse(text)
    value = card.fields().get("github_issue") or ""
    if not isinstance(value, str):
        raise BadInput("Its github_issue is not one value. Write it as OWNER/REPO or OWNER/REPO#N.")
    # To YAML, the end of `github_issue: #12` is a comment. To whoever typed it, it is the issue.
    numbers = (found["number"] for _, found in _lines(card) if "#" not in value)
    return ("" if value in ("~", "null") else value) + (next(numbers, "") or "").strip()


def labels(text: str) -> list[str]:
    value = todo.parse(text).fields().get("github_labels") or []
    names = value.split(",") if isinstance(value, str) else value
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise BadInput("Its github_labels is not a list of names. Write it as [bug, backend].")
    return [name.strip() for name in names if name.strip()]


def without(text: str) -> str:
    card = todo.parse(text)
    return "".join(card.lines[card.front.stop + card.front.start :]).removeprefix("\ufeff")


def with_issue(text: str, value: str) -> str:
    """One line changes or is added, and every other byte stays."""
    if issue(text) == value:
        return text
    card = todo.parse(text)
    lines, ending = card.lines, "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    if field := next(iter(_lines(card)), None):
        number, found = field
        quote = next((mark for mark in "\"'" if (found["value"] or "").startswith(mark)), "")
        start = f"{found['key']}{found['gap'] or ' '}{quote}{value}{quote}"
        lines[number] = start + lines[number][found.end() :]
        changed = "".join(lines)
    elif card.front.start:
        lines.insert(card.front.stop, f"github_issue: {value}{ending}")
        changed = "".join(lines)
    else:
        rest, fence = text.removeprefix("\ufeff"), "" if card.front else f"---{ending}"
        changed = f"{text.removesuffix(rest)}{fence}github_issue: {value}{ending}{fence}{rest}"
    if issue(changed) != value:
        raise BadInput("Its github_issue cannot be updated. Put it on one line of its own.")
    return changed


def _lines(card: todo.Todo) -> list[tuple[int, re.Match[str]]]:
    return [(n, found) for n in card.front if (found := _FIELD.match(card.lines[n]))]
