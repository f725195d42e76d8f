"""The findings in a review document."""

import re
from dataclasses import dataclass

SEVERITIES = ("critical", "major", "minor")
FORM = "### F1 (critical|major|minor) path/to/file:LINE: title"

_SYNONYMS = {
    "blocker": "critical",
    "high": "major",
    "medium": "minor",
    "low": "minor",
    "nit": "minor",
}
_START = re.compile(r"(?:(?:#{2,5}|[-*|]|\d+\.)\s+)?[*\[`]*F-?(\d+)\b[*\]`]*(.*)", re.IGNORECASE)
_UNNAMED = re.compile(r"#{3,5}\s.*\w\.\w+`?:\d")
_HISTORY = re.compile(r"## \W*(fixed|dismissed|resolved|since)", re.IGNORECASE)
_PROSE = re.compile(r"## \W*(summary|requirem)", re.IGNORECASE)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SEVERITY = re.compile(rf"\b({'|'.join([*SEVERITIES, *_SYNONYMS])})\b", re.IGNORECASE)
_PLACE = re.compile(r"[\s*\])|:,·—–-]*`?([^`]+?)`?:(\d+)(?:[-:]\d+)?\b`?[\s*:|·—–-]*(.*)")


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    file: str
    line: int
    title: str
    body: str = ""

    def __str__(self) -> str:
        return f"{self.id} ({self.severity}) {self.file}:{self.line}: {self.title}"

    def is_same_as(self, other: "Finding") -> bool:
        """Between reviews, lines move and words change, but seldom both."""
        same_title = _words(self.title) == _words(other.title)
        same_spot = (self.id, self.line) == (other.id, other.line)
        return self.file == other.file and (same_title or same_spot)


def read_findings(text: str) -> tuple[list[Finding], list[str]]:
    """The findings, and a complaint for each heading that looks like one but cannot be read."""
    findings: dict[str, Finding] = {}
    sections, unclosed = _sections(text)
    complaints = ["A code fence is never closed, and would hide findings. Close it."] * unclosed
    headed = {int(m[1]) for first, _ in sections if first[:1] == "#" and (m := _START.match(first))}
    for first, body in sections:
        if not (start := _START.match(first)):
            if _UNNAMED.match(first):
                complaints.append(f"`{first[:80]}` has no id. Write it as: {FORM}")
            continue
        name = f"F{int(start[1])}"
        if not first.startswith("#") and int(start[1]) in headed:
            continue  # An overview of the headings.
        if not (parts := _severity_and_place(start[2])):
            complaints.append(f"{name} cannot be read. Write it as: {FORM}")
        elif name in findings:
            complaints.append(f"Two findings are called {name}. Give each its own id.")
        else:
            severity, place = parts
            path, title = place[1].strip().removeprefix("./"), place[3].strip(" \t*|")
            level = _SYNONYMS.get(severity, severity)
            findings[name] = Finding(name, level, path, int(place[2]), title, body)
    return list(findings.values()), complaints


def _sections(text: str) -> tuple[list[tuple[str, str]], bool]:
    """Each heading or item that may start a finding, with its text; and if a fence stays open."""
    sections: list[list[str]] = [[""]]
    fence = part = ""
    for line in _COLOUR.sub("", text).replace("\xa0", " ").splitlines():
        if mark := _FENCE.match(line):
            closes = fence and mark[1].startswith(fence) and not mark[2].strip()
            fence = "" if closes else fence or mark[1]
        if not fence:
            line = re.sub(r"^ {1,3}(?=#)", "", line)
        if not fence and line.startswith("## "):
            part = line
        if not fence and _HISTORY.match(part):
            sections.append([""])
        elif not fence and (line.startswith("#") or (_listed(line) and not _PROSE.match(part))):
            sections.append([line])
        else:
            sections[-1].append(line)
    return [(lines[0], "\n".join(lines[1:]).strip()) for lines in sections], bool(fence)


def _listed(line: str) -> bool:
    """A finding as a list item, a table row or a bold line, not a sentence about one."""
    start = _START.match(line)
    return bool(start and _severity_and_place(start[2]))


def _severity_and_place(text: str) -> tuple[str, re.Match[str]] | None:
    severity = _SEVERITY.search(text)
    place = severity and _PLACE.match(text, severity.end())
    return (severity[1].lower(), place) if severity and place else None


def _words(title: str) -> list[str]:
    return re.findall(r"\w+", title.lower())
