"""The addresses of the project's files, and its Markdown with every link leading to one."""

import re
from collections import Counter
from urllib.parse import quote, unquote

from markupsafe import Markup

from flowplan.documents import brain
from flowplan.web.markdown import markdown

_ELSEWHERE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_OURS = "flowplan:"  # Marks an address that is final, while it passes through the parser.
_HEADING = re.compile(r"<(h\d)>(.*?)</\1>")


def is_page(path: str) -> bool:
    return bool(re.fullmatch(r"flow/.+/.+\.md", path))


def address(path: str, line: int | None = None) -> str:
    if is_page(path):
        return f"/knowledge/{quote(path)}"
    return f"/code/{quote(path, errors='replace')}" + (f"#L{line}" if line else "")


def document(text: str, path: str, pages: brain.Brain | None = None) -> Markup:
    """With `pages`, a [[link]] leads to its page, or to a search if there is not just one."""

    def wiki(target: str) -> str:
        name, _, heading = target.partition("#")
        found = pages.resolve(name) if pages else []
        to = address(found[0]) + _fragment(heading) if len(found) == 1 else None
        return _OURS + (to or f"/search?q={quote(name)}")

    def link(written: str) -> str:
        if written.startswith(f"{_OURS}/"):
            return written.removeprefix(_OURS)
        if _ELSEWHERE.match(written):
            return written
        place, _, fragment = map(unquote, written.partition("#"))
        target = brain.beside(path, place.partition("?")[0]) if place else ""
        to_a_line = re.fullmatch(r"L\d+(-L\d+)?", fragment)
        view = "?view=rendered" * (target.endswith(".md") and not (is_page(target) or to_a_line))
        end = f"#{fragment}" if to_a_line else _fragment(fragment)
        return (address(target) if place else "") + view + end

    seen = Counter[str]()

    def anchored(found: re.Match[str]) -> str:
        name = _fragment(Markup(found[2]).striptags())[1:] or "h"
        seen[name] += 1
        again = f"-{seen[name] - 1}" * (seen[name] > 1)
        return f'<{found[1]} id="{name}{again}">{found[2]}</{found[1]}>'

    html = markdown(brain.with_links(text, wiki) if pages else text, link=link)
    return Markup(_HEADING.sub(anchored, str(html)))


def _fragment(heading: str) -> str:
    """As forges spell it, behind a prefix that keeps it off the page's own ids."""
    return heading and "#h-" + re.sub(r"[^\w -]", "", heading.strip().lower()).replace(" ", "-")
