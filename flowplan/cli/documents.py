"""Commands that only read. Agents may run them unasked, so none may approve or run anything."""

from pathlib import Path
from typing import Annotated

import typer

from flowplan.cli.output import Feature, Json, show
from flowplan.project.errors import Exit, NotFound
from flowplan.project.layout import find_project
from flowplan.project.templates import render

app = typer.Typer()


@app.command("status")
def status_(feature: Feature = None, as_json: Json = False) -> int:
    """Show where a feature stands, or list all features."""
    from flowplan.ladder import proofs, status

    project = find_project()
    if not feature:
        report = status.overview(project)
    else:
        one = proofs.named(project, feature)
        report = status.of_feature(one)
        if not one.exists:
            error = NotFound(f"There is no feature {one.feature}. `flowplan status` lists them.")
            error.facts = report
            raise error
    return show(as_json, report, lambda: status.status_text(report))


@app.command()
def gate(stage: str, feature: Feature = None, as_json: Json = False) -> int:
    """Say whether a stage may run: exit 0 or 5."""
    from flowplan.ladder import proofs

    one = proofs.resolve(find_project(), feature)
    allowed, looked_for, strength = proofs.gate(one, stage)
    report = {"allowed": allowed, "looked_for": looked_for, "strength": strength}
    if not allowed:
        return show(as_json, report, lambda: proofs.refusal(one, stage), Exit.REFUSED)
    return show(as_json, report, lambda: f"{stage} may run: needs {looked_for} ({strength} proof).")


@app.command()
def check(
    file: str,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Draw the phases.")] = False,
    as_json: Json = False,
) -> int:
    """Read a plan, and show its waves and problems: exit 0 or 2."""
    from flowplan.documents import features, plan_check
    from flowplan.documents.plan_parser import read_plan
    from flowplan.project.files import read_text

    path = Path(file.removeprefix("@"))
    plan, discovery = read_plan(path), features.discovery_beside(path)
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
