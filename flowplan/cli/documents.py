"""Commands that only read. Agents may run them unasked, so none may approve or run anything."""

from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.options import Feature, Json
from flowplan.cli.output import show
from flowplan.project.errors import BadInput, Exit, NotFound
from flowplan.project.layout import find_project
from flowplan.project.templates import render

app = typer.Typer()

Stage = Annotated[str, typer.Argument(help="discovery, create-plan, execute-plan or review-code.")]


@app.command("status")
def status_(feature: Feature = None, as_json: Json = False) -> int:
    """Show where a feature stands, or list all features."""
    from flowplan.ladder import proofs, status

    project = find_project()
    one = proofs.recent(proofs.named(project, feature)) if feature else None
    report = status.of_feature(one) if one else status.overview(project)
    if one and not one.exists:
        error = NotFound(f"There is no feature {one.feature}. `flowplan status` lists them.")
        error.facts = report
        raise error
    return show(as_json, report, lambda: status.status_text(report))


@app.command()
def gate(stage: Stage, feature: Feature = None, as_json: Json = False) -> int:
    """Say whether a stage may run: exit 0 or 5."""
    from flowplan.ladder import gating, proofs

    one = proofs.resolve(find_project(), feature)
    proof = gating.gate(one, stage)
    if not proof.found:
        return show(as_json, proof.as_gate(), lambda: gating.refusal(one, stage), Exit.REFUSED)
    text = f"{stage} may run: it needs {proof.looked_for} ({proof.strength} proof)."
    return show(as_json, proof.as_gate(), lambda: text)


@app.command()
def check(
    file: Annotated[str, typer.Argument(help="A plan, in markdown.")],
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Draw the phases.")] = False,
    as_json: Json = False,
) -> int:
    """Read a plan, and show its waves and problems: exit 0 or 2."""
    from flowplan.documents import features, plan_check
    from flowplan.documents.plan import Plan, Problem
    from flowplan.documents.plan_parser import read_plan
    from flowplan.knowledge.plan_imports import with_import_warnings
    from flowplan.project.files import read_text

    path = Path(file.removeprefix("@"))
    try:
        plan = with_import_warnings(read_plan(path), path)
    except BadInput as error:  # Too large, or not UTF-8: reported like any other problem.
        plan = Plan(
            "", (), problems=(Problem(1, "error", str(error).replace(str(path), "This", 1)),)
        )
    discovery = features.discovery_beside(path)
    report = plan_check.report(
        plan, plan_check.requirements(read_text(discovery)) if discovery else None
    )
    code = Exit.OK if report["ok"] else Exit.BAD_INPUT
    if mermaid and report["ok"]:
        report["mermaid"] = plan_check.mermaid(plan)
        return show(as_json, report, lambda: report["mermaid"])
    return show(as_json, report, lambda: render("check", report=report, file=path), code)


@app.command("resume-work")
def resume_work(feature: Feature = None, as_json: Json = False) -> int:
    """Show the work in flight and the next command. Writes nothing."""
    from flowplan.ladder import status

    contexts = status.resume_context(find_project(), feature)
    return show(as_json, {"features": contexts}, lambda: status.resume_text(contexts))


@app.command("next")
def next_(feature: Feature = None, as_json: Json = False) -> int:
    """Print the next stage's instructions."""
    from flowplan.ladder import chain, proofs

    one = proofs.resolve(find_project(), feature)
    text = chain.instructions(one)
    return show(
        as_json, {"feature": one.feature, "next": one.next, "instructions": text}, lambda: text
    )
