"""Recognises other tools' task lists, and finds what stands for a phase in each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from flowplan.documents.markdown import CHECKBOX, Line, section_end
from flowplan.documents.phase_headings import Section, clean_title, find_phases

SPEC_KIT, OPENSPEC, KIRO, SUPERPOWERS = "Spec Kit", "OpenSpec", "Kiro", "superpowers"
_NUMBER = r"(?P<id>\d{1,6}[a-z]?(?:\.\d{1,6}[a-z]?){0,3})(?![a-z0-9])"
_TITLE = r"[*_]*+\s*+[-–—:：.)]*+(?P<title>.*)"
_TASK_HEADING = re.compile(
    rf"\W{{0,12}}task(?:\s++#?|(?=\d))"
    rf"(?P<id>[a-z]?\d{{1,6}}[a-z]?(?:[.-]\d{{1,6}}[a-z]?){{0,3}}|[a-z])\b{_TITLE}",
    re.I,
)
_NUMBERED_HEADING = re.compile(rf"\W{{0,12}}{_NUMBER}{_TITLE}", re.I)
_NUMBERED_TASK = re.compile(
    rf"\\?(?P<optional>\*(?=\s))?[\s*]*+{_NUMBER}(?=[.):\s*]){_TITLE}", re.I
)
_BARE_STEP = re.compile(
    r" {0,3}(?:(?:[-*]|\d{1,3}\.)\s++)?(?=(?:\*\*|__)step\s*+\d|step \d{1,3}:)"
    r"|#{2,6}\s++(?=\W{0,4}step\s*+\d)",
    re.I,
)
_STEP = re.compile(r"\*\*step\s*+\d|^#+ step \d", re.I)
_NUMBERED_STEP = re.compile(r"(?:- \[.\] )?\*\*step (\d{1,3})\b", re.I)
_SPEC_KIT_TASK = re.compile(r"[\s*\[]*+T\d{3}")
_KIRO_MARK = re.compile(r"[_*]Requirements?:\W{0,4}\d")


@dataclass(frozen=True)
class TaskList:
    tool: str
    lines: list[Line]  # Every task is a checkbox here, whatever it was in the source.
    sections: list[Section]


def recognise(lines: list[Line], hint: str | None = None) -> TaskList | None:
    """`hint` is the tool that the file's place suggests. What the file holds counts for more."""
    shown = [line for line in lines if not line.fenced]
    readers = {SUPERPOWERS: _superpowers, OPENSPEC: _openspec, SPEC_KIT: _spec_kit, KIRO: _kiro}
    marked = {
        SPEC_KIT: any(
            line.box and _SPEC_KIT_TASK.match(line.text, line.box.end()) for line in shown
        ),
        KIRO: any(_KIRO_MARK.search(line.text) for line in shown),
        SUPERPOWERS: any(_STEP.search(line.text) for line in shown),
    }
    # A list may be prose alone, even with a closing checklist.
    numbered = any(_SPEC_KIT_TASK.match(line.text.lstrip("-#✅ ")) for line in shown)
    in_prose = SPEC_KIT if numbered else SUPERPOWERS
    # Tools borrow each other's layouts, so one that fits the whole list beats one that fits a part.
    found = [
        task_list
        for tool in sorted(readers, key=lambda tool: (not marked.get(tool), tool != hint))
        if (task_list := readers[tool](lines)).sections and (_boxes(task_list) or tool == in_prose)
    ]
    if not found:
        return None
    most = max(map(_boxes, found))
    best = next(task_list for task_list in found if 2 * _boxes(task_list) >= most)
    return replace(best, tool=hint) if hint and not marked.get(best.tool) else best


def by_any_heading(lines: list[Line], tool: str) -> TaskList | None:
    """For a list that numbers nothing: each heading with checkboxes right under it is a phase."""
    if not lines[0].level:
        lines = [Line(1, "", level=2), *lines]
    starts = [at for at, line in enumerate(lines) if line.level]
    sections: list[Section] = []
    for start, end in pairwise([*starts, len(lines)]):
        if any(line.box for line in lines[start:end]):
            title = clean_title(lines[start].title) or "Tasks"
            sections.append(Section(str(len(sections) + 1), title, lines[start].level, start, end))
    return TaskList(tool, lines, sections) if sections else None


def _boxes(found: TaskList) -> int:
    return sum(bool(line.box) for s in found.sections for line in found.lines[s.start : s.end])


def _spec_kit(lines: list[Line]) -> TaskList:
    sections, problems = find_phases(lines)
    # A list that grew may use one number twice. Both are work, so neither is dropped.
    doubled = {problem.line for problem in problems}
    if doubled:
        taken = {section.start for section in sections}
        every = _under_headings(lines, re.compile(rf"\W{{0,12}}phase\s*+{_NUMBER}{_TITLE}", re.I))
        sections += [s for s in every if lines[s.start].number in doubled and s.start not in taken]
    return TaskList(SPEC_KIT, lines, sorted(sections, key=lambda section: section.start))


def _openspec(lines: list[Line]) -> TaskList:
    sections = _under_headings(lines, _NUMBERED_HEADING)
    # "### 1.1" under "## Phase 1" is a part of that phase.
    if all("." in section.id for section in sections) and find_phases(lines)[0]:
        sections = []
    return TaskList(OPENSPEC, lines, sections)


def _superpowers(lines: list[Line]) -> TaskList:
    sections = _under_headings(lines, _TASK_HEADING)
    lines = list(lines)
    for at, section in enumerate(sections):
        # Samples of markdown often break out of their fences, so a heading inside a task is not
        # trusted to end it while steps still follow.
        limit = sections[at + 1].start if at + 1 < len(sections) else len(lines)
        steps = [i for i in range(section.end, limit) if _is_step(lines[i])]
        if steps:
            level = lines[section.start].level
            later = range(steps[-1] + 1, limit)
            section.end = next((i for i in later if 0 < lines[i].level <= level), limit)
        for index in range(section.start + 1, section.end):
            line = lines[index]
            if not line.fenced and not line.box and (step := _BARE_STEP.match(line.text)):
                text = f"- [ ] {line.text[step.end() :]}"
                lines[index] = replace(line, text=text, level=0, box=CHECKBOX.match(text))
    return TaskList(SUPERPOWERS, lines, sections)


def hidden_steps(found: TaskList) -> Iterator[int]:
    """The lines of steps that a broken fence has swallowed: each fills a gap in the numbering."""
    for section in found.sections if found.tool == SUPERPOWERS else ():
        steps = [
            (line, int(step[1]))
            for line in found.lines[section.start : section.end]
            if (step := _NUMBERED_STEP.match(line.text))
        ]
        shown, last = {number for line, number in steps if not line.fenced}, 0
        for line, number in steps:
            if line.fenced and last and number == last + 1 and number not in shown:
                yield line.number
            last = last if line.fenced else number


def _is_step(line: Line) -> bool:
    return not line.fenced and not line.level and bool(_STEP.search(line.text[:20]))


def _kiro(source: list[Line]) -> TaskList:
    lines = list(source)
    sections: list[Section] = []
    top = min((line.indent for line in lines if _numbered(line)), default=0)
    for at, line in enumerate(source):
        item = _numbered(line)
        current = sections[-1] if sections and sections[-1].end > at else None
        if item and line.indent <= top + 1 and not (current and _is_part(item["id"], current.id)):
            if current:
                current.end = at
            phase_id = item["id"]
            sections.append(
                Section(phase_id, clean_title(item["title"], line.text), 0, at, len(lines))
            )
        elif current and line.level and not _parts_follow(source, at, current.id):
            current.end = at
        if item and item["optional"] and line.box:
            rest = line.text[item.end("optional") :].strip()
            lines[at] = replace(line, text=f"{line.box[0]} {rest} (optional)")
    if all("." in section.id for section in sections):
        sections = []  # Items such as 1.1 with no 1 above them are the tasks of some heading.
    return _with_headings(lines, sections)


def _with_headings(lines: list[Line], sections: list[Section]) -> TaskList:
    """Kiro's phases are checkboxes. Each gets a heading, and stays a task if it has no parts."""
    result: list[Line] = []
    placed, done = [], 0
    for section in sections:
        first, *body = lines[section.start : section.end]
        result += lines[done : section.start]
        start, done = len(result), section.end
        has_parts = any(map(_numbered, body))
        heading = Line(first.number, "", level=2, checks=first.checks if has_parts else ())
        result += [heading, *body] if has_parts else [heading, first, *body]
        placed.append(replace(section, level=2, start=start, end=len(result)))
    return TaskList(KIRO, result + lines[done:], placed)


def _numbered(line: Line) -> re.Match[str] | None:
    return _NUMBERED_TASK.match(line.text, line.box.end()) if line.box else None


def _is_part(item_id: str, phase_id: str) -> bool:
    return item_id.startswith(f"{phase_id}.")


def _parts_follow(lines: list[Line], at: int, phase_id: str) -> bool:
    item = next(filter(None, map(_numbered, lines[at : at + 10])), None)
    return bool(item and _is_part(item["id"], phase_id))


def _under_headings(lines: list[Line], pattern: re.Pattern[str]) -> list[Section]:
    sections: list[Section] = []
    for at, line in enumerate(lines):
        if not line.level or not (found := pattern.match(line.title)):
            continue
        if sections and at < sections[-1].end:
            if _is_part(found["id"], sections[-1].id) or pattern is not _TASK_HEADING:
                continue
            sections[-1].end = at
        title = clean_title(found["title"], line.title[: found.start("title")])
        sections.append(Section(found["id"], title, line.level, at, section_end(lines, at)))
    return sections
