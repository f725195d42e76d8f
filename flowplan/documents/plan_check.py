"""What `flowplan check` says about a plan: its problems, its waves and a drawing."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from flowplan.documents import waves
from flowplan.documents.markdown import Line, scan
from flowplan.documents.phase_fields import REQUIREMENT
from flowplan.documents.phase_headings import id_key
from flowplan.documents.plan import Phase, Plan, Problem
from flowplan.project.wording import few

_DEFINITION = re.compile(
    r"(?P<lead>[\s#>|*_`\[(+-]*+(?:(?:\d{1,3}(?:\.\d{1,3})*+[.)]?\s|[xX]?\])[\s*_`\[]*+)?)"
    rf"(?i:{REQUIREMENT})(?P<gap>[*_`\])]*+\s*+[-–—:：.|]?[*_]*+)(?P<text>.*)"
)
_TESTS_ONLY = re.compile(
    r"(?:(?:unit|integration|e2e|final|write|add|and|&) ){0,4}test(?:s|ing)\b", re.I
)


def requirements(discovery_text: str) -> dict[str, str]:
    """Each FR-n, NFR-n and C-n that starts a line, list item, heading or table row."""
    found: dict[str, str] = {}
    lines = scan(discovery_text).lines
    for at, line in enumerate(lines):
        if line.fenced or not (match := _DEFINITION.match(line.text)):
            continue
        if not match["lead"].strip() and not match["gap"].strip() and match["text"][:1].islower():
            continue  # A sentence about it, or a wrapped line.
        text = " ".join(cell.strip() for cell in match["text"].strip(" |").split("|"))
        if text.count("**") % 2:
            text = text.replace("**", "", 1)
        text = "".join([text, *_continuation(lines, at, has_text=bool(text))]).strip()
        found.setdefault(f"{match[2].upper()}-{match[3]}", text)
    return found


def _continuation(lines: list[Line], at: int, has_text: bool) -> Iterator[str]:
    """Wrapped lines join up. An indented table, list or sample keeps its own lines."""
    indent, wrapping = lines[at].indent, True
    for line in (lines[index] for index in range(at + 1, len(lines))):
        if not (text := line.text.strip()):
            wrapping = not has_text
            continue
        if not line.fenced and (line.level or _DEFINITION.match(text)):
            return
        prose = not line.fenced and (not has_text or text[0] not in "-*+|>")
        if wrapping and prose and (line.indent > indent or text[0].isalpha() or not has_text):
            has_text = True
            yield f" {text}"
        elif line.indent > indent:
            wrapping = False
            yield f"\n{line.text.rstrip()}"
        else:
            return


def check_plan(plan: Plan, requirements: dict[str, str] | None) -> list[Problem]:
    """Every problem, by line. `requirements` is None when there is no discovery to compare."""
    problems = [*plan.problems, *coverage(plan, requirements), *_tests_not_last(plan)]
    if not plan.errors:
        problems += _shared_files(plan)
    return sorted(problems, key=lambda problem: problem.line)


def report(plan: Plan, requirements: dict[str, str] | None) -> dict[str, Any]:
    problems = check_plan(plan, requirements)
    ordered = not plan.errors  # A misread plan has no order worth showing.
    return {
        "ok": all(problem.severity != "error" for problem in problems),
        "phases": [_phase_report(phase) for phase in plan.phases],
        "waves": waves.waves(plan) if ordered else [],
        "critical_path": waves.critical_path(plan) if ordered else [],
        "speedup": round(waves.speedup(plan), 2) if ordered else 1.0,
        "problems": [asdict(problem) for problem in problems],
    }


def mermaid(plan: Plan) -> str:
    """A flowchart. The edges that only the tests phase implies are dotted."""
    node = {phase.id: f"p{at}" for at, phase in enumerate(plan.phases, 1)}
    rows = ["flowchart TD"]
    for phase in plan.phases:
        label = re.sub(r"[^\w .,:/-]", lambda found: f"#{ord(found[0])};", phase.heading)
        rows.append(f'    {node[phase.id]}["{label}"]')
    needs = waves.dependencies(plan)
    awaited = {needed for phase in plan.phases for needed in phase.depends_on}
    for phase in plan.phases:
        rows += [f"    {node[needed]} --> {node[phase.id]}" for needed in phase.depends_on]
        implied = [needed for needed in needs[phase.id] if needed not in awaited]
        rows += [f"    {node[needed]} -.-> {node[phase.id]}" for needed in implied]
    return "\n".join(rows) + "\n"


def _phase_report(phase: Phase) -> dict[str, Any]:
    return {
        "id": phase.id,
        "title": phase.title,
        "complexity": phase.complexity,
        "depends_on": list(phase.depends_on),
        "files": list(phase.files),
        "covers": list(phase.covers),
        # The stand-in task of a phase of prose is listed only when it has a check to show.
        "tasks": [
            {"id": task.id, "text": task.text, "done": task.done, "verify": task.verify}
            for task in phase.tasks
            if task.line or task.verify
        ],
    }


def coverage(plan: Plan, requirements: dict[str, str] | None) -> Iterator[Problem]:
    covering = [phase for phase in plan.phases if phase.covers]
    if requirements is None or not covering:
        return
    known = {key for name in requirements for key in _with_parents(name)}
    covered = {id_key(name) for phase in covering for name in phase.covers}
    for phase in covering:
        for name in phase.covers:
            if id_key(name) not in known:
                yield Problem(
                    phase.line,
                    "error" if name.startswith("FR") else "warning",
                    f"Phase {phase.id} covers {name}, which the discovery does not list. "
                    "Correct the id, or add the requirement there.",
                )
    touched = {key for name in covered if name in known for key in _with_parents(name)}
    for name in requirements:
        is_covered = id_key(name) in touched or covered.intersection(_with_parents(name))
        if name.startswith("FR") and not is_covered:
            message = (
                f"No phase covers {name}. Add it to the Covers line of the phase that does it."
            )
            yield Problem(covering[0].line, "error", message)


def _with_parents(name: str) -> list[str]:
    """FR-2.1 is a part of FR-2."""
    parts = id_key(name).split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _tests_not_last(plan: Plan) -> Iterator[Problem]:
    if len(plan.phases) < 2:
        return
    *others, last = plan.phases
    if not waves.is_about_tests(last):
        about_tests = [phase for phase in others if waves.is_about_tests(phase)]
        for phase in [p for p in about_tests if _TESTS_ONLY.match(p.title)] or about_tests[-1:]:
            message = f"Phase {phase.id} looks like the tests phase, but is not last."
            yield Problem(phase.line, "warning", f"{message} Move it to the end to test the whole.")
    elif after := waves.dependents(plan, last.id):
        message = f"Phase {after[0]} depends on the tests phase, so the tests do not run last."
        yield Problem(last.line, "warning", f"{message} Remove that dependency.")


def _shared_files(plan: Plan) -> Iterator[Problem]:
    phases = {phase.id: phase for phase in plan.phases}
    for wave in waves.waves(plan):
        first_to_list: dict[str, str] = {}
        for phase in map(phases.__getitem__, wave):
            shared = defaultdict(list)
            for path in phase.files:
                if (other := first_to_list.setdefault(path, phase.id)) != phase.id:
                    shared[other].append(path)
            for other, paths in shared.items():
                named = few(paths, 3)
                yield Problem(
                    phase.line,
                    "warning",
                    f"Phases {other} and {phase.id} run together and both list {named}. "
                    "To avoid a conflict, make one depend on the other.",
                )
