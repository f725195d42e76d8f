"""The variables that a recipe runs with, and the paths and text that name them."""

import io
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from dotenv import dotenv_values

from flowplan.project.errors import BadInput
from flowplan.project.files import read_text
from flowplan.recipes import arguments
from flowplan.recipes.catalog import Recipe
from flowplan.recipes.models import Param
from flowplan.recipes.workspace import Workspace

VARIABLE = re.compile(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))", re.ASCII)
TEMPORARY = "FLOW_TMP_DIRECTORY"
UNKNOWN = "${UNKNOWN}"  # Stands for a value that only the run itself will have.
_SECRET_NAME = re.compile(r"PASS|SECRET|TOKEN|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY", re.I)


def looks_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def expand(
    text: str,
    env: Mapping[str, str],
    *,
    keep_unset: bool = False,
    escape: Callable[[str, str], str] = lambda value, _: value,
) -> str:
    """In one pass, so a value is never expanded. `escape` gets it and the text before it."""

    def value(found: re.Match[str]) -> str:
        if (name := found[1] or found[2]) in env:
            return escape(env[name], text[: found.start()])
        return found[0] if keep_unset else ""

    return VARIABLE.sub(value, text)


def read_env_file(path: Path) -> dict[str, str]:
    values = dotenv_values(stream=io.StringIO(read_text(path), newline=None))
    return {name: value for name, value in values.items() if value is not None}


class Sources(Protocol):
    """Where values come from that the flow file does not hold."""

    def asked(self, param: Param) -> str:
        """For a prompt or a secretRef."""

    def env_file(self, path: Path, key: str) -> dict[str, str]:
        """The whole file, or only `key`."""


@dataclass(frozen=True)
class Setting:
    """What one recipe runs with."""

    workspace: Workspace
    home: Path  # The flow file's folder.
    given: dict[str, str]  # What flowplan sets, and steps inherit.
    files: dict[str, str]  # Values by their outputFile.
    inherited: Path | None = None  # The folder of the recipe whose step this is.

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, **self.given}

    def path(self, typed: str) -> Path:
        if typed == "f:tmp":
            return Path(self.given[TEMPORARY])
        base = self.home
        if typed.startswith("//"):
            base, typed = self.workspace.root, typed.lstrip("/")
        elif typed == "." or typed.startswith("./"):
            base = self.workspace.here
        # An unset variable stays, so `$BUILD/tmp` is an error and never /tmp.
        below = expand(os.path.expanduser(typed), self.env, keep_unset=True)
        return Path(os.path.normpath(base / below))

    def folder(self, typed: str) -> Path:
        return self.path(typed) if typed else self.inherited or self.home


def bind(
    recipe: Recipe,
    words: Mapping[int, str],
    outer: Setting,
    overrides: Mapping[str, str],
    sources: Sources,
) -> Setting:
    """`words` are values for the recipe's args, by index."""
    given = outer.given | {
        "FLOW_CURRENT_NAMESPACE": recipe.namespace,
        "FLOW_EXECUTABLE_NAME": recipe.spec.name,
        "FLOW_DEFINITION_PATH": str(recipe.file),
        "FLOW_DEFINITION_DIR": str(recipe.file.parent),
    }
    setting = Setting(outer.workspace, recipe.file.parent, given, {}, outer.inherited)

    def send(value: str, key: str, file: str) -> None:
        if "\0" in value:
            raise BadInput(f"The value of {key or file} holds a NUL character. Remove it.")
        given.update({key: overrides.get(key, value)} if key else {})
        setting.files.update({file: overrides.get(key or file, value)} if file else {})

    for param in recipe.spec.block.params:
        if param.env_file:
            values = sources.env_file(setting.path(param.env_file), param.env_key)
            for key, value in values.items():
                send(value, key, "")
        else:
            value = sources.asked(param) if param.prompt or param.secret_ref else param.text or ""
            send(value, param.env_key, param.output_file)
    for index, arg in enumerate(recipe.spec.block.args):
        value = (
            overrides.get(arg.env_key)
            or words.get(index)
            or given.get(arg.env_key)
            or expand(arg.default, setting.env)
        )
        if UNKNOWN not in value:
            arguments.check(arg, value)
        send(value, arg.env_key, arg.output_file)
    return setting
