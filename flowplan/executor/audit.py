"""What a phase's checks cannot see: markers left behind, files lost, and work not done."""

import posixpath
import re
from pathlib import PurePosixPath

from flowplan.documents.plan import Phase
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, Progress, Trouble
from flowplan.git import trees
from flowplan.git.repo import listing

_MARKER = re.compile(r"^([<>|]{7} [0-9a-f]{40})", re.MULTILINE)
_DIVIDER = re.compile(r"^={7}\r?$", re.MULTILINE)


def find_trouble(run: Run, phase_id: str) -> Trouble | None:
    phase, progress = run.state.phase(phase_id), run.state.progress[phase_id]
    return _markers(run, progress) or _losses(run, phase, progress) or _idle(run, phase, progress)


def conflict(tip: str | None, paths: list[str]) -> Trouble:
    summary = f"Conflicts with merged work in {listing(paths, len(paths))}"
    return Trouble("conflict", f"conflict {tip}", summary)


def names(phase: Phase, path: str) -> bool:
    """Whether a phase speaks of this file, of a folder that holds it, or of a glob that fits."""
    file = PurePosixPath(path)
    prose = "\n".join([phase.title, phase.notes, *(f"{t.text}\n{t.details}" for t in phase.tasks)])
    # A check such as `pytest tests/` says nothing of what may go from that folder.
    text = "\n".join([prose, *phase.files, *(task.verify or "" for task in phase.tasks)])
    spellings = re.findall(rf"(?<![\w./-])(?:[\w./-]*/)?{re.escape(file.name)}(?!\.?[\w-])", text)
    if any(f"/{path}".endswith(f"/{word.lstrip('/').removeprefix('./')}") for word in spellings):
        return True
    words = [*phase.files, *re.findall(r"`([^`]+)`", prose), *re.findall(r"[\w.*-]*[/*]\S*", prose)]
    patterns = {posixpath.normpath(word.rstrip("`.,;:)") or ".").strip("/") for word in words}
    patterns -= {"", ".", "*", "**"}
    return any(part.match(pattern) for pattern in patterns for part in (file, *file.parents[:-1]))


def _markers(run: Run, progress: Progress) -> Trouble | None:
    def marked(path: str) -> bool:
        now, merged = (
            run.repo.ask("cat-file", "blob", f"{commit}:{path}") or ""
            for commit in (progress.checkpoint, progress.base)
        )
        prose = path.endswith((".md", ".rst"))  # Where such a line underlines a heading.
        divided = not prose and _DIVIDER.search(now) and not _DIVIDER.search(merged)
        return bool(_MARKER.search(now) or divided or (now and trees.SET_ASIDE.search(path)))

    left = list(filter(marked, progress.conflicts))
    return conflict(progress.base, left) if left else None


def _losses(run: Run, phase: Phase, progress: Progress) -> Trouble | None:
    """Files that were deleted, or put back as they were committed, as `git reset --hard` does."""
    state, base, now = run.state, str(progress.base), str(progress.checkpoint)
    committed = state.head if state.here and state.head and not state.commit else state.start

    def changed(old: str, new: str) -> set[str]:
        return {change.path for change in trees.changes(run.repo, old, new)}

    uncommitted, gone = changed(committed, base), set(trees.deleted(run.repo, base, now))
    reverted = uncommitted and uncommitted - changed(committed, now)
    if not (gone or reverted):
        return None
    # The user's uncommitted edits and another phase's files have no other copy.
    precious = (reverted & changed(committed, state.start)) | (reverted & gone)
    # For the rest, an agent that has been asked once may stand by what it did.
    doubtful = set() if progress.spent["deletion"] else gone | reverted
    if phase.id == FINAL:  # Taking an edit back is a fair repair, and every check runs again.
        doubtful &= gone
    moved = {c.path for c in trees.changes(run.repo, base, now) if c.status == "D"} - gone
    chosen = tuple(f"{path}/" for path in progress.chosen)
    lost = (path for path in (precious | doubtful) - moved if not f"{path}/".startswith(chosen))
    if unnamed := sorted(path for path in lost if not names(phase, path)):
        summary = f"Deleted or reverted without the plan saying so: {listing(unnamed)}"
        return Trouble("deletion", "deletion", summary)
    return None


def _idle(run: Run, phase: Phase, progress: Progress) -> Trouble | None:
    unchecked = phase.id != FINAL and not any(task.verify for task in phase.tasks)
    asked_once = progress.turns and not (progress.spent["idle"] or progress.chosen)
    if unchecked and asked_once and progress.tree == run.repo.tree_of(str(progress.base)):
        return Trouble("idle", "idle", "No file changed")
    return None
