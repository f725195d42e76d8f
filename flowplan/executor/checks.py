"""Running a plan's checks, and telling a new failure from one that was there before."""

import re
from dataclasses import asdict
from typing import NamedTuple

from flowplan.documents.features import fingerprint
from flowplan.executor.rules import Check
from flowplan.executor.run import Run
from flowplan.executor.state import FINAL, Question, Trouble
from flowplan.executor.workplace import Workplace
from flowplan.executor.worktree import Worktree
from flowplan.git.repo import listing
from flowplan.project.files import read_json, write_json
from flowplan.shell.failures import failure_names, new_lines, stopped_early
from flowplan.shell.guard import Verdict, judge
from flowplan.shell.runner import Result, excerpt

_BASE = "base"  # In the history, a final check that is run on the base for comparison.
_PROBE_SECONDS = 60
_EARLY = "(before the work) "  # In the history, where its failure would pass for a real one.
_NOT_RUNNABLE = (126, 127)  # The shell's own codes.
_PREPARES = re.compile(r"\s*((cd|export|source|set|echo|sleep|\.)\s|\w+=\S*\s*$)")


class Cleared(NamedTuple):
    verdict: Verdict
    command: str  # What may run: the check, less any database commands.
    left_out: list[str]


def guard(run: Run, place: Workplace, command: str) -> Cleared:
    def verdict_on(text: str) -> Verdict:
        return judge(
            text,
            str(place.root),
            workplace=str(place.top),
            checkout=str(run.project.checkout),
            protected=run.project.protected,
        )

    verdict = verdict_on(command)
    if verdict.action == "hand_back":
        parts = {part: verdict_on(part).action for part in command.split(" && ")}
        rest = [part for part, action in parts.items() if action == "pass"]
        understood = set(parts.values()) == {"pass", "hand_back"}
        if understood and not all(map(_PREPARES.match, rest)):
            left = [part for part in parts if part not in rest]
            remainder = " && ".join(rest)
            return Cleared(verdict_on(remainder), remainder, left)
    return Cleared(verdict, command, [])


def is_guarded(run: Run) -> bool:
    return bool(run.state.settings["guarded_autopilot"]) or not run.state.unattended


def is_held(run: Run, phase_id: str, check: Check, verdict: Verdict) -> bool:
    """Whether the check needs a person's leave, which is then asked for."""
    held = verdict.action == "ask" and is_guarded(run) and check.command not in run.state.permitted
    if held:
        question = Question("command", check.command, check.task)
        run.note("asked", phase=phase_id, question=asdict(question))
    return held


def run_check(run: Run, place: Workplace, phase_id: str, check: Check) -> None:
    state, progress = run.state, run.state.progress[phase_id]
    facts = {"phase": phase_id, "task": check.task, "command": check.command, "tree": progress.tree}
    if phase_id == FINAL and check.command in state.unrun:  # The worktree may be empty.
        return run.note("checked", **facts, result="handed_back")
    verdict, command, left_out = guard(run, place, check.command)
    if verdict.action == "hand_back":
        return run.note("checked", **facts, result="handed_back")
    if verdict.action == "deny":
        reason = f"The guard refused the check `{check.command}`. {verdict.reason}"
        return run.note("failed", phase=phase_id, reason=reason, blameless=True)
    if is_held(run, phase_id, check, verdict):
        return None
    if left_out:
        run.note("refusals", handed_back=left_out, denied=[])

    place.refresh(str(progress.checkpoint))
    strays = place.strays()
    final = phase_id == FINAL and state.is_final_command(check.command)
    limit = state.settings["final_timeout" if final else "verify_timeout"]
    if final:
        build_for(run, place, check.command, str(progress.checkpoint))
    result = _execute(place, command, str(progress.checkpoint), limit, phase_id)
    if result.passed:
        beside = {"clean": not strays, "strays": listing(strays, 10)}
        return run.note("checked", **facts, **beside, result="passed", seconds=result.seconds)

    output = excerpt(result.output)
    if phase_id == FINAL and (leant_on := state.passed_beside.get(check.command)):
        output += f"\n\nIt passed beside files that git ignores, which are not kept: {leant_on}"
    if final and not _is_a_tasks_check(run, check.command):
        before = _on_base(run, check.command, command, limit)
        if (new := new_failures(result, before)) is None:
            doubt = doubt_about(result, before)
            return run.note("checked", **facts, result="known", doubt=doubt, seconds=result.seconds)
        if new:
            output += "\n\nNot failing before this work:\n" + "\n".join(sorted(new)[:30])
    ending = f"exited with {result.code}"
    if result.code is None:
        ending = f"timed out after {limit:g} s ({'final' if final else 'verify'}_timeout)"
    trouble = Trouble("check", check.command, f"`{check.command}` {ending}", output, check.task)
    return run.note("trouble", phase=phase_id, trouble=asdict(trouble))


def nothing_to_run(run: Run) -> bool:
    """Whether the final checks have all passed on the run's tip already, or are the user's."""
    state, progress = run.state, run.state.progress[FINAL]
    tree = run.repo.tree_of(state.tip)
    untouched = progress.tree in (None, tree) and not (progress.turn or progress.trouble)
    return untouched and all(
        task.verify in state.unrun or (task.verify, tree) in state.passed
        for task in state.phase(FINAL).tasks
    )


def new_failures(now: Result, before: Result) -> frozenset[str] | None:
    """None if the command fails no worse than it did. Empty if it is worse in some unnamed way."""
    stalls = now.code is None and before.code is not None
    starts = before.code in _NOT_RUNNABLE and now.code != before.code  # So it never failed before.
    if before.passed or stalls or starts:
        return frozenset()
    named, named_before = failure_names(now.output), failure_names(before.output)
    if named_before and not named:
        return frozenset()
    return named - named_before or None


def doubt_about(now: Result, before: Result) -> str:
    """Why a command that fails no worse than it did may still hide a new failure, if it may."""
    if now.code is None or stopped_early(now.output):
        why = "it stops before its end"
    elif not failure_names(now.output):
        why = "flowplan cannot read which of its checks fail"
    else:
        return ""
    lines = "".join(f"\n    {line}" for line in new_lines(now.output, before.output)[-10:])
    return f"{why}, so it may hide a new failure." + (lines and f" New in its output:{lines}")


def passing_already(run: Run, place: Workplace, phase_id: str, commit: str) -> list[str]:
    """Checks that pass before the work is done, and so prove little. Good ones fail quickly."""
    state = run.state
    tasks = [task for task in state.phase(phase_id).tasks if task.verify]
    worked = state.progress[phase_id].worked
    commands = dict.fromkeys(str(task.verify) for task in tasks if task.id not in worked)
    limit = min(_PROBE_SECONDS, state.settings["verify_timeout"])
    return [
        command
        for command in commands
        if (cleared := guard(run, place, command)).verdict.action == "pass"
        and _execute(place, cleared.command, commit, limit, phase_id, _EARLY + command).passed
    ]


def _is_a_tasks_check(run: Run, command: str) -> bool:
    """A task's check was meant to fail on the base, so that excuses nothing."""
    state = run.state
    return command in state.inherited or any(
        task.verify == command and state.progress[phase.id].outcome == "done"
        for phase in state.plan.phases
        for task in phase.tasks
    )


def _execute(
    place: Workplace,
    command: str,
    commit: str,
    limit: float,
    phase_id: str = FINAL,
    label: str = "",
) -> Result:
    with place.running_check(commit):
        return place.execute(
            command, limit, "final" if phase_id in (FINAL, _BASE) else "check", phase_id, label
        )


def build_for(run: Run, place: Workplace, check: str, commit: str) -> None:
    """The tests may need what the build writes, wherever and whenever the build last passed."""
    state = run.state
    tests = (state.command("test"), state.climb and state.climb.command)
    if not (build := state.command("build")) or check not in (build, *tests):
        return
    if check != build and place.built != commit:
        verdict, command, _ = guard(run, place, build)
        if verdict.action == "pass" or build in state.permitted:
            _execute(place, command, commit, state.settings["final_timeout"])
    place.built = commit


def _on_base(run: Run, check: str, command: str, limit: float) -> Result:
    start = run.state.start
    remembered = run.folder / "baselines" / fingerprint(f"{run.state.id} {start} {command}")
    if not (known := read_json(remembered)):
        spare = Worktree.create(run)
        spare.with_installs = False  # An upgrade that breaks the suite is this run's doing.
        spare.enter(start)
        build_for(run, spare, check, start)
        known = asdict(_execute(spare, command, start, limit, _BASE))
        write_json(remembered, known)
        spare.remove()
    return Result(**known)
