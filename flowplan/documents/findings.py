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
_START = re.compile(r"(?:#{2,5}|[-*])\s+[*\[`]*F-?(\d+)\b[*\]`]*(.*)", re.IGNORECASE)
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
    findings: list[Finding] = []
    complaints = []
    for first, body in _sections(text):
        if not (start := _START.match(first)):
            continue
        name = f"F{int(start[1])}"
        severity = _SEVERITY.search(start[2])
        place = severity and _PLACE.match(start[2], severity.end())
        if not (severity and place):
            complaints += [f"{name} cannot be read. Write it as: {FORM}"] * first.startswith("#")
        elif any(finding.id == name for finding in findings):
            complaints.append(f"Two findings are called {name}. Give each its own id.")
        else:
            level = _SYNONYMS.get(severity[1].lower(), severity[1].lower())
            path = place[1].strip().removeprefix("./")
            findings.append(Finding(name, level, path, int(place[2]), place[3].strip(), body))
    return findings, complaints


def _sections(text: str) -> list[tuple[str, str]]:
    """Each heading, and each list item that starts a finding, with the text below it."""
    sections: list[list[str]] = []
    fenced = history = False
    for line in text.splitlines():
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and line.startswith("## "):
            history = bool(re.match(r"## \W*(fixed|dismissed|since|summary|requirem)", line, re.I))
        if not fenced and (line.startswith("#") or (_START.match(line) and not history)):
            sections.append([line])
        elif sections:
            sections[-1].append(line)
    return [(lines[0], "\n".join(lines[1:]).strip()) for lines in sections]


def _words(title: str) -> list[str]:
    return re.findall(r"\w+", title.lower())
