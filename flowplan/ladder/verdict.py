"""Which of a review's findings are still open. `status` asks, so this imports little."""

from flowplan.documents.findings import SEVERITIES, Finding, read_findings
from flowplan.ladder.proofs import Standing
from flowplan.project.files import read_text


def open_findings(one: Standing) -> list[Finding]:
    """Worst first."""
    document = one.newest("review")
    found = read_findings(read_text(document.path))[0] if document else []
    closed = dismissed(one)
    found = [finding for finding in found if not any(map(finding.is_same_as, closed))]
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def ways_on(feature: str) -> str:
    """What to do about a finished feature's open findings."""
    return f"To act on them: `flowplan review-code {feature} --fix [IDS]`, or `--dismiss IDS`."


def dismissed(one: Standing) -> list[Finding]:
    return [Finding(**entry["finding"]) for entry in one.entries if entry["type"] == "dismissed"]
