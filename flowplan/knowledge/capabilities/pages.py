"""Pages and routes that a framework makes from the paths of files."""

import re
from collections.abc import Iterator

from flowplan.knowledge.capabilities.model import Capability, Names
from flowplan.knowledge.manifests import folder_of, within

# For each framework, the first pattern that matches decides. None means that it is neither.
_CONVENTIONS: dict[str, list[tuple[str | None, str]]] = {
    "next": [
        (None, r"(?:src/)?(?:app/(?:.*/)?_[^/]*/.*|pages/_.*|pages/.*\.d\.ts)"),
        ("page", r"(?:src/)?app/(?P<url>(?:.*/)?)page\.(?:[jt]sx?|mdx?)"),
        ("route", r"(?:src/)?app/(?P<url>(?:.*/)?)route\.[jt]sx?"),
        ("route", r"(?:src/)?pages/(?P<url>api/.*?)(?:\bindex)?\.[jt]sx?"),
        ("page", r"(?:src/)?pages/(?P<url>.*?)(?:(?<=/)index)?\.(?:[jt]sx?|mdx)"),
    ],
    "@sveltejs/kit": [
        ("page", r"src/routes/(?P<url>(?:.*/)?)\+page(?:@[^/]*)?\.svelte"),
        ("route", r"src/routes/(?P<url>(?:.*/)?)\+server\.[jt]s"),
    ],
    "nuxt": [
        ("page", r"(?:app/|src/)?pages/(?P<url>.*?)(?:(?<=/)index)?\.vue"),
        (
            "route",
            r"server/(?:routes/|(?=api/))(?P<url>.*?)(?:(?<=/)index)?"
            r"(?:\.(?P<verb>get|post|put|patch|delete))?\.[jt]s",
        ),
    ],
    "astro": [
        (None, r"src/pages/(?:.*/)?_.*"),
        ("page", r"src/pages/(?P<url>.*?)(?:(?<=/)index)?\.(?:astro|mdx?|html)"),
        ("route", r"src/pages/(?P<url>.*?)(?:(?<=/)index)?\.[jt]s"),
    ],
}
_VERBS = {"GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"}
_UNSEEN = re.compile(r"\(.*\)|@\w+|")  # Groups and slots are no part of the address.


def pages(names: Names) -> Iterator[Capability]:
    code = names.code
    for manifest in code.tree.named("package.json"):
        home, needs = folder_of(manifest), code.resolver("script").needs(manifest)
        for framework in sorted(_CONVENTIONS.keys() & needs.keys()):
            rules = [(kind, re.compile(pattern)) for kind, pattern in _CONVENTIONS[framework]]
            for path in (one for one in code.files if within(one, home)):
                inside = path.removeprefix(home).lstrip("/")
                for kind, pattern in rules:
                    if match := pattern.fullmatch(inside):
                        yield from _offered(names, kind, path, match) if kind else ()
                        break


def _offered(names: Names, kind: str, path: str, match: re.Match[str]) -> list[Capability]:
    url = "/" + "/".join(part for part in match["url"].split("/") if not _UNSEEN.fullmatch(part))
    exports = {one.name: one.line for one in names.exports(path)}
    verbs = {name: at for name, at in exports.items() if name in _VERBS and kind == "route"}
    verbs = verbs or {(match.groupdict().get("verb") or "").upper(): exports.get("default", 1)}
    return [Capability(kind, f"{verb} {url}".strip(), path, at) for verb, at in verbs.items()]
