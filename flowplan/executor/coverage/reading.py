"""Runs the coverage command in a worktree, and reads only the reports that it has just written."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from flowplan.executor import checks
from flowplan.executor.coverage import allowed, reports
from flowplan.executor.coverage.reports import Lines
from flowplan.executor.run import Run
from flowplan.executor.workplace import Workplace
from flowplan.git.repo import listing
from flowplan.shell.runner import excerpt

_NOT_SEARCHED = {".git", "node_modules", ".venv", "venv", ".tox", ".flowplan"}
_NO_TOOL = re.compile(
    r"No module named (coverage|pytest)$|unrecognized arguments: --cov|no such command: `llvm-cov`"
    r"|Cannot find (dependency|package) '@vitest/coverage",
    re.MULTILINE,
)


class Unmeasured(Exception):
    def __init__(self, summary: str, output: str = "") -> None:
        self.summary, self.output = summary, output


class Reading(NamedTuple):
    lines: Lines
    reports: list[str]


def take(
    run: Run, place: Workplace, phase_id: str, command: str, commit: str, only: list[str] | None
) -> Reading:
    """`only` are the reports that count: those that the command wrote before any agent's work."""
    limit = run.state.settings["final_timeout"]
    place.drop_strays()  # Such as the data of an agent's own runs, which a tool may add to.
    place.refresh(commit)
    checks.build_for(run, place, command, commit)
    with place.running_check(commit):
        stale = _stamps(place.top)
        result = place.execute(command, limit, "check", phase_id)
        fresh = [path for path, stamp in _stamps(place.top).items() if stale.get(path) != stamp]
        fresh = sorted(path for path in fresh if only is None or path in only)
        contents = {path: (place.top / path).read_bytes() for path in fresh}
        # A file that the tests rewrote is not the one that the user has.
        same = set(place.repo.paths("ls-tree", "-r", "--name-only", commit))
        same -= set(place.repo.paths("diff", "--name-only", "--no-renames", commit))
    place.drop_strays()
    output = excerpt(result.output)
    if result.code is None:
        raise Unmeasured(f"`{command}` timed out after {limit:g} s (final_timeout)", output)
    if result.code == 127 or (result.code and _NO_TOOL.search(output)):
        raise Unmeasured(f"`{command}` needs a tool that is not installed", output)
    if not result.passed:
        raise Unmeasured(f"The suite is red: `{command}` exited with {result.code}", output)
    if not contents:
        wanted = listing(only) if only else "such as coverage.xml, lcov.info or NAME.lcov"
        raise Unmeasured(f"`{command}` wrote no Cobertura or lcov report ({wanted})", output)
    return Reading(_lines(place, contents, same), fresh)


def _stamps(top: Path) -> dict[str, tuple[int, int]]:
    """Unlike the time of modification, a file's ctime cannot be set."""
    found = {}
    for folder, folders, names in os.walk(top):
        folders[:] = set(folders) - _NOT_SEARCHED
        for path in (Path(folder, name) for name in names if allowed.REPORT.search(name)):
            if path.is_file():
                status = path.stat()
                found[str(path.relative_to(top))] = (status.st_ino, status.st_ctime_ns)
    return found


def _lines(place: Workplace, contents: dict[str, bytes], tracked: set[str]) -> Lines:
    top, located = place.top.resolve(), []
    for path, data in contents.items():
        try:
            entries = reports.parse(data)
        except ValueError as error:
            raise Unmeasured(f"{path} cannot be read as Cobertura or lcov: {error}") from None
        # In a workspace, each package's report names files from that package's folder.
        folders = [str(top / folder) for folder in Path(path).parents]
        folders.append(str(place.root.resolve()))
        located += [(reports.locate(e, folders, str(top), tracked), e) for e in entries]
    if not any(entry.lines for _, entry in located):
        raise Unmeasured(f"The report {listing(contents, 5)} is empty: it lists no line")
    return reports.merged(located)
