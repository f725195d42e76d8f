"""Every recipe of a workspace, and which one a ref means."""

import difflib
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from flowplan.project.errors import BadInput, FlowError, NotFound, Refused
from flowplan.project.files import read_text
from flowplan.recipes.imports import imported
from flowplan.recipes.models import Exec, Executable, FlowFile
from flowplan.recipes.reading import LARGEST_FILE, load_yaml, unknown_keys, validated
from flowplan.recipes.workspace import Workspace

_GROUPS = (
    ("exec", "run", "execute"),
    ("get", "fetch", "retrieve"),
    ("show", "view", "list"),
    ("configure", "setup"),
    ("update", "upgrade"),
)
_SAME_VERBS = {verb: list(group) for group in _GROUPS for verb in group}
_REF = re.compile(r"(\S+)(?:\s+(?:([^\s/]*)/)?(?:([^\s/:]*):)?([^\s/:]*))?")


@dataclass(frozen=True, eq=False)
class Recipe:
    spec: Executable
    file: Path
    namespace: str = ""
    is_imported: bool = False
    fault: str = ""  # Why its definition cannot be read. Only its names are then known.
    warnings: list[str] = field(default_factory=list)

    @property
    def ref(self) -> str:
        name = f"{self.namespace}:{self.spec.name}" if self.namespace else self.spec.name
        return f"{self.spec.verb} {name}".strip()

    @property
    def problem(self) -> str:
        """Why it cannot run."""
        block = self.spec.block
        if isinstance(block, Exec):
            if block.container is not None:
                return "container is not supported, and the command is not run on the host instead."
            if (suffix := Path(block.file).suffix.lower()) in (".bat", ".cmd", ".ps1"):
                return f"{suffix} scripts are not supported."
            if block.interpreter not in ("", "sh", "bash", "python"):
                return f"the interpreter {block.interpreter} is not supported. Use bash or python."
        return self.fault

    def summary(self) -> dict[str, Any]:
        told = ("verb", "name", "type", "description", "tags", "aliases")
        return {
            "ref": self.ref,
            "namespace": self.namespace,
            **{name: getattr(self.spec, name) for name in told},
            "file": str(self.file),
            "problem": self.problem,
        }

    def as_data(self) -> dict[str, Any]:
        definition = self.spec.model_dump(by_alias=True, exclude_unset=True)
        visibility = self.spec.visibility or "private"
        return self.summary() | {"visibility": visibility, "definition": definition}


def read_flow_file(workspace: Workspace, file: Path, text: str) -> tuple[list[Recipe], list[str]]:
    """Its recipes, and its warnings. A faulty recipe or import spoils only itself."""
    where = workspace.show(file)
    given = load_yaml(text, where)
    listed = given.get("executables") if isinstance(given, dict) else None
    if isinstance(listed, list):
        given = given | {"executables": []}
    head = validated(FlowFile, given, where)
    warnings = list(unknown_keys(head, where))
    recipes = [_recipe(spec, head, file, where) for spec in listed or ()]
    for name in head.imports:
        path = workspace.root / name[2:] if name.startswith("//") else file.parent / name
        folder = path.parent.resolve()
        inside = folder.is_relative_to(workspace.root)
        try:
            specs = imported(path, f"//{workspace.show(folder)}" if inside else str(folder))
        except (FlowError, OSError) as error:
            warnings.append(f"{where}: {name} is not imported. {error}")
            continue
        recipes += [_recipe(spec, head, file, name, is_imported=True) for spec in specs]
    return recipes, warnings + [warning for recipe in recipes for warning in recipe.warnings]


def _recipe(
    given: object, head: FlowFile, file: Path, where: str, *, is_imported: bool = False
) -> Recipe:
    keys = given if isinstance(given, dict) else {}
    verb, name = str(keys.get("verb") or "exec"), str(keys.get("name") or "")
    where, fault = f"{where}: {verb} {name}".strip(), ""
    try:
        spec = validated(Executable, given, where)
    except BadInput as error:  # It keeps its ref, so that no other recipe runs in its place.
        spec, fault = Executable.model_construct(verb=verb, name=name), str(error)
    spec.visibility = spec.visibility or head.visibility
    spec.tags = list(dict.fromkeys([*spec.tags, *head.tags]))
    warnings = [fault] if fault else list(unknown_keys(spec, where))
    return Recipe(spec, file, head.namespace, is_imported, fault, warnings)


class Catalog:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.recipes: list[Recipe] = []
        self.problems: list[str] = []
        self._unreadable: list[str] = []
        for file in workspace.flow_files():
            try:
                recipes, warnings = read_flow_file(workspace, file, read_text(file, LARGEST_FILE))
            except (FlowError, OSError) as error:
                recipes, warnings = [], [str(error)]
                self._unreadable += warnings
            self.recipes += recipes
            self.problems += warnings

    def find(
        self, verb: str = "", tag: str = "", namespace: str = "", text: str = ""
    ) -> list[Recipe]:
        own = {recipe.ref for recipe in self.recipes if not recipe.is_imported}
        found = [
            recipe
            for recipe in self.recipes
            if recipe.spec.visibility not in ("internal", "hidden")
            and not (recipe.is_imported and recipe.ref in own)
            and verb in ("", *self._verbs(recipe))
            and tag in ("", *recipe.spec.tags)
            and namespace in ("", recipe.namespace)
            and text.lower()
            in " ".join([recipe.ref, recipe.spec.description, *recipe.spec.aliases]).lower()
        ]
        return sorted(found, key=lambda recipe: (recipe.namespace, recipe.ref))

    def resolve(self, ref: str, parent: Recipe | None = None) -> Recipe:
        """`parent` is the recipe whose step has the ref."""
        if not (parts := _REF.fullmatch(ref.strip())):
            raise NotFound(f"{ref!r} is not a ref. Write VERB [namespace:][name].")
        verb, workspace, namespace, name = parts.groups()
        if workspace and not self.workspace.is_called(workspace):
            raise NotFound(
                f"`{ref}` names the workspace {workspace}, and refs to other workspaces are not "
                f"supported.\nIf it means this one, put `displayName: {workspace}` in flow.yaml."
            )
        found = self._by_name.get((verb, name or ""), [])
        if name is None and not found and not parent:  # A name alone, such as a Makefile's target.
            found = [r for r in self.recipes if verb in (r.spec.name, *r.spec.aliases)]
        own = parent.namespace if parent else ""
        spaces = ["", own] if name else [own, ""]
        if namespace not in (None, "*"):
            spaces = [namespace or own]
        for space in spaces:
            if inside := [recipe for recipe in found if recipe.namespace == space]:
                return self._best(inside, ref, verb, name or "")
        # A file that cannot be read may hold the one that was meant.
        if found and namespace in (None, "*") and not self._unreadable:
            return self._best(found, ref, verb, name or "")
        refs = [recipe.ref for recipe in self.find()]
        close = [r.ref for r in found] or difflib.get_close_matches(ref, refs, 3, 0.6)
        close = close or [recipe.ref for recipe in self.find(verb)]
        hint = f"Did you mean `{'` or `'.join(close[:3])}`?" if close else ""
        first = f"No recipe is called `{ref}`. {hint or '`flowplan run` lists them.'}"
        raise NotFound("\n".join([first, *self._unreadable[:1]]))

    def _best(self, found: list[Recipe], ref: str, verb: str, name: str) -> Recipe:
        def distance(recipe: Recipe) -> tuple[bool, ...]:
            return recipe.spec.verb != verb, recipe.spec.name != name, recipe.is_imported

        nearest = min(map(distance, found))
        best, *others = [recipe for recipe in found if distance(recipe) == nearest]
        if others:
            places = (f"`{r.ref}` in {self.workspace.show(r.file)}" for r in [best, *others[:3]])
            raise BadInput(f"`{ref}` could be {' or '.join(places)}.\nSay which, or rename one.")
        if best.spec.visibility == "hidden":
            raise Refused(f"`{best.ref}` is hidden, so it cannot run. Change its visibility.")
        return best

    def _verbs(self, recipe: Recipe) -> set[str]:
        chosen = self.workspace.config.verb_aliases
        same = (_SAME_VERBS if chosen is None else chosen).get(recipe.spec.verb, [])
        return {recipe.spec.verb, *recipe.spec.verb_aliases, *same}

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Recipe]]:
        index: dict[tuple[str, str], list[Recipe]] = {}
        for recipe in self.recipes:
            for verb in self._verbs(recipe):
                for name in {recipe.spec.name, *recipe.spec.aliases}:
                    index.setdefault((verb, name), []).append(recipe)
        return index
