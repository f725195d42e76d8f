"""Saving a flow file that has been checked."""

from pathlib import Path

from flowplan.project.errors import BadInput, Conflict, Refused
from flowplan.project.files import write_atomic
from flowplan.recipes.catalog import read_flow_file
from flowplan.recipes.reading import LARGEST_FILE
from flowplan.recipes.workspace import Workspace, is_flow_file


def write_flow_file(
    workspace: Workspace, path: str, text: str, *, overwrite: bool = False
) -> tuple[Path, list[str]]:
    """`path` is relative to the root. Gives the file, and warnings about it."""
    if not path.isprintable():
        raise BadInput(f"{path!r} holds a control character. Choose another name.")
    file = (workspace.root / path).resolve()
    if not file.is_relative_to(workspace.root):
        raise Refused(f"{path} is outside the workspace. Name a file below {workspace.root}.")
    if not is_flow_file(file.name):
        raise BadInput(f"{path} is not a flow file's name. End it with .flow or .flow.yaml.")
    if not workspace.would_find(file):
        raise Refused(f"Recipes are not looked for at {path}. Choose another folder.")
    if len(text.encode()) > LARGEST_FILE:
        raise BadInput(f"The text is over the limit of {LARGEST_FILE:,} bytes. Split it.")
    recipes, warnings = read_flow_file(workspace, file, text)
    refs = set()
    for recipe in (recipe for recipe in recipes if not recipe.is_imported):
        if recipe.problem:
            raise BadInput(recipe.fault or f"`{recipe.ref}`: {recipe.problem}")
        if recipe.ref in refs:
            raise BadInput(f"`{recipe.ref}` is defined twice. Rename one.")
        refs.add(recipe.ref)
    if file.exists() and not overwrite:
        raise Conflict(f"{path} exists. Choose another name, or ask to overwrite it.")
    write_atomic(file, text)
    return file, warnings
