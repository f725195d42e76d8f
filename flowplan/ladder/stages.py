"""The instructions for discovery and planning, for every driver."""

import os
import re
from pathlib import Path

from flowplan.documents import features
from flowplan.documents.plan_parser import parse_plan
from flowplan.executor.state import FINAL_COMMANDS
from flowplan.ladder import gating, notes, proofs
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import BadInput, Conflict, NotFound
from flowplan.project.files import read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings
from flowplan.project.templates import render

MAX_REQUEST = 100_000


def feature_for(project: Project, request: str, feature: str | None) -> Standing:
    if not request.strip():
        raise BadInput('Say what you want, as in: discovery-plan "export reports as CSV".')
    if len(request) > MAX_REQUEST:
        raise BadInput(f"A request may have {MAX_REQUEST:,} characters. Point at a file: @spec.md.")
    subject = request.strip()
    if re.fullmatch(r"@\S+", subject):
        if not pointed_at(project, subject):
            raise NotFound(f"{subject[1:]} does not exist. Check the path.")
        document = features.document_named(subject)
        subject = document.feature if document else Path(subject[1:]).stem
    slug = features.checked_slug(feature) if feature else features.slug_for(subject)
    return proofs.standing(project, slug)


def is_request(text: str) -> bool:
    """One word or a path names a feature. Anything longer asks for one."""
    text = text.strip()
    unspaced_script = bool(re.search("[\u2e80-\ud7af\u0e00-\u0e7f]{4}", text))
    named = features.document_named(text) or os.path.exists(text.removeprefix("@"))
    return not named and (len(text.split()) > 1 or unspaced_script)


def discovery(one: Standing, request: str, *, can_ask: bool, quick: bool = False) -> Assignment:
    from flowplan.knowledge import context  # `status` loads this module, and needs no map.

    project = one.run.project
    output = project.show(features.next_path(project, one.feature, "discovery"))
    earlier, named = one.newest("discovery"), pointed_at(project, request)
    prompt = render(
        "discovery",
        request=request,
        pointed_at=named,
        earlier=earlier and project.show(earlier.path),
        output=output,
        can_ask=can_ask and not quick,
        quick=quick,
        context=context.for_discovery(project, request, named),
    )
    return Assignment("discovery", one.feature, output, prompt, {"quick": quick})


def plan(one: Standing, comment: str = "") -> Assignment:
    gating.require(one, "create-plan")
    project, source, earlier = one.run.project, one.newest("discovery"), one.newest("plan")
    output = project.show(features.next_path(project, one.feature, "plan"))
    prompt = render(
        "plan",
        discovery=source and project.show(source.path),
        earlier=earlier and project.show(earlier.path),
        delivered=one.delivery is not None,
        comment=comment,
        output=output,
        commands=_commands(project),
    )
    return Assignment("create-plan", one.feature, output, prompt)


def first_for_plan(project: Project, text: str, feature: str | None) -> Assignment:
    """The plan; or for a request, the short discovery that the plan follows at once."""
    if is_request(text) or (feature and text):
        return discovery(feature_for(project, text, feature), text, can_ask=False, quick=True)
    return plan(proofs.resolve(project, text or feature))


def import_plan(project: Project, source: Path, feature: str) -> tuple[Path, list[str]]:
    """Write another tool's task list as the feature's plan, and its spec as the discovery.

    Returns the plan's path, and what the person importing should know.
    """
    one = proofs.standing(project, features.checked_slug(feature))
    if one.run.unfinished:
        raise Conflict(f"{feature} has a run under way. Finish or abandon it, or use another name.")
    from flowplan.documents.importers import import_tasks

    imported = import_tasks(source)
    spec = read_text(imported.spec) if imported.spec else None
    features.prepare_folder(project, load_settings(project).share)
    known = one.newest("discovery")
    if not known or known.archived or (spec and read_text(known.path) != mask(spec, project)):
        stand_in = (
            f"# Discovery: {feature}\n\nImported from the {imported.tool} list {source.name}.\n"
        )
        write_atomic(
            features.next_path(project, feature, "discovery"), mask(spec or stand_in, project)
        )
    target = features.next_path(project, feature, "plan")
    write_atomic(target, mask(imported.plan_text, project))
    notes.update(one.run)
    return target, list(imported.warnings)


def add_checks(one: Standing, path: Path) -> Assignment:
    project, text = one.run.project, read_text(path)
    prompt = render(
        "add_checks",
        output=project.show(path),
        phases=len(parse_plan(text).phases),
        commands=_commands(project),
    )
    return Assignment("create-plan", one.feature, project.show(path), prompt, {"original": text})


def pointed_at(project: Project, request: str) -> list[str]:
    names = [name.rstrip(".,;:)") for name in re.findall(r"(?:^|\s)@(\S{1,250})", request)]
    places = (base / name for name in names for base in (Path.cwd(), project.root))
    return list(
        dict.fromkeys(project.show(path.resolve()) for path in places if os.path.exists(path))
    )


def _commands(project: Project) -> dict[str, str]:
    """Those that a plan may use as checks."""
    commands = load_settings(project).commands
    return {name: commands[name] for name in ("setup", *FINAL_COMMANDS) if name in commands}
