"""Running a recipe that has no steps: a command, a launch, a request or a template."""

import math
import re
import shlex
import shutil
import threading
import time
from dataclasses import dataclass, replace

from flowplan.project.errors import FlowError, NotFound
from flowplan.project.files import read_text
from flowplan.recipes import requesting
from flowplan.recipes.expr_functions import Variables, text
from flowplan.recipes.models import Exec, Launch, Render, Request, seconds
from flowplan.recipes.reading import LARGEST_FILE, load_yaml
from flowplan.recipes.rendering import Template
from flowplan.recipes.steps import Command, command_of
from flowplan.recipes.variables import Setting
from flowplan.shell.recording import Recording
from flowplan.shell.runner import Result, run_command

OUT_OF_TIME, STOPPED = 124, 130
_SILENCE = "exec >/dev/null 2>&1; "


class Stop(threading.Event):
    """Also set when the one above it is, or when its time is up."""

    def __init__(self, above: threading.Event, limit: float | None = None) -> None:
        super().__init__()
        self._above = above
        self.deadline: float = min(
            time.monotonic() + (limit or math.inf), getattr(above, "deadline", math.inf)
        )

    @property
    def is_late(self) -> bool:
        return time.monotonic() >= self.deadline

    def is_set(self) -> bool:
        return super().is_set() or self.is_late or self._above.is_set()


@dataclass(frozen=True)
class Lane:
    """Where a step's output goes, and what ends it."""

    log: Recording
    stop: Stop
    has_stdin: bool
    prefix: str = ""

    def within(self, limit: float | None) -> "Lane":
        return replace(self, stop=Stop(self.stop, limit))

    def say(self, message: str, *, errors: bool = True) -> None:
        # A server's text must not drive the terminal.
        message = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", message)
        stream = self.log.stream(errors=errors, prefix=self.prefix)
        stream.write(message.removesuffix("\n").encode() + b"\n", last=True)

    def shell(self, command: Command, setting: Setting, *, quiet: bool = False) -> Result:
        if not command.folder.is_dir():
            raise NotFound(f"The folder {command.folder} does not exist. Check the recipe's dir.")
        return run_command(
            self.log,
            command.text,
            command.folder,
            setting.given,
            timeout=max(self.stop.deadline - time.monotonic(), 1e-3),
            stdin=None if self.has_stdin and not quiet else "",
            errors_apart=True,
            prefix=self.prefix,
            quiet=quiet,
            leave_running=True,
            stop=self.stop,
        )


def execute(block: Exec | Launch, setting: Setting, lane: Lane) -> int:
    command = command_of(block, setting)
    if isinstance(block, Launch):
        program = shlex.split(command.text)[0]
        if not shutil.which(program, path=setting.env.get("PATH")):
            raise NotFound(f"{program} is not installed, so nothing was opened.")
        lane.say(command.text)
    # What is launched outlives our pipes, and would die of writing to them.
    if isinstance(block, Launch) or block.log_mode == "hidden":
        command = command._replace(text=_SILENCE + command.text)
    code = lane.shell(command, setting).code
    return STOPPED if code is None else code


def request(block: Request, setting: Setting, lane: Lane) -> int:
    stop = Stop(lane.stop, seconds(block.timeout))
    if not (answer := requesting.send(block, setting, stop)):
        if not lane.stop.is_set():
            lane.say(f"{block.url} did not answer within {block.timeout}.")
        return OUT_OF_TIME
    seen, content = answer
    outcome = f"{block.method.upper()} {block.url}: {seen['status']}"
    if seen["code"] not in (block.valid_status_codes or range(200, 300)):
        if block.log_response:
            lane.say(seen["body"])
        wanted = " or ".join(map(str, block.valid_status_codes)) or "2xx"
        raise FlowError(f"{outcome}, where {wanted} was expected.")
    lane.say(outcome)
    shown = seen["body"]
    if transformation := requesting.transformation(block):
        shown = text(transformation(seen, setting.workspace.here))
        content = shown.encode(errors="replace")
    if block.log_response:
        lane.say(shown, errors=False)
    if file := block.response_file:
        try:
            content = requesting.converted(content, file)
        except FlowError as error:
            lane.say(str(error))
        path = requesting.destination(file, setting)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)  # In place, since it may be a device or a pipe.
        lane.say(f"Saved {setting.workspace.show(path)}.")
    return 0


def render(block: Render, setting: Setting, lane: Lane) -> int:
    folder, data = setting.folder(block.dir), None
    template = Template(read_text(folder / block.template_file, LARGEST_FILE), block.template_file)
    if name := block.template_data_file:
        data = load_yaml(read_text(folder / name), name, as_typed=False)
    scope = {"env": Variables(setting.env), "data": data}
    lane.say(template.render(scope, setting.workspace.here), errors=False)
    return 0
