"""Running a job, as one record in the history."""

import os
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flowplan.project.errors import Conflict, FlowError, Paused, Refused
from flowplan.project.files import temporary_folder
from flowplan.project.layout import Project, find_project
from flowplan.project.secrets import Masker
from flowplan.recipes import leaves
from flowplan.recipes.expr import SHELL
from flowplan.recipes.expr_functions import Variables, truthy
from flowplan.recipes.jobs import Job
from flowplan.recipes.leaves import OUT_OF_TIME, STOPPED, Lane, Stop
from flowplan.recipes.models import Exec, Launch, Parallel, Render, Request, Serial, seconds
from flowplan.recipes.steps import MACHINE, Command, Node
from flowplan.recipes.supplies import Person, Supplies
from flowplan.recipes.variables import Setting, bind
from flowplan.shell.guard import WORKPLACE, judge
from flowplan.shell.recording import Caller, recording


class Outcome(NamedTuple):
    id: int
    code: int
    error: str  # Why it failed, when that was not a command's own status.


def run(
    job: Job,
    caller: Caller,
    *,
    timeout: float | None = None,
    person: Person | None = None,
    yes: bool = False,
    has_stdin: bool = False,
) -> Outcome:
    """`yes` passes every `reviewRequired`. With `has_stdin`, commands read flowplan's own."""
    here = job.workspace.here
    project = find_project(here)
    _require_guard_passes(job, project)
    if job.reviews and not (person or yes):
        raise _no_reviewer(job.reviews[0])
    supplies = Supplies(job, masker := Masker(project), person)
    supplies.gather()
    with (
        recording(project, caller, masker.mask(job.label), masker.mask(job.command), here) as log,
        temporary_folder() as temporary,
    ):
        supplies.use(log.masker)
        lane = Lane(log, Stop(caller.stop, timeout), has_stdin)
        for warning in job.warnings:
            lane.say(warning)
        work = _Work(job, supplies, person, yes)
        try:
            code = work.recipe(job.root, job.setting(Path(temporary).resolve()), lane)
        finally:
            for file in work.files:
                file.unlink(missing_ok=True)
        if code and lane.stop.is_late:
            work.fail(lane, f"Stopped after {timeout:g} s, its time limit.")
        log.code = code
    return Outcome(log.id, code, log.masker.mask(work.error) if code else "")


def _require_guard_passes(job: Job, project: Project) -> None:
    """In a run, a recipe must be no way round the guard, which saw only the recipe's name."""
    workplace = os.environ.get(WORKPLACE)
    if not workplace or find_project(Path(workplace) / project.prefix).state != project.state:
        return
    checkout, protected = str(project.checkout), project.protected
    writes = [(f"touch {shlex.quote(str(path))}", path.parent) for path in job.writes]
    for text, folder in [*job.commands, *writes]:
        verdict = judge(
            text, str(folder), workplace=workplace, checkout=checkout, protected=protected
        )
        if verdict.action != "pass":
            raise Refused(
                f"The guard does not pass `{job.label}`, so nothing was run. {verdict.reason}\n"
                "Run its commands one by one, or leave the recipe to the user."
            )


def _no_reviewer(label: str) -> Paused:
    return Paused(
        f"A person must review `{label}` before the rest runs, and nobody is at a keyboard.\n"
        "Run it in a terminal, or add --yes."
    )


class _Work:
    def __init__(self, job: Job, supplies: Supplies, person: Person | None, yes: bool) -> None:
        self._job, self._supplies, self._person, self._yes = job, supplies, person, yes
        self._lock = threading.Lock()
        self.files: set[Path] = set()  # Output files, which last as long as the run.
        self.error = ""

    def fail(self, lane: Lane, message: str) -> None:
        self.error = message
        lane.say(message)

    def recipe(self, node: Node, outer: Setting, above: Lane) -> int:
        spec = node.recipe.spec
        lane = above.within(seconds(spec.timeout))
        try:
            code = self._block(node, self._bound(node, outer), lane)
        except (Paused, Refused):
            raise
        except (FlowError, OSError) as error:
            self.fail(lane, str(error))
            code = int(getattr(error, "code", 1))
        if lane.stop.is_late:
            if not above.stop.is_late:
                self.fail(lane, f"`{node.label}` was stopped after {spec.timeout}, its timeout.")
            return OUT_OF_TIME
        return STOPPED if lane.stop.is_set() else code

    def _bound(self, node: Node, outer: Setting) -> Setting:
        setting = bind(node.recipe, node.values(outer), outer, self._job.params, self._supplies)
        for name, value in setting.given.items() - outer.given.items():
            self._supplies.notice(name, value)
        for typed, value in setting.files.items():
            self._write(setting.path(typed), value)
        return setting

    def _write(self, file: Path, value: str) -> None:
        with self._lock:
            if file in self.files:
                file.unlink(missing_ok=True)
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                with open(file, "xb", opener=lambda path, how: os.open(path, how, 0o600)) as out:
                    self.files.add(file)
                    out.write(os.fsencode(value))
            except FileExistsError:
                raise Conflict(
                    f"The outputFile {file} exists, and would be overwritten and then deleted. "
                    "Move it away first."
                ) from None

    def _block(self, node: Node, setting: Setting, lane: Lane) -> int:
        block = node.recipe.spec.block
        if isinstance(block, Exec | Launch):
            return leaves.execute(block, setting, lane)
        if isinstance(block, Request):
            return leaves.request(block, setting, lane)
        if isinstance(block, Render):
            return leaves.render(block, setting, lane)
        assert isinstance(block, Serial)
        setting = replace(setting, inherited=setting.folder(block.dir))
        if isinstance(block, Parallel):
            return self._together(node, block, setting, lane)
        first_failure = 0
        for child in node.children:
            if lane.stop.is_set() or first_failure and block.fail_fast:
                break
            code = self._step(child, setting, lane)
            first_failure = first_failure or code
        return first_failure

    def _together(self, node: Node, block: Parallel, setting: Setting, above: Lane) -> int:
        shared, failures = above.within(None), []
        labels = [child.label for child in node.children]

        def one(number: int, child: Node) -> None:
            label = child.label + (f" #{number}" if labels.count(child.label) > 1 else "")
            lane = replace(shared, prefix=f"{above.prefix}[{label}] ", has_stdin=False)
            try:
                if not shared.stop.is_set() and (code := self._step(child, setting, lane)):
                    failures.append(code)
                    if block.fail_fast:
                        shared.stop.set()
            except BaseException:
                shared.stop.set()
                raise

        with ThreadPoolExecutor(block.max_threads or len(labels) or 1) as pool:
            started = [pool.submit(one, *pair) for pair in enumerate(node.children, 1)]
        for future in started:
            future.result()
        return failures[0] if failures else 0

    def _step(self, node: Node, setting: Setting, lane: Lane) -> int:
        assert node.step
        try:
            if not self._holds(node, setting, lane):
                lane.say(f"Skipped `{node.label}`, by its condition.")
                return 0
        except FlowError as error:
            self.fail(lane, str(error))
            return int(error.code)
        if not lane.prefix and (node.step.ref or node.step.name):
            lane.say(f"→ {node.label}")
        for left in range(node.step.retries, -1, -1):
            if not (code := self.recipe(node, setting, lane)) or lane.stop.is_set():
                break
            self.error = "" if left else self.error
            again = f" Trying again ({left} left)." if left else ""
            lane.say(f"`{node.label}` failed with status {code}.{again}")
        if not code and node.step.review_required and not self._yes:
            self._review(node.label, lane)
        return code

    def _review(self, label: str, lane: Lane) -> None:
        if not self._person:
            raise _no_reviewer(label)
        with self._lock:
            if not self._person.confirm(f"`{label}` is done. Go on?") and not lane.stop.is_set():
                raise Refused(f"Stopped after `{label}`, as you asked.")

    def _holds(self, node: Node, setting: Setting, lane: Lane) -> bool:
        def output_of(text: str) -> str:
            result = lane.shell(Command(text, workspace.here), setting, quiet=True)
            if not result.passed:
                raise FlowError(
                    f"The condition's command `{text}` failed with status {result.code}. "
                    "Add `|| true` to it if that is expected."
                )
            return result.output.strip()

        if not node.condition:
            return True
        workspace, file = setting.workspace, Path(setting.given["FLOW_DEFINITION_PATH"])
        context = {
            "workspace": workspace.name,
            "namespace": setting.given["FLOW_CURRENT_NAMESPACE"],
            "workspacePath": str(workspace.root),
            "flowFileName": file.name,
            "flowFilePath": str(file),
            "flowFileDir": str(file.parent),
        }
        scope = {**MACHINE, "env": Variables(setting.env), "ctx": context, SHELL: output_of}
        return truthy(node.condition(scope, workspace.here))
