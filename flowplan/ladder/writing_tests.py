"""From `write-tests [TARGET%] [PATH...]` to a proposal for a run."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from flowplan.documents.features import COVERAGE
from flowplan.documents.plan import Phase, Plan, Task
from flowplan.executor.coverage.climb import MAX_TURNS
from flowplan.executor.proposal import Proposal, propose
from flowplan.executor.run import Run
from flowplan.executor.state import Errand
from flowplan.project.errors import BadInput, Conflict, NotFound
from flowplan.project.layout import Project
from flowplan.project.settings import load_settings
from flowplan.project.toolchain.finding import find_coverage

DEFAULT_TARGET = 80.0
_NUMBER = re.compile(r"-?\d*[.,]?\d+%?")
_HOW = (
    "flowplan measures coverage with that command, before and after each turn, until the target "
    f"is reached, it stops rising, or {MAX_TURNS} turns have passed. Only tests are kept."
)


def propose_tests(project: Project, words: Sequence[str], here: Path) -> Proposal:
    """For a new run, or the unfinished one. Paths are as typed in the folder `here`."""
    run, settings = Run(project, COVERAGE), load_settings(project)
    # Work that is not accepted must be taken back, which is never done in the user's checkout.
    settings = settings.model_copy(update={"thread_worktrees": True})
    target, paths = _read(project, words, here)
    command = settings.commands.get("coverage")
    if run.unfinished and (climb := run.state.climb):
        asked = (target or climb.target, paths or climb.paths, command or climb.command)
        if asked != (climb.target, climb.paths, climb.command):
            raise Conflict(
                f"A run for {climb.target:g}% is unfinished, with another target, paths or "
                f"command. Carry on with `flowplan write-tests`, or `flowplan abandon {COVERAGE}`."
            )
        return propose(run, settings)
    if not (command := command or find_coverage(project.root, settings.commands.get("test", ""))):
        raise NotFound(
            "flowplan finds no way to measure coverage here. Name a command that runs the tests "
            "and writes a Cobertura or lcov report: `flowplan config commands.coverage='...'`."
        )
    target = target or DEFAULT_TARGET
    where = f" of {', '.join(paths)}" if paths else ""
    task = Task("1.1", f"Cover lines{where} that no test ran", verify=command)
    phase = Phase("1", "Add tests for uncovered lines", (task,))
    plan = Plan(f"Raise line coverage{where} to {target:g}%", (phase,))
    goal = {"target": target, "paths": paths, "command": command}
    typed = [f"{target:g}%", *(os.path.relpath(project.checkout / path, here) for path in paths)]
    errand = Errand(f"write-tests {shlex.join(typed)}", [], False, {}, goal)
    return Proposal(run, settings, plan, notes=[_HOW], errand=errand)


def _read(project: Project, words: Sequence[str], here: Path) -> tuple[float | None, list[str]]:
    targets, paths = [], []
    for word in (word.strip() for word in words if word.strip() not in ("", "%")):
        if _NUMBER.fullmatch(word) and not (here / word).exists():
            targets.append(_target(word))
        else:
            paths.append(_path(project, word, here))
    if targets[1:]:
        raise BadInput("Give one target, such as 80%.")
    return (targets[0] if targets else None), sorted(set(paths))


def _target(word: str) -> float:
    target = float(word.removesuffix("%").replace(",", "."))
    # 0.8 is far more likely to mean 80% than what it says.
    if not 1 <= target <= 100 or target != round(target, 1):
        raise BadInput(f"{word} is no target. Give one from 1% to 100%, such as 80% or 92.5%.")
    return target


def _path(project: Project, word: str, here: Path) -> str:
    path = here / word
    path = (path if os.path.exists(path) else here / word.removeprefix("@")).resolve()
    if not (os.path.exists(path) and path.is_relative_to(project.root)):
        raise BadInput(f"{word!r} is neither a target, such as 80%, nor a path in this project.")
    return str(path.relative_to(project.checkout))
