"""The project's lint, build and tests, run on HEAD in a worktree, and the failures that they name.

No output goes on a card: only a test's name without its parameters, or a file and a rule.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from flowplan.board import quoting
from flowplan.board.scan.problems import CHECKS, Problem
from flowplan.executor import furnishing
from flowplan.executor.checks import guard
from flowplan.executor.run import Run
from flowplan.executor.workplace import Workplace
from flowplan.git import worktrees
from flowplan.project.locks import locked
from flowplan.project.secrets import Masker
from flowplan.project.settings import Settings
from flowplan.project.templates import render
from flowplan.shell.failures import failure_names, stopped_early
from flowplan.shell.runner import Result

_NOT_RUNNABLE = (126, 127)
_PRIORITY = {"build": "P0", "test": "P1", "lint": "P2"}
_FINDING = re.compile(r"(?P<file>[^\s:]+\.\w+): (?P<message>.*?)(?: \(#\d+\))?")
_RULE = re.compile(
    r"^(?:error[ \[])?([A-Z]{1,4}\d{3,5})\b"  # ruff, tsc, rustc
    r"|\[([a-z]+(?:-[a-z]+)*)\]$"  # mypy
    r"| ((?:@?[a-z-]+/)*[a-z]+(?:-[a-z]+)+)$"  # eslint
)
_TESTS_FILE = re.compile(r"(?P<file>[^\s:]+\.\w+)(?P<rest>(?:::| [›>] ).+|)")


@dataclass
class Checked:
    problems: list[Problem] = field(default_factory=list)
    results: dict[str, str] = field(default_factory=dict)  # passed, failed, or why it did not run
    whole: set[str] = field(default_factory=set)  # Those that named every failure that they have.


def run_all(
    run: Run, settings: Settings, head: str, masker: Masker, say: Callable[[str], None]
) -> Checked:
    found = Checked()
    commands = {name: text for name in ("setup", *CHECKS) if (text := settings.commands.get(name))}
    with _worktree(run, settings, head) as place:
        stopped = ""
        for name, command in commands.items():
            verdict, cleared, _ = guard(run, place, command)
            if stopped or verdict.action != "pass":
                found.results[name] = f"not run: {stopped or verdict.reason}"
            else:
                say(f"Running {name}: {masker.mask(command)}")
                source = "setup" if name == "setup" else "final"
                result = place.execute(cleared, settings.final_timeout, source)
                _judge(found, name, command, result, place, masker)
                place.repo.run("checkout", "--quiet", "--force", "--detach", head)  # `lint --fix`
            if name in ("setup", "build") and found.results[name] != "passed":
                stopped = stopped or f"it needs {name}, which did not pass."
    return found


def _judge(
    found: Checked, name: str, command: str, result: Result, place: Workplace, masker: Masker
) -> None:
    """What says more of this machine than of the code makes no card."""
    if result.code is None:
        found.results[name] = "not run to its end: it passed final_timeout."
    elif result.code in _NOT_RUNNABLE:
        found.results[name] = "not run: one of its programs is missing here."
    else:
        found.results[name] = "passed" if result.passed else "failed"
        if not stopped_early(result.output):
            found.whole.add(name)
        if name != "setup" and not result.passed:
            names = [masker.mask(each) for each in sorted(failure_names(result.output))]
            tracked = place.repo.paths("ls-files")
            found.problems += problems(name, command, names, place.run.project.prefix, tracked)


def problems(
    check: str, command: str, names: list[str], prefix: Path, tracked: list[str]
) -> list[Problem]:
    """One for each test, or for each rule in each file. One in all, if there are no names."""
    parts = list(dict.fromkeys(_parts(check, name) for name in names))
    parts = parts or [("", "", f"Make commands.{check} pass")]
    # Among several failures the command would fail however well this one was mended.
    verify = len(parts) == 1 and not re.search(r"\n|</?verify", command)
    found, known, by_name = [], set(tracked), defaultdict(list)
    for path in tracked:
        by_name[path.rpartition("/")[2]].append(path)
    for what, file, title in parts:
        title, spot = quoting.one_line(title), str(prefix / file)
        # Some tools name a file by its last part only, or from a folder of their own.
        fitting = [spot] if spot in known else by_name[Path(file).name]
        path = fitting[0] if len(fitting) == 1 else str(prefix)
        facts = {"check": check, "command": command, "verify": verify, "named": bool(names)}
        body = render("scan_check", title=title, folder=str(prefix), **facts)
        found.append(Problem(check, what, spot, path, title, _PRIORITY[check], body))
    return found


def _parts(check: str, name: str) -> tuple[str, str, str]:
    """What failed, in which file, and a title."""
    if finding := _FINDING.fullmatch(name):
        rule = (found := _RULE.search(finding["message"])) and found[found.lastindex or 0] or ""
        errors = f"{rule} errors".strip()
        return errors, finding["file"], f"Fix the {errors} that {check} finds in {finding['file']}"
    name = re.sub(r"(?<=\w)\[.*\]$|(?<=\)) [\[(].*", "", name)
    place = _TESTS_FILE.fullmatch(name)
    what, file = (place["rest"] or "all", place["file"]) if place else (name, "")
    return what, file, f"Fix the failing test {name}"


@contextmanager
def _worktree(run: Run, settings: Settings, head: str) -> Iterator[Workplace]:
    """Always at one path, so that the next scan clears up after one that was killed."""
    project, top = run.project, run.scratch("worktrees", "scan")
    listing = project.git_common / "flowplan" / "worktrees.lock"
    with locked(project.state / "scan.lock"):
        worktrees.remove(run.repo, top, listing)
        try:
            worktrees.add(run.repo, top, head, listing)
            place = Workplace(run, top)
            worktrees.make_whole(place.repo)
            place.repo.run("checkout", "--quiet", "--force", "--detach", head)
            worktrees.fill_submodules(place.repo, project.checkout)
            ignored = furnishing.find_ignored(project, settings)
            furnishing.furnish(project.checkout, top, ignored, run.folder / "no-installs")
            place.root.mkdir(parents=True, exist_ok=True)
            yield place
        finally:
            worktrees.remove(run.repo, top, listing)
