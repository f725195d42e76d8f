"""A recipe with its refs followed: the tree that is checked, and then run."""

import os
import platform
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flowplan.project.errors import BadInput, FlowError, LimitReached
from flowplan.recipes import arguments
from flowplan.recipes.catalog import Catalog, Recipe
from flowplan.recipes.expr import SHELL, Expression
from flowplan.recipes.expr_functions import truthy
from flowplan.recipes.models import Exec, Executable, Launch, Serial, Step
from flowplan.recipes.variables import Setting, expand
from flowplan.recipes.workspace import Workspace

MOST_STEPS = 10_000
DEEPEST = 50
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}
MACHINE = {
    "os": platform.system().lower(),
    "arch": _ARCHITECTURES.get(platform.machine(), platform.machine()),
}


class Command(NamedTuple):
    text: str
    folder: Path


@dataclass
class Node:
    recipe: Recipe
    label: str
    words: dict[int, str]  # Values for its args, by index.
    step: Step | None = None  # None at the top.
    condition: Expression | None = None
    children: list["Node"] = field(default_factory=list)

    def values(self, outer: Setting) -> dict[int, str]:
        """A step's args may name variables. What a user typed is left alone."""
        if not self.step:
            return self.words
        return {index: expand(word, outer.env) for index, word in self.words.items()}


@contextmanager
def blaming(recipe: Recipe) -> Iterator[None]:
    """Name the innermost recipe in an error."""
    try:
        yield
    except FlowError as error:
        if "recipe" not in error.facts:
            error.facts["recipe"] = recipe.ref
            error.args = (recipe.fault or f"{recipe.ref}: {error}",)
        raise


class Builder:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.warnings: list[str] = []
        self._count = 0

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.workspace)  # A one-off never needs it.

    def node(
        self,
        recipe: Recipe,
        words: Sequence[str],
        step: Step | None = None,
        above: tuple[Recipe, ...] = (),
    ) -> Node:
        if recipe in above:
            chain = " → ".join(one.ref for one in (*above[above.index(recipe) :], recipe))
            raise BadInput(f"these refs form a cycle: {chain}. Remove one.")
        self._count += 1
        if self._count > MOST_STEPS or len(above) > DEEPEST:
            raise LimitReached(f"a run is limited to {MOST_STEPS:,} steps, {DEEPEST} refs deep.")
        with blaming(recipe):
            if recipe.problem:
                raise BadInput(recipe.problem)
            block = recipe.spec.block
            values, spare = arguments.match(block.args, words)
            if spare and not step:  # A mistyped --dry-run must not become a real run.
                takes = arguments.usage(block.args) or "no arguments"
                raise BadInput(f"{spare[0]} is not expected. It takes {takes}.")
            self.warnings += recipe.warnings
            self.warnings += [f"{recipe.ref}: the argument {word} is ignored." for word in spare]
            node = Node(recipe, recipe.ref, values, step)
            for number, inner in enumerate(block.execs if isinstance(block, Serial) else (), 1):
                if child := self._child(inner, number, (*above, recipe)):
                    node.children.append(child)
        return node

    def _child(self, step: Step, number: int, above: tuple[Recipe, ...]) -> Node | None:
        condition, parent = None, above[-1]
        if step.condition:
            condition = Expression(step.condition, [*MACHINE, "env", "ctx", SHELL])
            if condition.used <= set(MACHINE):  # So another system's steps need not be supported.
                if not truthy(condition(MACHINE, self.workspace.here)):
                    return None
                condition = None
        if step.ref:
            recipe = self.catalog.resolve(step.ref, parent)
        else:
            spec = Executable(verb=parent.spec.verb, name=parent.spec.name, exec=Exec(cmd=step.cmd))
            recipe = replace(parent, spec=spec, warnings=[])
        node = self.node(recipe, step.args, step, above)
        node.label = step.name or (recipe.ref if step.ref else f"step {number}")
        node.condition = condition
        return node


def command_of(block: Exec | Launch, setting: Setting) -> Command:
    if isinstance(block, Launch):
        return Command(shlex.join(_opener(block, setting)), setting.workspace.here)
    folder, python = setting.folder(block.dir), block.interpreter == "python"
    if block.cmd and not python:
        return Command(block.cmd, folder)
    script = os.path.normpath(folder / block.file)
    if python or script.endswith(".py") and not block.interpreter:
        program = [setting.workspace.python(), "-u"]
    else:
        program = (
            ["bash"] if block.interpreter or Path(script).suffix in ("", ".sh", ".bash") else []
        )
    return Command(shlex.join([*program, *(["-c", block.cmd] if block.cmd else [script])]), folder)


def _opener(block: Launch, setting: Setting) -> list[str]:
    uri = expand(block.uri, setting.env, keep_unset=True)
    is_address = re.match(r"[A-Za-z][\w+.-]+:", uri)
    target = [uri if is_address else str(setting.path(block.uri))] if uri else []
    if MACHINE["os"] == "darwin":
        return ["open", *(["-a", block.app] if block.app else []), *target]
    return [block.app or "xdg-open", *target]
