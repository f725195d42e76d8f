"""Writes a plan as markdown, and ticks boxes in one that exists."""

import re
from collections.abc import Iterable

from flowplan.documents.markdown import CHECKBOX, DONE_MARKS
from flowplan.documents.plan import Phase, Plan, Task


def render_plan(plan: Plan) -> str:
    blocks = [f"# Plan: {plan.title}".rstrip()]
    if plan.intent:
        blocks += ["## Intent", plan.intent]
    if plan.change:
        blocks += ["## Today vs After", plan.change]
    blocks.append("## Phases")
    for phase in plan.phases:
        blocks += filter(None, [_header(phase), phase.notes, _tasks(phase)])
    return "\n\n".join(blocks) + "\n"


def set_ticks(data: bytes, tasks: Iterable[Task], done: bool) -> bytes:
    """`tasks` come from parsing `data`. Nothing but the mark in each one's box changes."""
    rows = data.splitlines(keepends=True)
    for task in tasks:
        if not task.line:
            continue
        row = rows[task.line - 1].decode()
        box = CHECKBOX.match(row)
        if box and (box["mark"] in DONE_MARKS) != done:
            start = box.start("mark" if box["mark"] else "box")
            end = start + bool(box["box"])
            rows[task.line - 1] = f"{row[:start]}{'x' if done else ' '}{row[end:]}".encode()
    return b"".join(rows)


def _header(phase: Phase) -> str:
    needs = ", ".join(f"Phase {phase_id}" for phase_id in phase.depends_on)
    rows = [
        f"### {phase.heading}",
        f"**Complexity**: {phase.complexity}/10",
        f"**Dependencies**: {needs or 'None'}",
    ]
    if phase.files:
        rows.append("**Files**: " + ", ".join(f"`{path}`" for path in phase.files))
    if phase.covers:
        rows.append("**Covers**: " + ", ".join(phase.covers))
    return "\n".join(rows)


def _tasks(phase: Phase) -> str:
    rows = []
    for task in phase.tasks:
        if (
            phase.tasks == (Task(task.id, phase.title or phase.heading, verify=task.verify),)
            and not task.line
        ):
            return _verify(task.verify) if task.verify else ""  # A phase of prose.
        rows.append(f"- [{'x' if task.done else ' '}] {task.text}".rstrip())
        if task.verify:
            rows.append(_indented(_verify(task.verify)))
        if task.details:
            # A blank line keeps a paragraph from running into the task's own line.
            rows += [""] * (not task.details.startswith(("- ", "* "))) + [_indented(task.details)]
    return "\n".join(rows)


def _verify(command: str) -> str:
    return f"<verify>\n{command}\n</verify>" if "\n" in command else f"<verify>{command}</verify>"


def _indented(text: str) -> str:
    return re.sub(r"(?m)^(?=.)", "  ", text)
