"""Tools that read and write recipes. None of them runs one."""

from flowplan.mcp.calls import Call
from flowplan.mcp.schemas import schema_of
from flowplan.mcp.tools import READS, WRITES, Dir, Group, untitled
from flowplan.recipes.catalog import Catalog, Recipe
from flowplan.recipes.writing import write_flow_file

tools = Group()

_LISTED = 100
_PROBLEMS = 10


@tools.add(READS)
def list_executables(
    call: Call,
    verb: str = "",
    tag: str = "",
    namespace: str = "",
    keyword: str = "",
    workspace: str = "",
    dir: Dir = "",
) -> object:
    """The project's named tasks (recipes), each as VERB NAME."""
    catalog = Catalog(call.workspace(dir, workspace))
    found = catalog.find(verb, tag, namespace, keyword)
    lines = [_line(recipe) for recipe in found[:_LISTED]]
    if found[_LISTED:]:
        lines.append(f"And {len(found) - _LISTED} more. Filter to see them.")
    if not found:
        lines.append("None match." if catalog.recipes else "There are no recipes. Use run_command.")
    if catalog.problems:
        lines.append(f"Problems in flow files: {len(catalog.problems)}. See sync_executables.")
    return "\n".join(lines)


def _line(recipe: Recipe) -> str:
    about = recipe.spec.description.strip().partition("\n")[0][:120]
    return " - ".join(filter(None, (recipe.ref, "cannot run" if recipe.problem else about)))


@tools.add(READS)
def get_executable(
    call: Call, verb: str, name: str = "", workspace: str = "", dir: Dir = ""
) -> object:
    """A recipe's whole definition, with its arguments."""
    data = Catalog(call.workspace(dir, workspace)).resolve(f"{verb} {name}".strip()).as_data()
    return {key: data[key] for key in ("ref", "file", "problem", "definition") if data[key]}


@tools.add(READS)
def sync_executables(call: Call, workspace: str = "", dir: Dir = "") -> object:
    """Read the flow files again, and report their problems."""
    catalog = Catalog(call.workspace(dir, workspace))
    counts = f"Recipes: {len(catalog.find())}. Problems: {len(catalog.problems)}."
    return "\n".join([counts, *catalog.problems[:_PROBLEMS]])


@tools.add(READS)
def get_schema(call: Call, name: str = "flowfile") -> object:
    """The JSON Schema of a flowfile, a workspace or the settings."""
    return untitled(schema_of(name))


@tools.add(WRITES)
def write_flowfile(
    call: Call, path: str, content: str, overwrite: bool = False, dir: Dir = ""
) -> str:
    """Check a .flow file's YAML, and save it at a path from the workspace's root."""
    file, warnings = write_flow_file(call.workspace(dir), path, content, overwrite=overwrite)
    return "\n".join([f"Wrote {file}.", *warnings[:_PROBLEMS]])
