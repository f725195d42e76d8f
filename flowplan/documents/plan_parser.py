"""Reads a plan as people write it. What cannot be read for certain becomes a problem."""

import re
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from flowplan.documents.hidden_work import hidden_work
from flowplan.documents.markdown import Document, Line, scan, section_end, text_of
from flowplan.documents.phase_body import read_body
from flowplan.documents.phase_dependencies import DependencyReader
from flowplan.documents.phase_headings import Section, find_phases
from flowplan.documents.plan import Phase, Plan, Problem
from flowplan.project import files

MAX_BYTES = 2 * 1024 * 1024
MAX_PHASES = 500
_DISCOVERY = re.compile(r"\W*discovery(?: document)?\s*(?:[:：–—]|- |$)", re.I)
_INTENT = re.compile(r"[\W\d_]*+intent[\W_]*", re.I)
_CHANGE = re.compile(r"[\W\d_]*+(?:today|before)\s+(?:vs\.?|versus|and|/|→)\s+after[\W_]*", re.I)


def read_plan(path: Path) -> Plan:
    return parse_plan(files.read_text(path, MAX_BYTES))


def parse_plan(text: str) -> Plan:
    if len(text) > MAX_BYTES:
        return _refused(1, "The plan is over the limit of 2 MB. Split or shorten it.")
    if "\0" in text:  # UTF-16 without a BOM decodes as UTF-8.
        line = text.count("\n", 0, text.index("\0")) + 1
        return _refused(line, "This is not UTF-8 text. Save it as UTF-8 and try again.")
    document = scan(text)
    lines = document.lines
    sections, problems = find_phases(lines)
    if len(sections) > MAX_PHASES:
        message = (
            f"The plan has {len(sections):,} phases, over the limit of {MAX_PHASES}. Split it."
        )
        return _refused(lines[sections[MAX_PHASES].start].number, message)
    preamble = lines[: sections[0].start] if sections else lines
    title = title_of(preamble)
    if _DISCOVERY.match(title[:100]) and not any(
        line.box for section in sections for line in lines[section.start : section.end]
    ):
        return _refused(1, "This is a discovery, not a plan. Run `flowplan create-plan` on it.")
    phases, reading_problems = read_phases(lines, sections)
    problems += [*document.problems, *hidden_work(document, sections), *reading_problems]
    if not sections:
        problems.append(_no_phases(document))
    outside = outside_phases(lines, sections)
    return Plan(
        re.sub(r"(?i)^(?:implementation )?plan\s*[:：]\s*", "", title),
        phases,
        _section_text(outside, _INTENT),
        _section_text(outside, _CHANGE),
        tuple(sorted(problems, key=lambda problem: problem.line)),
    )


def read_phases(
    lines: list[Line], sections: list[Section]
) -> tuple[tuple[Phase, ...], list[Problem]]:
    reader = DependencyReader(sections)
    phases, problems, declared_on = [], [], {}
    for at, section in enumerate(sections):
        heading = lines[section.start]
        body = read_body(section.id, section.title, heading, lines[section.start + 1 : section.end])
        depends_on, doubts = reader.read(at, body.dependencies, body.task_dependencies)
        phases.append(replace(body.phase, depends_on=depends_on))
        problems += body.problems + doubts
        declared_on[section.id] = body.dependencies[0].line if body.dependencies else heading.number
    try:
        TopologicalSorter({phase.id: phase.depends_on for phase in phases}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = " -> ".join(f"Phase {phase_id}" for phase_id in cycle)
        message = f"The dependencies form a cycle: {path}. Remove one of them."
        problems.append(Problem(min(declared_on[i] for i in cycle), "error", message))
    return tuple(phases), problems


def title_of(lines: list[Line]) -> str:
    return next((line.title for line in lines if line.level == 1), "")


def outside_phases(lines: list[Line], sections: list[Section]) -> list[Line]:
    inside = {at for section in sections for at in range(section.start, section.end)}
    return [line for at, line in enumerate(lines) if at not in inside]


def _section_text(lines: list[Line], name: re.Pattern[str]) -> str:
    for at, line in enumerate(lines):
        if line.level and name.fullmatch(line.title):
            return text_of(lines[at + 1 : section_end(lines, at)]).removesuffix("\n---").rstrip()
    return ""


def _no_phases(document: Document) -> Problem:
    from flowplan.documents.task_lists import recognise

    if found := recognise(document.lines):
        fix = f"This looks like a task list from {found.tool}: "
        fix += "run `flowplan import FILE --feature SLUG`."
    else:
        fix = 'Start each with a heading such as "### Phase 1: Title".'
    return Problem(1, "error", f"The plan has no phases. {fix}")


def _refused(line: int, message: str) -> Plan:
    return Plan("", (), problems=(Problem(line, "error", message),))
