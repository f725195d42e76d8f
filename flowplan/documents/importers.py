"""Turns a Spec Kit, OpenSpec, Kiro or superpowers task list into a native plan."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from flowplan.documents.hidden_work import hidden_work
from flowplan.documents.markdown import Document, Line, scan, text_of
from flowplan.documents.nested_fences import lengthen_outer_fences
from flowplan.documents.phase_fields import continuation, fields_on
from flowplan.documents.phase_headings import id_key
from flowplan.documents.plan import Phase, Plan
from flowplan.documents.plan_parser import (
    MAX_BYTES,
    MAX_PHASES,
    outside_phases,
    parse_plan,
    read_phases,
    title_of,
)
from flowplan.documents.plan_writer import render_plan
from flowplan.documents.task_lists import (
    KIRO,
    OPENSPEC,
    SPEC_KIT,
    SUPERPOWERS,
    TaskList,
    by_any_heading,
    hidden_steps,
    recognise,
)
from flowplan.project import files
from flowplan.project.errors import BadInput

_SPECS = {SPEC_KIT: "spec.md", OPENSPEC: "proposal.md", KIRO: "requirements.md"}
_FOLDERS = {".kiro": KIRO, "openspec": OPENSPEC, "superpowers": SUPERPOWERS}
# A whole line such as "Phase 4 depends on Phase 2", with nothing that could qualify it.
_STATEMENT = re.compile(
    r"[-\s]*+(?:[\w &]{1,60}\(phase (?P<named>\d+)\)|phase (?P<id>\d+)(?: \([^()]{1,60}\))?):? "
    r"depends on (?P<needs>phases? \d+(?:(?:,? and|,| &| \+) (?:phase )?\d+)*+)"
    r"(?: complet(?:e|ion))?\.?",
    re.I,
)


_STARTS_A_PHASE = re.compile(r"#{2,6} (?:task \d|\d+\. )|- \[.\] \d+\. ", re.I)
_ON_A_STORY = re.compile(r"(?:depends on|after|requires|needs|extends) (?:US|user story) ?\d", re.I)


@dataclass(frozen=True)
class Imported:
    tool: str
    plan_text: str
    spec: Path | None
    warnings: tuple[str, ...] = ()  # What the person importing should know.


def import_tasks(path: Path) -> Imported:
    text = files.read_text(path, MAX_BYTES)
    if "\0" in text:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.")
    hint = _tool_by_place(path)
    document, found = _read(text, hint)
    if not found and path.name.lower() == "tasks.md":
        found = by_any_heading(document.lines, hint or OPENSPEC)
    if not found:
        raise BadInput(
            f"{path} is not a task list from Spec Kit, OpenSpec, Kiro or superpowers. "
            "Name the tool's tasks.md or plan, or run `flowplan create-plan` to write a new plan."
        )
    if len(found.sections) > MAX_PHASES:
        raise BadInput(f"{path} has more than {MAX_PHASES} phases. Split it and import each part.")
    problems = [
        *document.problems,
        *hidden_work(replace(document, lines=found.lines), found.sections),
    ]
    for problem in problems:
        if problem.severity == "error":
            raise BadInput(f"{path}, line {problem.line}: {problem.message}")
    for fence in document.fences:
        if not fence.closed and any(map(_STARTS_A_PHASE.match, fence.body)):
            raise BadInput(f"{path}, line {fence.line}: This code fence hides tasks. Close it.")
    warnings = [f"Line {problem.line}: {problem.message}" for problem in problems]
    warnings += [
        f"Line {line}: This step is inside a code fence, so it is kept as text, not as a task. "
        "Close the fence before it, and import again."
        for line in hidden_steps(found)
    ]
    rest = outside_phases(found.lines, found.sections)
    if boxes := [line.number for line in rest if line.box]:
        warnings.append(
            f"Line {boxes[0]}: {len(boxes)} checkbox(es) outside the phases are kept as text, "
            "not as tasks. To run them, move them into a phase of the new plan."
        )
    plan_text = _plan_text(found, rest)
    if errors := parse_plan(plan_text).errors:
        raise BadInput(f"{path} does not make a valid plan. {errors[0].message}")
    return Imported(found.tool, plan_text, _spec(path, found.tool, text), tuple(warnings))


def _read(text: str, hint: str | None) -> tuple[Document, TaskList | None]:
    """With broken nested fences mended, unless that would lose a phase."""
    document = scan(text)
    found = recognise(document.lines, hint)
    if not any(fence.holds_an_opener for fence in document.fences):
        return document, found
    mended = scan(lengthen_outer_fences(text))
    again = recognise(mended.lines, hint)
    old, new = ({s.id for s in each.sections} if each else set() for each in (found, again))
    return (mended, again) if old <= new else (document, found)


def only_checks_added(before: Plan, after: Plan) -> list[str]:
    """What changed beyond new checks, files and dependencies, each with how to undo it."""
    complaints = [
        f"The plan's {name} changed. Put it back."
        for name, old, new in (
            ("title", before.title, after.title),
            ("Intent", before.intent, after.intent),
            ("Today vs After", before.change, after.change),
        )
        if old != new
    ]
    ids = [phase.id for phase in before.phases]
    if ids != [phase.id for phase in after.phases]:
        return [*complaints, f"The phases changed. Keep these, in this order: {', '.join(ids)}."]
    for old_phase, new_phase in zip(before.phases, after.phases, strict=True):
        complaints += _phase_changes(old_phase, new_phase)
    return complaints


def _phase_changes(old: Phase, new: Phase) -> list[str]:
    changed = [
        f"Phase {old.id}'s {name}"
        for name in ("title", "complexity", "covers")
        if getattr(old, name) != getattr(new, name)
    ]
    if _without_fields(old.notes) != _without_fields(new.notes):
        changed.append(f"Phase {old.id}'s text")
    if len(old.tasks) != len(new.tasks):
        changed.append(f"The number of tasks in Phase {old.id}")
    else:
        for was, now in zip(old.tasks, new.tasks, strict=True):
            if (was.text, was.details.split()) != (now.text, now.details.split()):
                changed.append(f"Task {was.id}'s text")
            if was.done != now.done:
                changed.append(f"Task {was.id}'s tick")
            if was.verify and not _keeps(now.verify or "", was.verify):
                changed.append(f"The check that task {was.id} already had")
    return [f"{what} changed. Put it back." for what in changed]


def _keeps(new: str, old: str) -> bool:
    return any(f" && {form} && " in f" && {new} && " for form in (old, f"( {old} )", f"( {old}\n)"))


def _without_fields(notes: str) -> list[str]:
    lines = scan(notes).lines
    dropped = set()
    for at, line in enumerate(lines):
        found = fields_on(line)
        if found and all(key in ("files", "dependencies") for key, _ in found):
            dropped |= {row.number for row in (line, *continuation(lines, at, found[-1][1]))}
    return text_of(line for line in lines if line.number not in dropped).split()


def _plan_text(found: TaskList, rest: list[Line]) -> str:
    sections = found.sections
    if len({id_key(section.id) for section in sections}) < len(sections):
        sections = [replace(section, id=str(at)) for at, section in enumerate(sections, 1)]
    first = found.lines[sections[0].start].number
    before = [line for line in rest if line.number < first]
    heading = next((line for line in before if line.level == 1), None)
    title = re.sub(r"(?i)^(?:implementation )?(?:plan|tasks)\s*[:：]\s*", "", title_of(before))
    intent = _as_prose([line for line in before if line is not heading])
    phases = _ordered(read_phases(found.lines, sections)[0], found, rest)
    text = render_plan(Plan(title, phases, intent))
    after = _as_prose([line for line in rest if line.number >= first])
    return f"{text}\n## Notes from the task list\n\n{after}\n" if after else text


def _as_prose(lines: list[Line]) -> str:
    """With headings as bold lines, so that none of them can be taken for a phase."""
    rows = []
    for line in lines:
        text = f"**{line.title}**" if line.level else line.text
        text += "".join(f" <verify>{check.command}</verify>" for check in line.checks)
        rows.append(replace(line, text="" if text.strip() == "---" and not line.fenced else text))
    while rows and not rows[-1].fenced and (rows[-1].level or not rows[-1].text.strip()):
        rows.pop()  # The heading that the phases stood under.
    return text_of(rows)


def _ordered(phases: tuple[Phase, ...], found: TaskList, rest: list[Line]) -> tuple[Phase, ...]:
    """In sequence, but for what a Spec Kit list states beyond doubt."""
    stated = _stated_dependencies(rest) if found.tool == SPEC_KIT else {}
    ordered: list[Phase] = []
    loose_ends: list[str] = []
    for phase in phases:
        earlier = [other.id for other in ordered]
        needs = stated.get(phase.id, set())
        if found.tool == SPEC_KIT and list(phase.depends_on) != earlier[-1:]:
            needs = needs | set(phase.depends_on)
        if not needs or not needs <= set(earlier):
            needs = set(loose_ends)  # After everything before it, not only the last one.
        ordered.append(replace(phase, depends_on=tuple(i for i in earlier if i in needs)))
        loose_ends = [*(i for i in loose_ends if i not in needs), phase.id]
    return tuple(ordered)


def _stated_dependencies(lines: list[Line]) -> dict[str, set[str]]:
    stated: dict[str, set[str]] = {}
    doubted = set()
    for line in lines:
        text = " ".join(line.text.replace("*", "").split())
        if line.fenced:
            continue
        if found := _STATEMENT.fullmatch(text):
            needs = stated.setdefault(found["named"] or found["id"], set())
            needs.update(re.findall(r"\d+", found["needs"]))
        elif re.search(r"(?i)depend|after|requires|needs", text):
            doubted.update(re.findall(r"(?i)phase (\d+)", text)[:1])
        # A story that builds on another is stated by story, which cannot be read for certain.
        if _ON_A_STORY.search(text):
            return {}
    return {phase_id: needs for phase_id, needs in stated.items() if phase_id not in doubted}


def _tool_by_place(path: Path) -> str | None:
    for folder in reversed(path.resolve().parts[-6:-1]):
        if folder in _FOLDERS:
            return _FOLDERS[folder]
    beside = (tool for tool, name in _SPECS.items() if path.with_name(name).is_file())
    return next(beside, None)


def _spec(path: Path, tool: str, text: str) -> Path | None:
    if tool == SUPERPOWERS:
        # Its design is named like the plan, beside it or in ../specs, or the plan links to it.
        stem = re.sub(r"-(?:implementation-plan|implementation|plan)$", "", path.stem)
        names = [f"{stem}-design.md", *re.findall(r"[\w.-]{1,120}-design\.md", text[:3000])]
        folders = (path.parent, path.resolve().parent.parent / "specs")
        candidates = [folder / name for name in names for folder in folders]
    else:
        candidates = [path.with_name(name) for name in (_SPECS[tool], *_SPECS.values())]
    return next((spec for spec in candidates if spec.is_file() and not spec.samefile(path)), None)
