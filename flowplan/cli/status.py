"""`flowplan status`, which must start without loading the parser."""

from flowplan.cli.output import show
from flowplan.ladder import proofs, status
from flowplan.project.errors import NotFound
from flowplan.project.layout import find_project


def show_status(feature: str | None, as_json: bool) -> int:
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
