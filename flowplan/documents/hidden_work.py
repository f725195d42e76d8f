"""Finds work that a plan's author can see but that its markdown keeps out of every phase."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from flowplan.documents.markdown import CHECKBOX, LOOSE_PHASE, OPEN_VERIFY, Document, Fence
from flowplan.documents.phase_headings import Section, follows, id_key, is_phase_word, read_heading
from flowplan.documents.plan import Problem

_BOLD_LINE = re.compile(r"[>#\s]*+\*\*phase [^*]++\*\*.{0,80}|>\s*+#.*", re.I)
_NEARLY_A_PHASE = re.compile(r"\b(?P<word>[a-z]{4,7})\s?(?P<id>\d{1,3})\**\s?(?:[:：–—]|- )", re.I)


def hidden_work(document: Document, sections: list[Section]) -> Iterator[Problem]:
    yield from _in_fences(document, sections)
    lines = document.lines
    inside = {line.number for s in sections for line in lines[s.start : s.end]}
    yield from (problem for problem in document.tag_problems if problem.line in inside)
    if sections:
        message = "This <verify> is in no phase, so it is not run. Move it under a task."
        outside = (line for line in lines if line.checks and line.number not in inside)
        yield from (Problem(line.number, "warning", message) for line in outside)
    yield from _cut_short(document, sections)
    yield from _not_quite_phases(document, sections)


def _not_quite_phases(document: Document, sections: list[Section]) -> Iterator[Problem]:
    """Lines that were meant to start one more phase, and have checkboxes under them."""
    known = {id_key(i) for section in sections for i in (section.id, *section.inner_ids)}
    inside = {at for section in sections for at in range(section.start, section.end)}
    suspect = None
    for at, line in enumerate(document.lines if sections else ()):
        if line.box and suspect:
            message = f'This is not read as a phase. To make it one, write "{suspect[1]}".'
            yield Problem(suspect[0], "warning", message)
            suspect = None
        elif not line.fenced and not line.box and (line.level or _BOLD_LINE.fullmatch(line.text)):
            # Inside a phase, a subheading belongs to it, whatever it says.
            found = not (line.level and at in inside) and _NEARLY_A_PHASE.search(line.text[:200])
            if found and id_key(found["id"]) not in known and is_phase_word(found["word"]):
                suspect = line.number, f"{'#' * sections[0].level} Phase {found['id']}: Title"
            elif line.level:
                suspect = suspect if line.level > sections[0].level and at not in inside else None


def _in_fences(document: Document, sections: list[Section]) -> Iterator[Problem]:
    starts = [document.lines[section.start].number for section in sections]
    known = {id_key(section.id) for section in sections}
    odd_count = any(not fence.closed for fence in document.fences[-1:])
    for fence in document.fences:
        hidden = _phases_in(fence)
        fix = f"Close it with {fence.marker[:10]}."
        if not fence.closed:
            start = "This code fence is not closed, and hides"
            if hidden:
                yield Problem(fence.line, "error", f"{start} Phase {hidden[0]}. {fix}")
            elif starts and fence.line > starts[0]:
                if any(map(OPEN_VERIFY.search, fence.body)):
                    yield Problem(fence.line, "error", f"{start} a <verify>. {fix}")
                elif any(map(CHECKBOX.match, fence.body)):
                    yield Problem(fence.line, "warning", f"{start} checkboxes. {fix}")
        elif odd_count or fence.holds_an_opener:
            # A fence left open ends at the next one's end, so it looks closed.
            before = bisect_left(starts, fence.line)
            last = sections[before - 1].id if before else "0"
            is_sample = fence.is_markdown
            start = "This code fence seems to run on too far, and hides"
            if lost := [i for i in hidden if id_key(i) not in known and follows(i, last)]:
                message = f"{start} Phase {lost[0]}. {fix} Around a sample, use a longer fence."
                yield Problem(fence.line, "warning" if is_sample else "error", message)
            elif before and not is_sample and any(map(CHECKBOX.match, fence.body)):
                yield Problem(fence.line, "warning", f"{start} checkboxes. {fix}")


def _phases_in(fence: Fence) -> list[str]:
    titles = (row.strip().lstrip("#").strip() for row in fence.body if LOOSE_PHASE.match(row))
    return [heading[0] for title in titles if (heading := read_heading(title))]


def _cut_short(document: Document, sections: list[Section]) -> Iterator[Problem]:
    lines = document.lines
    broken = [fence.line for fence in document.fences if fence.holds_an_opener]
    # An inner fence with no language closes the sample around it, and its end opens another.
    broken += [a.line for a, b in pairwise(document.fences) if a.is_markdown and not b.language]
    broken.sort()
    for at, section in enumerate(sections):
        is_last = at + 1 == len(sections)
        gap = lines[section.end : None if is_last else sections[at + 1].start]
        if not any(line.box for line in gap) or read_heading(gap[0].title):
            continue
        first, cut = lines[section.start].number, gap[0]
        start = f"This heading ends Phase {section.id}, so the checkboxes after it are not tasks."
        fence = bisect_left(broken, first)
        if fence < len(broken) and broken[fence] < cut.number:
            fix = f"If it is part of the sample on line {broken[fence]}, give that a longer fence."
            yield Problem(cut.number, "warning", f"{start} {fix}")
        elif (cut.level == 1 < section.level and not is_last) or (
            not any(line.box for line in lines[section.start : section.end])
            and (not is_last or re.fullmatch(r"\W*(?:tasks|steps)\W*", cut.title[:40], re.I))
        ):
            fix = f"To keep them in the phase, start it with {'#' * (section.level + 1)}."
            yield Problem(cut.number, "warning", f"{start} {fix}")
