"""Reviewing a pull request from its forge alone: nothing is fetched, checked out or run."""

import json
import re
from dataclasses import asdict
from typing import Any

from flowplan.documents import features
from flowplan.documents.findings import read_findings
from flowplan.forges.locate import forge_for_pull
from flowplan.git.diffs import parse_diff
from flowplan.git.repo import Repo
from flowplan.ladder import notes, proofs, review, review_scope
from flowplan.ladder.assignment import Assignment
from flowplan.project.files import read_text
from flowplan.project.layout import Project
from flowplan.project.templates import render


def assign(project: Project, url: str, comment: bool, inline_bytes: int) -> Assignment:
    forge, number = forge_for_pull(url)
    pull, files = forge.pull(number), parse_diff(forge.diff(number))
    repository = pull.url.rstrip("/").split("/")[-3]
    name = f"pr.{features.slug_for(repository)}_{number}"
    output = f"flow/reviewed-pr/review_{name.replace('.', '_')}.md"
    changes = review.describe(project, name, files, inline_bytes, ours=_is_ours(project, pull.url))
    for key in ("files", "generated", "edited_checks"):  # A file's name is untrusted text too.
        changes[key] = [json.dumps(path[:200], ensure_ascii=False) for path in changes[key]]
    prompt = render(
        "review",
        **changes,
        **{key: [] for key in ("sources", "unproven", "earlier", "dismissed")},
        output=output,
        name=f"pull request {number}",
        requirements={},
        elsewhere=None,
        first=1,
        pull=f"{pull.title}\n\n{pull.body}"[:2500],
    )
    facts = {
        "url": pull.url,  # As typed, it might hold a password.
        "comment": comment,
        "head": pull.head_sha,
        "depth": review_scope.depth(files)[0],
        "lengths": {
            file.path: max((line for line, _ in file.shown()), default=len(file.removed))
            for file in files
        },
    }
    return Assignment("review-pr", name, output, prompt, facts)


def _is_ours(project: Project, url: str) -> bool:
    """Another repository's review, which may be posted there, is told nothing of this one."""
    names = set(url.lower().rstrip("/").split("/")[3:-2]) - {"_git"}
    remotes = Repo(project.checkout).run("remote", "-v").lower().splitlines()
    return any(names <= set(re.split(r"\.git\b|[/:@\s]", remote)) for remote in remotes)


def file_review(project: Project, assignment: Assignment) -> dict[str, Any]:
    facts, text = assignment.facts, read_text(assignment.path(project))
    findings, _ = read_findings(text)
    forge, number = forge_for_pull(facts["url"])
    if facts["comment"]:
        forge.comment(number, text)
    pull = forge.pull(number)
    ours = pull.url in (notes.read(one.run).get("own_pull") for one in proofs.everything(project))
    clean = all(finding.severity == "minor" for finding in findings)
    reviewed = pull.open and not pull.from_fork and pull.head_sha == facts["head"]
    ready = ours and clean and reviewed and pull.draft
    if ready:
        forge.mark_ready(number)
    return {
        "depth": facts["depth"],
        "findings": [asdict(finding) for finding in findings],
        "commented": facts["comment"],
        "marked_ready": ready,
    }
