"""Work that has been checked and is ready to run: a recipe, an inline spec or a one-off."""

import os
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flowplan.project.errors import BadInput, NotFound
from flowplan.project.files import read_text
from flowplan.recipes import requesting
from flowplan.recipes.catalog import Catalog, Recipe
from flowplan.recipes.models import Exec, Executable, Launch, Param, Render, Request, Serial
from flowplan.recipes.reading import LARGEST_FILE, unknown_keys, validated
from flowplan.recipes.rendering import Template
from flowplan.recipes.steps import Builder, Command, Node, blaming, command_of
from flowplan.recipes.variables import TEMPORARY, UNKNOWN, Setting, bind, read_env_file
from flowplan.recipes.workspace import Workspace

LONGEST_COMMAND = 120_000  # Bytes. Linux takes no more in one argument.
Params = Mapping[str, str] | None


class Job:
    """Making one walks the tree as a run would, with stand-ins for what only a run knows."""

    def __init__(
        self, builder: Builder, root: Node, params: Params, label: str, command: str
    ) -> None:
        self.workspace, self.root, self.params = builder.workspace, root, dict(params or {})
        self.label, self.command = label, command  # For the history.
        self.warnings = list(dict.fromkeys(builder.warnings))
        self.commands: list[Command] = []
        self.requests: list[str] = []
        self.writes: list[Path] = []
        self.from_files: dict[str, str] = {}  # The workspace's env files.
        self.seen: list[tuple[str, str]] = []  # The lines of the recipes' own env files.
        self.named: list[tuple[str, str]] = []  # Every variable that a recipe sets.
        self.needs: list[tuple[Param, bool]] = []  # Prompts and secrets, and if surely needed.
        self.reviews: list[str] = []  # Steps that will surely wait for a person.
        self._sure = True
        for key, value in self.params.items():
            if not key or "=" in key or "\0" in key + value:
                raise BadInput(f"{key!r} cannot be set. Give a param as NAME=VALUE.")
        self._read_env_files()
        self._walk(root, self.setting(Path(tempfile.gettempdir(), "flowplan-tmp")), sure=True)

    def setting(self, temporary: Path) -> Setting:
        """What the top recipe inherits. As with any dotenv loader, the shell's values win."""
        given = {name: os.environ.get(name, value) for name, value in self.from_files.items()}
        given |= self.params | {
            "FLOW_RUNNER": "true",
            "FLOW_CURRENT_WORKSPACE": self.workspace.name,
            "FLOW_WORKSPACE_PATH": str(self.workspace.root),
            TEMPORARY: str(temporary),
        }
        return Setting(self.workspace, self.workspace.root, given, {})

    def asked(self, param: Param) -> str:
        self.needs.append((param, self._sure))
        return UNKNOWN

    def env_file(self, path: Path, key: str) -> dict[str, str]:
        values = read_env_file(path) if path.is_file() else {}  # An earlier step may write it.
        self.seen += values.items()
        return {key: values.get(key, UNKNOWN)} if key else values

    def _read_env_files(self) -> None:
        listed = self.workspace.config.env_files
        for name in listed or [".env"]:
            path = self.workspace.root / os.path.expanduser(name.removeprefix("//"))
            if path.exists() and not path.is_dir():  # Some secret managers serve a pipe.
                self.from_files |= read_env_file(path)
            elif listed:
                self.warnings.append(f"The env file {name} does not exist, and is left out.")

    def _walk(self, node: Node, outer: Setting, *, sure: bool) -> None:
        self._sure = sure = sure and not node.condition
        if sure and node.step and node.step.review_required:
            self.reviews.append(node.label)
        with blaming(node.recipe):
            setting = bind(node.recipe, node.values(outer), outer, self.params, self)
            self.named += setting.given.items() - outer.given.items()
            self.writes += map(setting.path, setting.files)
            block = node.recipe.spec.block
            if isinstance(block, Serial):
                inner = replace(setting, inherited=setting.folder(block.dir))
                for child in node.children:
                    for text in child.condition.commands if child.condition else ():
                        self._add(Command(text, self.workspace.here))
                    self._walk(child, inner, sure=sure)
            elif isinstance(block, Exec | Launch):
                self._add(command_of(block, setting))
            elif isinstance(block, Request):
                requesting.transformation(block)
                requesting.body_expression(block.body, {})
                self.requests.append(f"{block.method.upper()} {block.url}")
                if block.response_file:
                    self.writes.append(requesting.destination(block.response_file, setting))
            elif isinstance(block, Render):
                file = setting.folder(block.dir) / block.template_file
                if file.is_file():
                    Template(read_text(file, LARGEST_FILE), block.template_file)

    def _add(self, command: Command) -> None:
        try:
            size = len(os.fsencode(command.text))
        except UnicodeEncodeError:
            raise BadInput("the locale cannot spell a command. Set LANG to C.UTF-8.") from None
        if "\0" in command.text or size > LONGEST_COMMAND:
            raise BadInput(
                f"a command holds a NUL or is over {LONGEST_COMMAND:,} bytes. Put it in a file."
            )
        self.commands.append(command)


def for_recipe(
    catalog: Catalog, recipe: Recipe, args: Sequence[str] = (), params: Params = None
) -> Job:
    builder = Builder(catalog.workspace)
    builder.catalog = catalog
    command = shlex.join(["flowplan", "run", *recipe.ref.split(), *args])
    return Job(builder, builder.node(recipe, args), params, recipe.ref, command)


def for_ref(workspace: Workspace, ref: str, args: Sequence[str] = (), params: Params = None) -> Job:
    catalog = Catalog(workspace)
    return for_recipe(catalog, catalog.resolve(ref), args, params)


def for_spec(
    workspace: Workspace,
    spec: Mapping[str, Any],
    args: Sequence[str] = (),
    params: Params = None,
    label: str = "",
) -> Job:
    """An executable that is in no file. Its paths are relative to the caller's folder."""
    model = validated(Executable, dict(spec), "The spec")
    warnings = list(unknown_keys(model, "The spec"))
    builder = Builder(workspace)
    root = builder.node(Recipe(model, workspace.here / "inline.flow", warnings=warnings), args)
    job = Job(builder, root, params, label, "")
    job.command = "\n".join([*(one.text for one in job.commands), *job.requests]) or model.type
    return job


def for_commands(
    workspace: Workspace,
    commands: Sequence[str],
    *,
    parallel: bool = False,
    label: str = "",
    params: Params = None,
) -> Job:
    if not commands or not all(command.strip() for command in commands):
        raise BadInput("The command is empty. Give one to run.")
    steps = [{"cmd": command} for command in commands]
    several = {"parallel" if parallel else "serial": {"execs": steps}}
    return for_spec(workspace, several if steps[1:] else {"exec": steps[0]}, (), params, label)


def for_python(workspace: Workspace, code: str, label: str = "") -> Job:
    if not code.strip():
        raise BadInput("The code is empty. Give some to run.")
    return for_spec(workspace, {"exec": {"cmd": code, "interpreter": "python"}}, label=label)


def split_ref(catalog: Catalog, words: Sequence[str]) -> tuple[Recipe, list[str]]:
    """The recipe that a command line starts with, and its arguments."""
    verb, *rest = words
    if not rest or rest[0].startswith("-"):
        return catalog.resolve(verb), rest
    try:
        return catalog.resolve(f"{verb} {rest[0]}"), rest[1:]
    except NotFound as error:
        try:
            recipe = catalog.resolve(verb)
        except (NotFound, BadInput):
            raise error from None
        if not any(arg.pos for arg in recipe.spec.block.args):
            raise error from None
        return recipe, rest
