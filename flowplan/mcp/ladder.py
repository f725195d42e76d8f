"""Tools that read the ladder. None approves, starts or writes anything."""

from flowplan.documents import features, plan_check
from flowplan.documents.plan_parser import read_plan
from flowplan.knowledge.plan_imports import with_import_warnings
from flowplan.ladder import gating, proofs, status
from flowplan.mcp.calls import Call
from flowplan.mcp.tools import READS, Dir, Group
from flowplan.project.errors import NotFound
from flowplan.project.files import read_text
from flowplan.project.templates import render

tools = Group()


@tools.add(READS)
def get_status(call: Call, feature: str = "", dir: Dir = "") -> str:
    """A feature's stage, phases and next command. With no feature, lists them all."""
    project = call.project(dir)
    if not feature:
        return status.status_text(status.overview(project))
    if not (one := proofs.named(project, feature)).exists:
        raise NotFound(f"There is no feature {one.feature}. Name none to list them.")
    return status.status_text(status.of_feature(one))


@tools.add(READS)
def check_gate(call: Call, stage: str, feature: str = "", dir: Dir = "") -> object:
    """Whether a stage may run: discovery, create-plan, execute-plan or review-code."""
    one = proofs.resolve(call.project(dir), feature)
    proof = gating.gate(one, stage)
    return proof.as_gate() | ({} if proof.found else {"reason": gating.refusal(one, stage)})


@tools.add(READS)
def check_plan(call: Call, path: str, dir: Dir = "") -> str:
    """Read a plan file, and give its waves and problems."""
    file = call.folder(dir) / path.removeprefix("@")
    plan, discovery = read_plan(file), features.discovery_beside(file)
    wanted = plan_check.requirements(read_text(discovery)) if discovery else None
    report = plan_check.report(with_import_warnings(plan, file), wanted)
    verdict = "The plan can run." if report["ok"] else "The plan has errors."
    return f"{verdict}\n{render('check', report=report, file=path)}"


@tools.add(READS)
def resume_work(call: Call, feature: str = "", dir: Dir = "") -> str:
    """The work in flight: its intent, decisions, open findings and next command."""
    return status.resume_text(status.resume_context(call.project(dir), feature))
