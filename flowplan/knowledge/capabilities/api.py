"""The names that a library offers to other projects."""

from collections.abc import Callable, Iterator

from flowplan.knowledge.capabilities.model import Capability, Names
from flowplan.knowledge.facts import Sign
from flowplan.knowledge.manifests import folder_of, folders_above, under, within
from flowplan.knowledge.modules import aside_folder
from flowplan.project.toolchain.reading import table

Entries = Iterator[tuple[str, str]]  # What a user imports, and the file that answers.


def public_api(
    names: Names, signs: dict[str, list[Sign]], counts: Callable[[str], bool]
) -> Iterator[Capability]:
    entries = (
        *_python(names, signs),
        *_node(names),
        *_rust(names),
        *_go(names, signs),
        *_java(names, signs),
    )
    for module, entry in (one for one in entries if counts(one[1])):
        for path, export in names.offered(entry):
            place = names.origin(path, export.source) if any(export.source) else None
            if export.source[0] and not place and path.endswith(".py") and not _lists(signs, path):
                continue  # Another library's name, imported for use.
            if export.name == "default" and path != entry:
                continue  # `export *` leaves it out.
            name = export.name
            if place and (found := names.definition(place)):
                name = found.name if name == "default" else name
                yield Capability("api", name, place[0], found.line, module, (entry,))
            else:
                yield Capability("api", name, path, export.line, module, (entry,))


def _lists(signs: dict[str, list[Sign]], path: str) -> bool:
    return any(sign.role == "listed" for sign in signs.get(path, ()))


def _python(names: Names, signs: dict[str, list[Sign]]) -> Entries:
    """A distribution's packages, and those of their subpackages that have an `__all__`."""
    tree = names.code.tree
    built = [one for one in tree.named("pyproject.toml") if "build-system" in tree.data(one)]
    for home in dict.fromkeys(map(folder_of, built + tree.named("setup.py"))):
        resolver = names.code.resolver("python")
        roots = (home, under(home, "src"), under(home, "lib"), under(home, "python"))
        own = [one for one in resolver.packages if folder_of(one) in roots or within(one, roots[1])]
        runs = table(tree.data(under(home, "pyproject.toml")), "project", "scripts")
        for package in own:
            if runs and not names.exports(f"{package}/__init__.py"):
                continue  # A program, whose packages list their names for each other.
            inner = [one for one in signs if within(one, package) and one.endswith("/__init__.py")]
            listing = [one for one in inner if _lists(signs, one)]
            for path in dict.fromkeys([f"{package}/__init__.py", *listing]):
                if "._" not in f".{(module := resolver.module_name(path))}":
                    yield module, path


def _node(names: Names) -> Entries:
    tree = names.code.tree
    for manifest in tree.named("package.json"):
        data, resolver = tree.data(manifest), names.code.resolver("script")
        if data.get("private") or not isinstance(name := data.get("name"), str):
            continue
        if data.keys() & {"exports", "main", "module", "types", "files"}:
            for inside in (one for one in resolver.exports(manifest) if "*" not in one):
                if entry := resolver.entry(folder_of(manifest), inside):
                    yield under(name, inside), entry


def _rust(names: Names) -> Entries:
    tree = names.code.tree
    if manifests := tree.named("Cargo.toml"):
        kept = [
            one for one in manifests if table(tree.data(one), "package").get("publish") is False
        ]
        for name, root in names.code.resolver("rust").libraries.items():
            if tree.first(*(under(one, "Cargo.toml") for one in folders_above(root))) not in kept:
                yield name, root


def _go(names: Names, signs: dict[str, list[Sign]]) -> Entries:
    """Of a program's packages, only those that it does not use itself are there for others."""
    code = names.code
    for home in map(folder_of, code.tree.named("go.mod")):
        paths = [one for one in code.files if one.endswith(".go") and within(one, home)]
        paths = [one for one in paths if not one.endswith("_test.go") and not aside_folder(one)]
        library = any(folder_of(one) == home and names.exports(one) for one in paths)
        runs = any(sign.role == "program" for one in paths for sign in signs.get(one, ()))
        used = {t for one in paths for t in code.imports(one)} if runs and not library else set()
        for path in paths:
            if path not in used and "/internal/" not in f"/{path}":
                yield code.resolver("go").package_name(path), path


def _java(names: Names, signs: dict[str, list[Sign]]) -> Entries:
    """An application's classes are public too, but only for its framework's sake."""
    applications = {
        path.partition("src/main/")[0]
        for path, found in signs.items()
        if path.endswith(".java") and any(sign.role in ("route", "program") for sign in found)
    }
    for path in (one for one in names.code.files if one.endswith(".java")):
        home, _, inside = path.partition("src/main/java/")
        if inside and home not in applications and "/internal/" not in inside:
            yield folder_of(inside).replace("/", "."), path
