"""Which changes a review is of, and how deep it goes."""

from dataclasses import dataclass, field
from pathlib import Path

from flowplan.documents import features, record
from flowplan.documents.features import LOCAL
from flowplan.executor import furnishing
from flowplan.executor.state import RunState
from flowplan.git import remotes, trees
from flowplan.git.diffs import FileDiff, parse_diff
from flowplan.git.file_kinds import is_generated
from flowplan.git.repo import Repo, literal
from flowplan.ladder.proofs import Standing
from flowplan.project.errors import BadInput, NotFound
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings

SCOPES = ("uncommitted", "staged", "unstaged", "last-commit", "branch")


@dataclass
class Changes:
    name: str
    old: str
    new: str
    files: list[FileDiff]
    in_checkout: bool = True
    foreign: list[str] = field(default_factory=list)  # Changed since, but by none of its runs.


def depth(files: list[FileDiff]) -> tuple[str, int]:
    lines = sum(len(file.added) + len(file.removed) for file in files if not is_generated(file))
    return ("light" if lines < 50 else "full" if lines <= 500 else "deep"), lines


def of_feature(one: Standing) -> Changes:
    """From the base of the feature's run to the present tree."""
    project, repo = one.run.project, one.run.repo
    runs = [state for state in one.run.history if state.ending not in ("abandoned", "undone")]
    plans = [state for state in runs if state.kind == "plan"]
    if plans:
        last = runs[-1]
        in_checkout = last.in_place or (
            last.here and last.delivered and repo.branch() == last.branch
        )
        new = _present(project, plans[-1].start) if in_checkout else last.tip
        changes = _between(project, one.feature, plans[-1].start, new, in_checkout=in_checkout)
        since = runs[runs.index(plans[-1]) :]
        own = {path for state in since for path in _own_files(repo, state)}
        changes.foreign = [file.path for file in changes.files if file.path not in own]
        return changes
    started = [e for e in one.entries if e["type"] in ("started", "delivered") and e.get("plan")]
    base = (record.last(started, "delivered") or record.last(started, "started") or {}).get("base")
    # A teammate's base may be a snapshot that never left their clone.
    old = (base and repo.resolve(base)) or _fork_point(project, repo)
    return _between(project, one.feature, old, _present(project, old))


def _own_files(repo: Repo, state: RunState) -> list[str]:
    """Delivery's list leaves out the user's commits, which a run may have taken in."""
    if state.delivered and "files" in state.notices:
        return state.notices["files"]
    return [change.path for change in trees.changes(repo, state.start, state.tip)]


def local(project: Project, scope: str | None, path: Path | None) -> Changes:
    repo, scope = Repo(project.checkout), scope or "uncommitted"
    head = repo.resolve("HEAD") or trees.empty(repo)
    new = None
    match scope:
        case "uncommitted" | "all":
            old = head
        case "staged":
            old, new = head, _staged(repo)
        case "unstaged":
            old = _staged(repo)
        case "last-commit":
            old, new = repo.resolve("HEAD^") or trees.empty(repo), head
        case "branch":
            old = _fork_point(project, repo)
        case _:
            raise BadInput(f"{scope!r} is not a scope. Use one of: {', '.join(SCOPES)}.")
    new = new or _present(project, old)
    if path is None:
        return _between(project, LOCAL + scope, old, new)
    if not path.resolve().is_relative_to(project.checkout):
        raise BadInput(f"{path} is outside this repository. Name a path inside it.")
    inside = path.resolve().relative_to(project.checkout)
    name = LOCAL + features.slug_for(str(inside) if inside.name else "everything")
    if not trees.diff(repo, old, new, *literal([inside])).strip() and scope == "uncommitted":
        old = trees.empty(repo)  # Unchanged, so the user means the code itself.
    return _between(project, name, old, new, inside)


def _between(
    project: Project, name: str, old: str, new: str, path: Path = Path(), in_checkout: bool = True
) -> Changes:
    ours = f":(exclude,literal){project.prefix / 'flow'}"
    patch = trees.diff(Repo(project.checkout), old, new, *literal([path]), ours)
    files = parse_diff(patch)
    if not files and name.startswith(LOCAL):
        raise NotFound("There are no changes to review. Name a path, or try `--scope branch`.")
    return Changes(name, old, new, files, in_checkout)


def _present(project: Project, old: str) -> str:
    """The checkout, less env files and packages that the user has forgotten to ignore."""
    furnished = furnishing.find_ignored(project, load_settings(project))
    return trees.snapshot(Repo(project.checkout), as_in=old, frozen=literal(furnished))


def _staged(repo: Repo) -> str:
    if staged := trees.staged(repo):
        return staged
    raise BadInput("The checkout is in the middle of a merge. Finish it, or use another --scope.")


def _fork_point(project: Project, repo: Repo) -> str:
    settings = load_settings(project)
    trunk = settings.branch or remotes.default_branch(repo, settings.remote)
    refs = (f"refs/remotes/{settings.remote}/{trunk}", f"refs/heads/{trunk}")
    forks = (repo.ask("merge-base", ref, "HEAD") for ref in refs)
    return next(filter(None, forks), None) or repo.resolve("HEAD") or trees.empty(repo)
