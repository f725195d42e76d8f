"""Tools that run code. Whether they may is for the client's own permission prompt to decide."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from flowplan.executor.ownership import AGENT
from flowplan.mcp.calls import Call
from flowplan.mcp.history import report
from flowplan.mcp.tools import RUNS, Dir, Failed, Group
from flowplan.project.errors import BadInput
from flowplan.project.layout import find_project
from flowplan.recipes import jobs
from flowplan.recipes.reading import load_yaml
from flowplan.recipes.running import run

tools = Group()

_ONE_OFF = 600  # So that a server started by mistake does not hold the conversation for ever.
Seconds = Annotated[int, Field(gt=0, description="Seconds")]
# Some models send an object as text.
Spec = Annotated[
    dict[str, Any],
    BeforeValidator(lambda spec: load_yaml(spec, "The spec") if isinstance(spec, str) else spec),
]


@tools.add(RUNS)
def execute(
    call: Call,
    verb: str,
    name: str = "",
    args: tuple[str, ...] = (),
    params: Annotated[dict[str, str], Field(description="Answers to its prompts")] = {},  # noqa: B006
    workspace: str = "",
    dir: Dir = "",
) -> object:
    """Run a recipe from list_executables. Prefer it to run_command."""
    ref = f"{verb} {name}".strip()
    return _run(call, jobs.for_ref(call.workspace(dir, workspace), ref, args, params))


@tools.add(RUNS)
def run_command(
    call: Call,
    command: str = "",
    label: str = "",
    dir: Dir = "",
    commands: tuple[str, ...] = (),
    mode: Literal["serial", "parallel"] = "serial",
    workspace: str = "",
    timeout: Seconds = _ONE_OFF,
) -> object:
    """Run a bash command, or several `commands`, with the project's env files, and record it."""
    if command and commands:
        raise BadInput("Give `command` or `commands`, not both.")
    place, together = call.workspace(dir, workspace), mode == "parallel"
    job = jobs.for_commands(place, commands or [command], parallel=together, label=label)
    return _run(call, job, timeout)


@tools.add(RUNS)
def run_python(
    call: Call,
    code: str,
    label: str = "",
    dir: Dir = "",
    workspace: str = "",
    timeout: Seconds = _ONE_OFF,
) -> object:
    """Run Python code in the project's virtualenv, and record it."""
    return _run(call, jobs.for_python(call.workspace(dir, workspace), code, label), timeout)


@tools.add(RUNS)
def run_executable(
    call: Call,
    spec: Spec,
    label: str = "",
    dir: Dir = "",
    workspace: str = "",
    timeout: Seconds = _ONE_OFF,
) -> object:
    """Run an unsaved recipe: exec, serial, parallel, request, render or launch.
    Such as {"request":{"url":"...","logResponse":true}}."""
    return _run(call, jobs.for_spec(call.workspace(dir, workspace), spec, label=label), timeout)


def _run(call: Call, job: jobs.Job, timeout: int | None = None) -> str | Failed:
    project = find_project(job.workspace.here)
    job.params[AGENT] = str(project.state)
    outcome = run(job, call.caller, timeout=timeout)
    text = report(call, project, outcome.id)
    return Failed(text) if outcome.code else text
