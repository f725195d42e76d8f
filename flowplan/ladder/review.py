"""Asking for a review, judging what comes back, and keeping track of its findings."""

import os
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from flowplan.documents import features, record
from flowplan.documents.features import LOCAL
from flowplan.documents.findings import Finding, read_findings
from flowplan.executor.proposal import requirements_of
from flowplan.executor.summary import phase_rows
from flowplan.git.diffs import FileDiff
from flowplan.git.file_kinds import is_check_config, is_generated, is_test
from flowplan.git.repo import Repo
from flowplan.ladder import gating, proofs, review_scope
from flowplan.ladder.assignment import Assignment
from flowplan.ladder.proofs import Standing
from flowplan.ladder.review_scope import Changes
from flowplan.ladder.verdict import dismissed, open_findings
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.files import ignored_folder, read_text, write_atomic
from flowplan.project.layout import Project
from flowplan.project.templates import render

_GUIDES = ("CLAUDE.md", "AGENTS.md", "CONTRIBUTING.md", "CONTRIBUTING.rst", ".editorconfig")
_SINCE = "## Since the last review"


def choose(project: Project, target: str | None, scope: str | None) -> Changes:
    """A feature's own changes where one is meant, and local changes otherwise."""
    text = (target or "").removeprefix("@")
    if text and not scope and _means_feature(project, text):
        one = proofs.named(project, text)
        gating.require(one, "review-code")
        return review_scope.of_feature(one)
    if not text and not scope and (executed := _executed(project)):
        if len(executed) > 1:
            names = ", ".join(one.feature for one in executed)
            raise BadInput(f"Several features can be reviewed: {names}. Name one.")
        return review_scope.of_feature(executed[0])
    if features.is_errand(text) and not _path(project, text):
        raise BadInput(
            f"{text} is a card's run, and no feature. Review its changes with `--scope "
            "uncommitted`, or switch to its branch and use `--scope branch`."
        )
    if text and not _path(project, text):
        raise NotFound(f"There is no path {text}. Check it, or name a feature without --scope.")
    return review_scope.local(project, scope, _path(project, text) if text else None)


def _means_feature(project: Project, text: str) -> bool:
    if features.is_slug(text):
        return proofs.named(project, text).exists or not _path(project, text)
    return features.document_named(text) is not None


def _path(project: Project, text: str) -> Path | None:
    return next((path for path in (Path(text), project.root / text) if os.path.exists(path)), None)


def _executed(project: Project) -> list[Standing]:
    flying = (proofs.standing(project, one.feature) for one in proofs.in_flight(project))
    executed = [one for one in flying if gating.gate(one, "review-code").found]
    return [one for one in executed if one.run.folder.exists()] or executed


def assign(project: Project, changes: Changes, inline_bytes: int) -> Assignment:
    one = proofs.standing(project, changes.name)
    is_feature = not changes.name.startswith(LOCAL)
    plan_runs = [state for state in one.run.history if state.kind == "plan"]
    rows = phase_rows(one.run, plan_runs[-1]) if is_feature and plan_runs else []
    sources = [one.newest(kind) for kind in ("discovery", "plan")]
    # A local finding in a file that is no longer among the changes was committed, not fixed.
    paths = {file.path for file in changes.files}
    earlier = [
        finding
        for finding in open_findings(one)
        if is_feature or paths & {finding.file, str(project.prefix / finding.file)}
    ]
    output = project.show(features.next_path(project, changes.name, "review"))
    prompt = render(
        "review",
        **describe(project, changes.name, changes.files, inline_bytes),
        output=output,
        name=changes.name,
        requirements=requirements_of(one.run) or {},
        sources=[project.show(document.path) for document in sources if document],
        elsewhere=None if changes.in_checkout else changes.new[:12],
        unproven=[
            row["title"] or f"Phase {row['id']}"
            for row in rows
            if row["status"] == "done" and (not row["checked"] or row["weak"])
        ],
        foreign=changes.foreign,
        earlier=earlier,
        dismissed=dismissed(one),
        first=1 + max((int(f.id[1:]) for f in _ever_found(one)), default=0),
        pull=None,
    )
    facts = {
        "trees": [changes.new, changes.old],
        "earlier": [asdict(replace(finding, body="")) for finding in earlier],
        "run": one.delivery and one.delivery["run"],
        "depth": review_scope.depth(changes.files)[0],
    }
    return Assignment("review-code", changes.name, output, prompt, facts)


def describe(
    project: Project, name: str, files: list[FileDiff], inline_bytes: int, *, ours: bool = True
) -> dict[str, Any]:
    """What every review's instructions say of the changes. `ours`: they are to this project."""
    from flowplan.knowledge import context  # `status` loads this module, and needs no map.

    written = [file for file in files if not is_generated(file)]
    known = context.for_review(project, written) if ours else ""
    patch = "".join(file.text for file in written).encode(errors="replace")
    patch_file = ignored_folder(project.scratch) / "reviews" / f"{name}.diff"
    write_atomic(patch_file, patch)
    level, lines = review_scope.depth(files)
    return {
        "depth": level,
        "lines": lines,
        "files": [file.path for file in written],
        "generated": [file.path for file in files if is_generated(file)],
        "patch": patch.decode() if len(patch) + len(known) <= inline_bytes else None,
        "context": known,
        "patch_file": project.show(patch_file),
        "guides": [guide for guide in _GUIDES if (project.root / guide).exists()],
        "edited_checks": [
            file.path
            for file in files
            if is_check_config(file.path) or (file.status != "added" and is_test(file.path))
        ],
    }


def complaints(project: Project, assignment: Assignment, text: str) -> list[str]:
    findings, found = read_findings(text)
    for finding in findings:
        length = _length(project, assignment, finding.file)
        if length is None:
            found.append(f"{finding.id}: there is no file {finding.file}.")
        elif not 1 <= finding.line <= max(1, length):
            found.append(f"{finding.id}: {finding.file} has no line {finding.line}.")
    return found


def _length(project: Project, assignment: Assignment, path: str) -> int | None:
    if "lengths" in assignment.facts:  # A pull request, whose files are not in this clone.
        length: int | None = assignment.facts["lengths"].get(path)
        return length
    repo = Repo(project.checkout)
    for tree in assignment.facts["trees"]:  # The old one, for a file that was deleted.
        for name in (path, project.prefix / path):
            if (content := repo.ask("cat-file", "blob", f"{tree}:{name}")) is not None:
                return content.count("\n") + 1
    return None


def file_review(one: Standing, assignment: Assignment) -> dict[str, Any]:
    """Record a review that has passed `complaints`, and say in it what has changed."""
    project, path = one.run.project, assignment.path(one.run.project)
    text = re.sub(rf"(?ms)^{_SINCE}\s*$.*?(?=^#|\Z)", "", read_text(path))
    found, _ = read_findings(text)
    earlier = [Finding(**finding) for finding in assignment.facts["earlier"]]
    fixed = [old for old in earlier if not any(_carries_on(old, new) for new in found)]
    lines = [f"- Fixed: {finding}" for finding in fixed]
    lines += [f"- Dismissed: {finding}" for finding in dismissed(one)]
    if lines:
        write_atomic(path, f"{text.rstrip()}\n\n{_SINCE}\n" + "\n".join(lines) + "\n")
    if not one.feature.startswith(LOCAL):
        run = assignment.facts["run"]
        key = f"{run}/{features.fingerprint(text.strip())}"
        brief = [asdict(replace(finding, body="")) for finding in found]
        record.note(project, one.feature, "reviewed", key, run=run, findings=brief)
    still_open = open_findings(proofs.standing(project, one.feature))
    return {
        "depth": assignment.facts["depth"],
        "findings": [asdict(finding) for finding in still_open],
        "fixed": [finding.id for finding in fixed],
    }


def _carries_on(old: Finding, new: Finding) -> bool:
    return old.is_same_as(new) or (old.id, old.file) == (new.id, new.file)


def _ever_found(one: Standing) -> list[Finding]:
    recorded = [Finding(**found) for entry in one.entries for found in entry.get("findings", [])]
    return [*recorded, *dismissed(one), *open_findings(one)]


def with_review(project: Project, target: str | None) -> Standing:
    """The feature named, or else whatever was reviewed last."""
    if target and not target.startswith(LOCAL):
        one = proofs.named(project, target)
        reviews = [doc for doc in one.documents if doc.kind == "review"]
    else:
        reviews = [doc for doc in features.documents(project, target) if doc.kind == "review"]
    if not reviews:
        raise NotFound("There is no review to act on. Run `flowplan review-code` first.")
    return proofs.standing(project, max(reviews, key=lambda doc: doc.path.stat().st_mtime).feature)


def split_ids(words: list[str]) -> tuple[str | None, list[str]]:
    """`billing F1,F3 4` is a feature and three findings."""
    parts = [part for word in words for part in re.split(r"[,\s]+", word) if part]
    ids = [f"F{int(m[1])}" for part in parts if (m := re.fullmatch(r"(?:F-?)?(\d+)", part, re.I))]
    others = [part for part in parts if not re.fullmatch(r"(?:F-?)?\d+", part, re.I)]
    if len(others) > 1:
        raise BadInput(f"Expected one feature and findings such as F1, not: {' '.join(others)}.")
    return (others[0] if others else None), ids


def pick(one: Standing, ids: list[str]) -> list[Finding]:
    found = open_findings(one)
    if unknown := sorted(set(ids) - {finding.id for finding in found}):
        known = ", ".join(finding.id for finding in found) or "none"
        raise NotFound(f"{one.feature} has no open {', '.join(unknown)}. Open findings: {known}.")
    return [finding for finding in found if not ids or finding.id in ids]


def dismiss(project: Project, words: list[str]) -> list[Finding]:
    target, ids = split_ids(words)
    one = with_review(project, target)
    if not ids:
        raise BadInput("Say which findings to dismiss, as in: --dismiss F2 F3.")
    return set_aside(one, pick(one, ids))


def set_aside(one: Standing, chosen: list[Finding]) -> list[Finding]:
    for finding in chosen:
        key, facts = features.fingerprint(str(finding)), asdict(replace(finding, body=""))
        record.note(one.run.project, one.feature, "dismissed", key, finding=facts)
    return chosen
