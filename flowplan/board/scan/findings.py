"""What reviews have left open, and what an agent finds when asked to look."""

from flowplan.board import quoting
from flowplan.board.scan.problems import Problem, words
from flowplan.documents import features
from flowplan.documents.findings import Finding, read_findings
from flowplan.executor import ownership
from flowplan.executor.run import Run
from flowplan.git import trees
from flowplan.ladder import proofs, verdict
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.driver import Driver
from flowplan.project.files import read_text
from flowplan.project.layout import Project
from flowplan.project.secrets import Masker
from flowplan.project.templates import render

_PRIORITY = {"critical": "P0", "major": "P1", "minor": "P3"}


def of_reviews(project: Project, masker: Masker) -> list[Problem]:
    reviewed = {doc.feature for doc in features.documents(project) if doc.kind == "review"}
    return [
        _problem(project, masker, finding, "review", f"the review of {name}")
        for name in sorted(reviewed)
        for finding in verdict.open_findings(proofs.standing(project, name))
    ]


class Scout(Driver):
    """Has an agent write findings to a scratch file, which is judged as a review is."""

    def look(self, run: Run, masker: Masker, **facts: object) -> list[Problem]:
        project, document = self.project, run.scratch("notes", "scan.md")
        self.autopilot = True  # A scan runs unattended, so the agent may ask nothing.
        with ownership.owning(run):
            document.parent.mkdir(exist_ok=True)
            document.unlink(missing_ok=True)
            (run.folder / "spend.jsonl").unlink(missing_ok=True)  # The budget is for each scan.
            before, output = trees.snapshot(run.repo), project.show(document)
            prompt = render("scan_agent", output=output, **facts)
            assignment = Assignment("scan", run.feature, output, prompt, {"trees": [before]}, 0)
            try:
                self._converse(run, assignment)
                found, _ = read_findings(read_text(document))
            finally:
                document.unlink(missing_ok=True)
                self._report_other_writes(run, assignment, before)
        return [_problem(project, masker, one, "agent", "an agent's scan") for one in found]


def _problem(
    project: Project, masker: Masker, finding: Finding, source: str, origin: str
) -> Problem:
    below_root = (project.root / finding.file).exists()
    path = str(project.prefix / finding.file) if below_root else finding.file
    title = quoting.one_line(masker.mask(finding.title) or f"A {finding.severity} fault in {path}")
    body = render(
        "scan_finding",
        origin=origin,
        severity=finding.severity,
        place=quoting.one_line(f"{path}:{finding.line}"),
        title=title,
        quote=quoting.quoted(masker.mask(finding.body)),
    )
    # A model finds new words each time, but points at the same code.
    spot = _code_at(project, path, finding.line) if source == "agent" else path
    what = " ".join(words(finding.title))
    return Problem(source, what, spot, path, title, _PRIORITY[finding.severity], body)


def _code_at(project: Project, path: str, line: int) -> str:
    file = project.checkout / path
    lines = file.read_text(errors="replace").split("\n") if file.is_file() else []
    return "".join("".join(lines[line - 1 : line + 1]).split()) or f"{path}:{line}"
