"""Search results in words."""

from collections.abc import Callable

from flowplan.knowledge.related import Related
from flowplan.knowledge.search import Data


def results(found: Data, fence: Callable[[str], str]) -> str:
    """`fence` goes round the cards, which are other people's text."""
    names = [_name(hit) for hit in found["names"] if hit["kind"] != "card"]
    cards = [
        f"  {hit['card']} ({hit['status']}) {' '.join(hit['name'].split())}"
        for hit in found["names"]
        if hit["kind"] == "card"
    ]
    text = [line for hit in found["text"] for line in _file(hit)]
    parts = [
        _part("By name", names),
        _part("Cards", [fence("\n".join(cards))] if cards else []),
        _part("In the text" if found["every_word"] else "In the text, with only some words", text),
    ]
    shown = [part for part in parts if part] or ["Nothing matches."]
    more = ["More match: add a word, or raise the limit."] * found["more"]
    return "\n\n".join(shown + more + found["notices"])


def related_files(found: list[Related]) -> str:
    rows = (
        f"{one.path}:{one.line}  {', '.join(defined.name for defined in one.definitions)}".rstrip()
        for one in found
    )
    return "\n".join(rows) or "No source file matches."


def _part(title: str, lines: list[str]) -> str:
    return "\n".join([title, *lines]) if lines else ""


def _name(hit: Data) -> str:
    place = f"{hit['path']}:{hit['line']}" if hit["line"] else hit["path"]
    name = "" if hit["kind"] == "file" else f"{hit['name']}  "
    return f"  {hit['kind']:9} {name}{place}{_mark(hit)}"


def _file(hit: Data) -> list[str]:
    return [f"  {hit['path']}:{one['line']}{_mark(hit)}: {one['text']}" for one in hit["lines"]]


def _mark(hit: Data) -> str:
    return " [stale: its module has changed]" if hit.get("stale") else ""
