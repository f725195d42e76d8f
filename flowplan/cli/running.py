"""What `flowplan run` does with its words."""

import errno
import getpass
import os
import select
import shlex
import shutil
import signal
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flowplan.cli.output import printable, report_error, show, warn
from flowplan.project.errors import BadInput, FlowError
from flowplan.project.layout import find_project
from flowplan.project.secrets import Masker
from flowplan.recipes import arguments, jobs, running
from flowplan.recipes.catalog import Catalog, Recipe
from flowplan.recipes.supplies import Supplies
from flowplan.recipes.workspace import find_workspace
from flowplan.shell import orphans
from flowplan.shell.history import History
from flowplan.shell.recording import Caller

_SWITCHES = {"--json": "as_json", "--yes": "yes", "--dry-run": "dry_run"}
_SWITCHES |= dict.fromkeys(("--help", "-help", "-h"), "wants_help")


@dataclass
class Wishes:
    params: list[str]
    yes: bool
    dry_run: bool
    label: str
    as_json: bool
    wants_help: bool = False

    def take_from(self, words: list[str], recipe: Recipe) -> list[str]:
        """Our options may follow the recipe's name, unless it has a flag of the same name."""
        own = {f"--{arg.flag}" for arg in recipe.spec.block.args}
        left, kept = list(words), []
        while left and (word := left.pop(0)) != "--":
            name, equals, value = word.partition("=")
            if word in _SWITCHES and name not in own:
                setattr(self, _SWITCHES[word], True)
            elif name in ("--param", "--label") and name not in own and (equals or left):
                value = value if equals else left.pop(0)
                self.params += [value] if name == "--param" else []
                self.label = value if name == "--label" else self.label
            else:
                kept.append(word)
        return kept + left

    def values(self) -> dict[str, str]:
        values = {}
        for name, equals, value in (param.partition("=") for param in self.params):
            if not equals and name not in os.environ:
                raise BadInput(f"The shell does not set {name}. Write --param {name}=VALUE.")
            values[name] = value if equals else os.environ[name]
        return values


def carry_out(words: list[str], is_command: bool, wishes: Wishes) -> int:
    workspace = find_workspace(Path.cwd())
    if is_command:
        job = jobs.for_commands(workspace, [_command(words)], params=wishes.values())
        return _start(job, wishes)
    catalog = Catalog(workspace)
    if not words:
        return _list(catalog, wishes.as_json)
    recipe, rest = jobs.split_ref(catalog, words)
    args = wishes.take_from(rest, recipe)
    try:
        if wishes.wants_help:
            return show(wishes.as_json, recipe.as_data(), lambda: _help(recipe, catalog))
        return _start(jobs.for_recipe(catalog, recipe, args, wishes.values()), wishes)
    except FlowError as error:  # Only here is it known whose --json that was.
        report_error(error, wishes.as_json)
        return error.code


def _command(words: list[str]) -> str:
    """Words stay words. One word that names no program is a line for the shell."""
    return words[0] if len(words) == 1 and not shutil.which(words[0]) else shlex.join(words)


def _list(catalog: Catalog, as_json: bool) -> int:
    recipes = catalog.find()

    def text() -> str:
        for problem in catalog.problems:
            warn(problem)
        if not recipes:
            return (
                f"There are no recipes below {catalog.workspace.root}.\n"
                "A file tasks.flow that says `imports: [Makefile]` makes one of each target."
            )
        width = min(40, max(len(recipe.ref) for recipe in recipes))
        room = max(30, shutil.get_terminal_size((120, 0)).columns - width - 2)
        return "\n".join(f"{r.ref:{width}}  {_gist(r, room)}".rstrip() for r in recipes)

    document = {
        "workspace": catalog.workspace.as_data(),
        "recipes": [recipe.summary() for recipe in recipes],
        "problems": catalog.problems,
    }
    return show(as_json, document, text)


def _gist(recipe: Recipe, room: int) -> str:
    said = recipe.spec.description.strip().partition("\n\n")[0]
    said = f"Cannot run: {recipe.problem}" if recipe.problem else said
    return textwrap.shorten(said, room, placeholder="…")


def _help(recipe: Recipe, catalog: Catalog) -> str:
    block = recipe.spec.block
    needs = [
        f"--param {param.env_key or param.output_file}=…  "
        + (param.prompt or f"Default: the secret {param.secret_ref}")
        for param in block.params
        if param.prompt or param.secret_ref
    ]
    parts = [
        f"Usage: flowplan run {recipe.ref} {arguments.usage(block.args)}".strip(),
        recipe.spec.description.strip(),
        "\n".join(needs),
        recipe.problem,
        f"Defined in {catalog.workspace.show(recipe.file)}.",
    ]
    return "\n\n".join(filter(None, parts))


def _preview(job: jobs.Job, as_json: bool) -> int:
    Supplies(job, masker := Masker(find_project()))
    commands = [(masker.mask(text), masker.mask(str(folder))) for text, folder in job.commands]
    document: dict[str, list[Any]] = {
        "commands": [{"command": text, "folder": folder} for text, folder in commands],
        "requests": [masker.mask(request) for request in job.requests],
        "writes": [masker.mask(str(path)) for path in job.writes],
        "warnings": job.warnings,
    }
    lines = [f"In {folder}:\n{textwrap.indent(text.strip(), '  ')}" for text, folder in commands]
    lines += [f"Send {request}" for request in document["requests"]]
    lines += [f"Write {path}" for path in document["writes"]]
    return show(as_json, document, lambda: "\n".join([*job.warnings, *lines]) or "No commands.")


def _start(job: jobs.Job, wishes: Wishes) -> int:
    if wishes.dry_run:
        return _preview(job, wishes.as_json)
    if wishes.yes:
        from flowplan.executor.ownership import refuse_agents

        refuse_agents(find_project(), "pass a recipe's review with --yes")

    def echo(chunk: bytes, errors: bool) -> None:
        stream = sys.stderr if errors or wishes.as_json else sys.stdout
        try:
            stream.buffer.write(chunk)
            stream.buffer.flush()
        except OSError as error:  # As after `| head`, or when the terminal has closed.
            if error.errno not in (errno.EPIPE, errno.EIO):
                raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            keyboard.interrupt(keyboard.signal or signal.SIGPIPE, None)

    job.label = wishes.label or job.label
    caller = Caller(source="cli", echo=echo)
    keyboard = _Keyboard(caller)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, keyboard.interrupt)
    person = keyboard if os.isatty(0) and os.isatty(2) else None
    outcome = running.run(job, caller, person=person, yes=wishes.yes, has_stdin=True)
    if not caller.stop.is_set():
        orphans.let_live()
    code = 128 + keyboard.signal if keyboard.signal else outcome.code
    if wishes.as_json:
        history = History(find_project())
        document = history.get(outcome.id).facts() | {"code": code}
        document |= {"output": history.output(outcome.id)}
        show(True, document | ({"error": outcome.error} if outcome.error else {}), str)
    return code


class _Keyboard:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._is_asking = caller, False
        self.signal = 0

    def interrupt(self, number: int, _: object) -> None:
        self.signal = number
        if number == signal.SIGINT:
            self._caller.ctrl_c.set()
        self._caller.stop.set()
        if self._is_asking:
            raise SystemExit(128 + number)  # Nothing has run yet.

    def ask(self, question: str, *, secret: bool) -> str:
        prompt, self._is_asking = printable(f"{question.strip()} "), True
        try:
            if secret:
                return getpass.getpass(prompt)
            print(prompt, end="", file=sys.stderr, flush=True)
            return input()
        except EOFError:
            raise BadInput("The question was not answered, so nothing was run.") from None
        finally:
            self._is_asking = False

    def confirm(self, question: str) -> bool:
        print(printable(f"{question} [y/N] "), end="", file=sys.stderr, flush=True)
        # It may be in a thread, which no signal ends.
        while not select.select([0], [], [], 0.1)[0]:
            if self._caller.stop.is_set():
                return False
        return sys.stdin.readline().strip().lower() in ("y", "yes")
