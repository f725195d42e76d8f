"""Reads the lines under one phase's heading: its fields, tasks, checks and notes."""

import re
from dataclasses import dataclass, field, replace

from flowplan.documents.markdown import DONE_MARKS, Check, Line, text_of
from flowplan.documents.phase_fields import (
    BULLET,
    Field,
    continuation,
    fields_on,
    read_complexity,
    read_covers,
    read_files,
)
from flowplan.documents.plan import DEFAULT_COMPLEXITY, Phase, Problem, Task
from flowplan.documents.verify_commands import join_checks, weakness

PHASE_LEVEL = 3  # As written by flowplan. Headings in notes are kept below it.
_RULE = re.compile(r"(?:-{3,}|\*{3,}|_{3,})\s*")
_WORK_ITEM = re.compile(r"\W*+(?:(?:task|step|(?:sub-?)?phase)\s|[a-z]?-?\d)", re.I)
_BARE_DEPENDENCIES = re.compile(r"(?:none|all previous|phases?|and|[\W\d]|(?<!\w\w)\w\b)++", re.I)
_CHECK_LABEL = re.compile(r"[-*+\s]*+(?:verify|verification|check)?[*:\s]*+", re.I)


@dataclass
class Body:
    phase: Phase  # Without its dependencies, which need the whole plan.
    dependencies: list[Field]
    task_dependencies: list[Field]
    problems: list[Problem]


@dataclass
class _Parts:
    notes: list[Line] = field(default_factory=list)
    tasks: list[list[Line]] = field(default_factory=list)
    own: list[Field] = field(default_factory=list)
    of_tasks: list[Field] = field(default_factory=list)


def read_body(phase_id: str, title: str, heading: Line, lines: list[Line]) -> Body:
    parts = _divide(lines, heading.level)
    problems: list[Problem] = []
    tasks = _tasks(phase_id, title, heading, parts, problems)
    files = [p for f in parts.own if f.key == "files" for p in read_files(f.items)[0]]
    phase = Phase(
        phase_id,
        title,
        tasks,
        complexity=_complexity(parts.own, problems),
        files=tuple(dict.fromkeys(files)),
        covers=_covers(parts, problems),
        notes=text_of(parts.notes),
        line=heading.number,
    )
    own, of_tasks = (
        [f for f in fs if f.key == "dependencies"] for fs in (parts.own, parts.of_tasks)
    )
    return Body(phase, own, of_tasks, problems)


def _divide(lines: list[Line], level: int) -> _Parts:
    parts = _Parts()
    last_task = max((at for at, line in enumerate(lines) if line.box), default=-1)
    target, item_level, task_keys, task_indent, at = parts.notes, 0, set(), 0, 0
    while at < len(lines):
        line, used = lines[at], 1
        if line.box:
            parts.tasks.append(target := [])
            task_indent = line.indent
        elif line.level:
            target = parts.notes
            if not item_level or line.level <= item_level:
                item_level = line.level if _WORK_ITEM.match(line.title) else 0
            depth = max(PHASE_LEVEL + 1, min(6, line.level - level + PHASE_LEVEL))
            line = replace(line, text=f"{'#' * depth} {line.title}")
        elif not line.fenced and _RULE.fullmatch(line.text):
            target, at = parts.notes, at + 1
            parts.notes.append(replace(line, text=""))
            continue
        if found := fields_on(line):
            more = continuation(lines, at, found[-1][1])
            fields = [Field(key, line.number, [value]) for key, value in found]
            fields[-1].items.extend(BULLET.sub("", row.text, count=1).strip() for row in more)
            fields = [each for each in fields if any(each.items) or re.search("[:：]", line.text)]
            in_task = target is not parts.notes and (
                at < last_task or line.indent > task_indent or found[0][0] in task_keys
            )
            used += len(more)
            if in_task or item_level:
                # A task's own "Dependencies: none" must not set its phase free.
                for each in fields:
                    shared = each.key == "files" and not in_task
                    (parts.own if shared else parts.of_tasks).append(each)
                    task_keys.add(each.key)
                target += [line, *more]
            else:
                parts.own += fields
                target = parts.notes
                plain = fields and all(map(_says_no_more, fields))
                target += [replace(line, text="", cut=True)] if plain else [line, *more]
        elif line.checks and not line.box and _CHECK_LABEL.fullmatch(line.text):
            target.append(replace(line, text=""))
        else:
            target.append(line)
        at += used
    return parts


def _says_no_more(found: Field) -> bool:
    """Whether the phase's data holds all of it. If not, the agent gets the line as a note."""
    if found.key == "files":
        return read_files(found.items)[1]
    if found.key == "dependencies":
        return bool(_BARE_DEPENDENCIES.fullmatch(" ".join(found.items)))
    return bool(found.key)


def _tasks(
    phase_id: str, title: str, heading: Line, parts: _Parts, problems: list[Problem]
) -> tuple[Task, ...]:
    loose = [check for line in (heading, *parts.notes) for check in line.checks]
    if not parts.tasks:
        return (
            Task(f"{phase_id}.1", title or f"Phase {phase_id}", verify=_verify(loose, problems)),
        )
    message = (
        "This <verify> is under no task, so it runs after the phase's last. Move it under one."
    )
    problems += [Problem(check.line, "warning", message) for check in loose]
    tasks = []
    for number, lines in enumerate(parts.tasks, 1):
        first, box = lines[0], lines[0].box
        assert box
        checks = [check for line in lines for check in line.checks]
        tasks.append(
            Task(
                f"{phase_id}.{number}",
                first.text[box.end() :].strip(),
                box["mark"] in DONE_MARKS,
                _verify(checks + loose if number == len(parts.tasks) else checks, problems),
                text_of(lines[1:]) if len(lines) > 1 else "",
                first.number,
            )
        )
    return tuple(tasks)


def _verify(checks: list[Check], problems: list[Problem]) -> str | None:
    for line, command in checks:
        why = weakness(command) if command else "This <verify> is empty. Put a command in it."
        if why:
            problems.append(Problem(line, "warning", why))
    return join_checks([check.command for check in checks if check.command])


def _complexity(fields: list[Field], problems: list[Problem]) -> int:
    found = next((each for each in fields if each.key == "complexity"), None)
    if not found:
        return DEFAULT_COMPLEXITY
    score = read_complexity(" ".join(found.items))
    if score is None:
        message = f"This complexity is not from 0 to 10, so {DEFAULT_COMPLEXITY} is used."
        problems.append(Problem(found.line, "warning", f'{message} Write it as in "4/10".'))
    return DEFAULT_COMPLEXITY if score is None else score


def _covers(parts: _Parts, problems: list[Problem]) -> tuple[str, ...]:
    ids: dict[str, None] = {}
    for found in parts.own + parts.of_tasks:
        if found.key == "covers":
            ids |= dict.fromkeys(read_covers(", ".join(found.items)))
    for found in parts.own:
        value = " ".join(found.items)
        if found.key == "covers" and re.search(r"\d", value) and not read_covers(value):
            message = 'This names no requirement. Write them as in "FR-1, NFR-2, C-1".'
            problems.append(Problem(found.line, "warning", message))
    return tuple(ids)
