"""The companions' assignments. Each writes one document, and belongs to no feature."""

import re
from datetime import date
from pathlib import Path
from typing import Any

from flowplan.documents import curriculum, features
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.stages import MAX_REQUEST, pointed_at
from flowplan.project.errors import BadInput
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.templates import render

# Among an assignment's facts:
# optional    a turn may end without the document
# talk        it lasts over many turns with the user
# opening     what to tell the user as it starts
# everywhere  a copy goes to the user's own folder, for all their projects
GLOBAL = "plan-flow/brain/learns"  # Below the home folder.
_MOST_KNOWN = 40


def assignment(project: Project, stage: str, path: Path, prompt: str, **facts: Any) -> Assignment:
    return Assignment(stage, features.ASIDE + path.stem, project.show(path), prompt, facts)


def versions(folder: Path, stem: str) -> list[Path]:
    """Oldest first."""
    named = (p for p in folder.glob(f"{stem}_v*.md") if p.stem[len(stem) + 2 :].isdecimal())
    return sorted(named, key=_version)


def next_version(folder: Path, stem: str) -> Path:
    return folder / f"{stem}_v{max(map(_version, versions(folder, stem)), default=0) + 1}.md"


def _version(path: Path) -> int:
    return int(path.stem.rpartition("_v")[2])


def _slug(project: Project, topic: str) -> str:
    if len(topic) > MAX_REQUEST:
        raise BadInput(f"A topic may have {MAX_REQUEST:,} characters. Point at a file: @idea.md.")
    # C, C++ and C# are three topics.
    spelt = re.sub(r"(?<=\w)#", "sharp", re.sub(r"(?<=\w)\+\+", "pp", mask(topic, project)))
    return features.slug_for(spelt)


def brainstorm(project: Project, idea: str, *, can_ask: bool) -> Assignment:
    if not idea.strip():
        raise BadInput('Name the idea, however vague: `flowplan brainstorm "offline mode"`.')
    folder, slug = project.flow / "brainstorms", _slug(project, idea)
    path = next_version(folder, f"brainstorm_{slug}")
    earlier = map(project.show, versions(folder, f"brainstorm_{slug}")[-1:])
    prompt = render(
        "companions/brainstorm",
        idea=idea,
        reading=[*pointed_at(project, idea), *earlier],
        output=project.show(path),
        can_ask=can_ask,
    )
    free = slug if not features.documents(project, slug) else ""
    return assignment(
        project, "brainstorm", path, prompt, optional=can_ask, talk=can_ask, feature=free
    )


def patterns(project: Project, material: str = "", *, everywhere: bool = False) -> Assignment:
    """From the material, or else from the conversation that the agent is in."""
    folder = project.flow / "resources"
    path = next_version(folder, f"patterns_{date.today()}")
    headings = [
        heading[:100]
        for file in sorted(folder.glob("*.md"))
        if file.is_file() and not file.is_symlink()
        for heading in re.findall(r"^## ++(.*\S)", file.read_text("utf-8", "replace"), re.M)
    ]
    prompt = render(
        "companions/patterns",
        output=project.show(path),
        material=material,
        known=mask("\n".join(headings[-_MOST_KNOWN:]), project),
    )
    return assignment(project, "learn", path, prompt, optional=True, everywhere=everywhere)


def course(project: Project, topic: str, *, anew: bool, everywhere: bool) -> Assignment | Path:
    """The curriculum that the topic already has, or else the assignment to write one."""
    folder, stem = project.flow / "brain" / "learning", f"learn_{_slug(project, topic)}"
    if (earlier := versions(folder, stem)) and not anew:
        return earlier[-1]
    path = next_version(folder, stem)
    prompt = render(
        "companions/curriculum",
        topic=topic,
        reading=pointed_at(project, topic),
        output=project.show(path),
    )
    return assignment(project, "curriculum", path, prompt, everywhere=everywhere)


def lesson(project: Project, path: Path) -> Assignment | None:
    """The first step that is not done. The agent's tick ends it, and flowplan finds the next."""
    steps = curriculum.steps(read_text(path))
    if not (step := next((step for step in steps if step.done is False), None)):
        return None
    prompt = render("companions/lesson", output=project.show(path), step=step.title)
    opening = f"{step.title} ({steps.index(step) + 1} of {len(steps)})"
    return assignment(project, "lesson", path, prompt, optional=True, talk=True, opening=opening)


def progress(project: Project, path: Path, everywhere: bool = False) -> dict[str, Any]:
    steps = curriculum.steps(read_text(path))
    done = sum(step.done is True for step in steps)
    copied = {"copy": _copy_home(project, path)} if everywhere else {}
    return {
        "stage": "lesson",
        "path": project.show(path),
        "steps": len(steps),
        "done": done,
    } | copied


def complaints(project: Project, assignment: Assignment, text: str) -> list[str]:
    if assignment.stage in ("curriculum", "lesson"):
        return curriculum.complaints(text)
    if assignment.stage == "create-contract":
        from flowplan.ladder import contracts

        return contracts.complaints(project, assignment, text)
    return []


def accept(project: Project, assignment: Assignment) -> dict[str, Any]:
    """What to tell the user of a document that is masked and has no complaints against it."""
    path, facts = assignment.path(project), assignment.facts
    about = {"stage": assignment.stage, "feature": assignment.feature}
    if not assignment.written(project):
        return about | {"path": None}
    result: dict[str, Any] = {}
    if assignment.stage in ("curriculum", "lesson"):
        result = progress(project, path)
    elif assignment.stage == "create-contract":
        from flowplan.ladder import contracts

        contracts.file_contract(project, assignment)
        result = {"source": facts["origin"], "kept": facts.get("kept")}
    elif assignment.stage == "brainstorm":
        name = f" --feature {facts['feature']}" * bool(facts["feature"])
        result = {"next": f"discovery-plan @{assignment.output}{name}"}
    if facts.get("everywhere"):
        result["copy"] = _copy_home(project, path)
    return result | about | {"path": assignment.output}


def _copy_home(project: Project, path: Path) -> str:
    copy = next_version(Path.home() / GLOBAL, path.stem.rpartition("_v")[0])
    write_atomic(copy, mask(read_text(path), project))
    return str(copy)


def accepted_text(result: dict[str, Any], *, slash: bool = False) -> str:
    return render("companions/accepted", r=result, prefix="/" if slash else "flowplan ").strip()
