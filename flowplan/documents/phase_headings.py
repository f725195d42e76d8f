"""Decides which headings are a plan's phases, and which only mention one."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from flowplan.documents.markdown import Line
from flowplan.documents.phase_fields import fields_on
from flowplan.documents.plan import Problem

_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
# Without hyphens, which make a range when a dependency is named.
PHASE_ID = (
    r"(?:\d{1,6}(?:[a-z]\d{0,3})?(?:\.(?:\d{1,6}[a-z]?|[a-z])){0,4}"
    rf"|{'|'.join(_WORDS)}|final|[ivx]{{2,5}}|[a-z]\d{{0,3}}(?:\.\d{{1,3}}){{0,2}})(?![a-z0-9])"
)
_DONE = r"(?:completed?|done|finished|in[ _-]progress|pending|not started|todo|wip|blocked)"
_HEADING = re.compile(
    rf"(?:\W|_|ℹ|\d\ufe0f?\u20e3|:\w{{1,30}}:|\[(?:x|{_DONE})\]|</?a\b[^<>]{{0,200}}>){{0,12}}?"
    r"(?:\d{1,3}(?:\.\d{1,3}){0,3}[.):]?\s\W{0,8})?"
    rf"(?:(?P<final>final)\s+phase\b|phase(?:\s+#?|[-_#]?(?=\d))(?P<id>{PHASE_ID}(?:-\d{{1,3}}(?![\w-]))?))"
    r"(?P<rest>.*)",
    re.I | re.S,
)
_SEPARATOR = re.compile(r"[\s*_~]*+(?:`?(?!(?<=\s)\.\w)[-–—:：.)|·•]++\s*+|(?=[(（\[])|$)")
_SIGNS = "✅✔✓☑❌⏳🚧🔄⬜🟢🟡🔴⏸\ufe0f"
_STATUS_THEN_COLON = re.compile(rf"(?:[{_SIGNS} ]|[(\[]{_DONE}[)\]])++(?=[:：])", re.I)
_STATUS = re.compile(
    rf"(\*\*)?(?:[{_SIGNS}][{_SIGNS} ]*(?:[(\[]?(?i:{_DONE})[)\]]?)?"
    rf"|[(\[][{_SIGNS} ]*(?i:{_DONE}|x)[{_SIGNS} ]*[)\]]|[-–—] {_DONE.upper()})"
    rf"(?(1)\*\*)[{_SIGNS} ]*$"
)
_ABOUT_PHASES = re.compile(
    r"\b(?:check ?lists?|progress|track(?:er|ing)|status|verification|validation|test(?:s|ing)?"
    r"|criteria|done|summary|overview|timeline|schedule|estimates?|notes|results|risks|rollback"
    r"|metrics|log|complete[d]?|completion|deliverables|dependencies|review|acceptance|details"
    r"|tasks|files|checkpoint|sign-off)\b",
    re.I,
)
_QUALIFIER = re.compile(r"^(?:implementation|unit|integration|manual|exit|success|key) ", re.I)
_HOLDS_PHASES = re.compile(r"\b(?:phases|plan|tasks|details|breakdown)\b", re.I)


@dataclass
class Section:
    """A heading that names a phase, with the lines `start` to `end` that it governs."""

    id: str
    title: str
    level: int
    start: int
    end: int = 0
    separated: bool = True  # "Phase 1: Tests", not "Phase 1 Tests".
    parent: int = -1  # The index of the heading above it.
    inner_ids: list[str] = field(default_factory=list)  # Of "Phase 2.1" under "Phase 2".


def id_key(phase_id: str) -> str:
    """What two spellings of one id share."""
    key = phase_id.lower()
    return str(_WORDS.index(key)) if key in _WORDS else re.sub(r"(?<!\d)0+(?=\d)", "", key)


def follows(phase_id: str, before: str) -> bool:
    this, last = id_key(phase_id), id_key(before)
    return this.isdecimal() and last.isdecimal() and int(this) == int(last) + 1


def is_phase_word(word: str) -> bool:
    """Whether it is "phase", or one slip of the hand away from it."""
    word = word.lower()
    shorter = {word[:at] + word[at + 1 :] for at in range(len(word))} | {word}
    return bool(shorter & {"phase", "hase", "pase", "phse", "phae", "phas"}) and word[0] in "ph"


def read_heading(title: str) -> tuple[str, str, bool] | None:
    """The id and title that a heading gives a phase, and whether punctuation parts them."""
    found = _HEADING.match(title)
    if not found:
        return None
    phase_id, rest = found["id"] or found["final"], found["rest"]
    rest = rest[status.end() :] if (status := _STATUS_THEN_COLON.match(rest)) else rest
    separator = _SEPARATOR.match(rest)
    if not separator and (rest[0] in "'’/+,&" or (phase_id.isalpha() and phase_id.islower())):
        return None
    # In lower case, "final" is the name under which the final checks are repaired.
    phase_id = "Final" if phase_id == "final" else phase_id
    lead = title[: found.start("rest")]
    return phase_id, clean_title(rest[separator.end() if separator else 0 :], lead), bool(separator)


def clean_title(title: str, lead: str = "") -> str:
    """Without a status after it, or emphasis that began in `lead` or wraps the whole."""
    title = title.strip()
    for _ in range(3):
        if status := _STATUS.search(title, max(0, len(title) - 60)):
            title = title[: status.start()].rstrip(" -–—")
        for mark in ("**", "__", "~~", "*", "_"):
            if mark in lead and title.count(mark) % 2 and (len(mark) == 2 or title.endswith(mark)):
                title = "".join(title.rsplit(mark, 1)).strip()
        if title.count("**") == 2 and title.startswith("**") and title.endswith("**"):
            title = title[2:-2].strip()
    return title


def find_phases(lines: list[Line]) -> tuple[list[Section], list[Problem]]:
    named = _outermost(_named_sections(lines), lines)
    groups = defaultdict(list)
    for section in named:
        groups[section.parent, section.level].append(section)
    ranks = {key: _rank(group, lines) for key, group in groups.items()}
    by_id = defaultdict(list)
    for section in named:
        by_id[id_key(section.id)].append(section)
    phases, problems = [], []
    for key, rivals in by_id.items():
        if all(part in by_id for part in key.split("-")) and "-" in key and not rivals[0].separated:
            continue  # "Phase 1-3 Summary"
        real = max(rivals, key=lambda s: (ranks[s.parent, s.level], not _is_remark(s)))
        phases.append(real)
        problems += [p for s in rivals if s is not real and (p := _repeat(s, real, lines))]
    return sorted(phases, key=lambda section: section.start), problems


def _named_sections(lines: list[Line]) -> list[Section]:
    sections: dict[int, Section] = {}
    above: list[int] = []
    for at, line in enumerate(lines):
        if not line.level:
            continue
        while above and lines[above[-1]].level >= line.level:
            if ended := sections.get(above.pop()):
                ended.end = at
        if heading := read_heading(line.title):
            phase_id, title, separated = heading
            parent = above[-1] if above else -1
            sections[at] = Section(phase_id, title, line.level, at, len(lines), separated, parent)
        above.append(at)
    return list(sections.values())


def _outermost(sections: list[Section], lines: list[Line]) -> list[Section]:
    if len(sections) > 1 and _titles_the_file(sections, lines):
        sections = sections[1:]
    highest: dict[str, int] = {}
    for section in sections:
        key = id_key(section.id)
        highest[key] = min(section.level, highest.get(key, section.level))
    kept: list[Section] = []
    for section in sections:
        if not kept or section.start >= kept[-1].end:
            kept.append(section)
        elif (
            section.separated
            and follows(section.id, kept[-1].id)
            and highest[id_key(section.id)] == section.level
            and "1" not in kept[-1].inner_ids[:1]
        ):
            # The next phase, typed one level too deep.
            section.end, kept[-1].end = kept[-1].end, section.start
            section.parent = kept[-1].parent
            kept.append(section)
        else:
            kept[-1].inner_ids.append(section.id)
    return kept


def _titles_the_file(sections: list[Section], lines: list[Line]) -> bool:
    """Whether the first is a title, as "# Phase 3: Billing" is over its own Phases 1 and 2."""
    first, *rest = sections
    continues = follows(rest[0].id, first.id) or rest[0].id.startswith(first.id)
    has_work = any(line.box or line.checks for line in lines[first.start : rest[0].start])
    return (
        rest[-1].start < first.end
        and not any(line.level for line in lines[: first.start])
        and (not continues or (first.level == 1 and not has_work))
        and any(id_key(section.id) != id_key(first.id) for section in rest)
    )


def _rank(group: list[Section], lines: list[Line]) -> tuple[bool, ...]:
    """How much these sibling headings look like the phases, and not like a list of them."""
    return (
        any(_has_fields(section, lines) for section in group),
        not _is_aside(group[0], lines),
        any(section.title and not _is_remark(section) for section in group),
        any(_has_tasks(section, lines) for section in group),
    )


def _repeat(section: Section, real: Section, lines: list[Line]) -> Problem | None:
    line, first = lines[section.start].number, lines[real.start].number
    beside = (section.parent, section.level) == (real.parent, real.level)
    if not _is_remark(section) and (
        beside or (section.level == real.level and _has_fields(section, lines))
    ):
        message = f"Phase {section.id} is also on line {first}. Give each phase its own id."
        return Problem(line, "error", message)
    same_title = section.title[:200].casefold() in real.title[:200].casefold()
    same_work = same_title or _is_aside(section, lines)
    if _has_tasks(section, lines) and (beside or not (same_work or _is_remark(section))):
        return Problem(
            line,
            "warning",
            f"This repeats Phase {real.id} of line {first}, so its checkboxes are not tasks. "
            "To run them, move them into that phase or give this one its own id.",
        )
    return None


def _is_remark(section: Section) -> bool:
    """Whether it reads as "Phase 1 Testing" does."""
    about = _ABOUT_PHASES.match(_QUALIFIER.sub("", section.title))
    return not section.separated and bool(about)


def _is_aside(section: Section, lines: list[Line]) -> bool:
    if section.parent < 0 or lines[section.parent].level == 1:
        return False
    title = lines[section.parent].text[:200]
    return bool(_ABOUT_PHASES.search(_HOLDS_PHASES.sub("", title)))


def _has_tasks(section: Section, lines: list[Line]) -> bool:
    return any(line.box for line in lines[section.start : section.end])


def _has_fields(section: Section, lines: list[Line]) -> bool:
    return any(
        line.checks or any(key in ("complexity", "dependencies") for key, _ in fields_on(line))
        for line in lines[section.start : section.end]
    )
