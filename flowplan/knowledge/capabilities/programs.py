"""The programs that a project installs or builds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flowplan.knowledge.capabilities.model import Capability, Names, Place
from flowplan.knowledge.facts import Sign
from flowplan.knowledge.manifests import folder_of, strings, under
from flowplan.project.toolchain.reading import table

_SCRIPT = re.compile(r"([\w.-]+)\s*=\s*([\w.]+):(\w+)")
_DJANGO_COMMAND = re.compile(r"(?:^|/)management/commands/([^_/][^/]*)\.py")


class Program(NamedTuple):
    name: str
    start: Place
    line: int
    home: str | None = None  # The folder whose subcommands are its own.

    def capability(self) -> Capability:
        return Capability("command", self.name, self.start[0], self.line)


def programs(names: Names, signs: dict[str, list[Sign]]) -> list[Program]:
    found = [*_python(names), *_node(names), *_compiled(names, signs)]
    return list({(one.name, one.start[0]): one for one in found}.values())


def _python(names: Names) -> Iterator[Program]:
    code, packages = names.code, set()
    for manifest, name, module, function in _console_scripts(names):
        beside = under(folder_of(manifest), "setup.py")  # As if a file there imported it.
        start = names.origin(beside, (f"{module}.{function}", function))
        if not start:
            yield Program(name, (manifest, ""), code.tree.line_of(manifest, module))
            continue
        package = code.resolve(beside, module.partition(".")[0])
        home = package[0].removesuffix("/__init__.py") if package else folder_of(start[0])
        packages.add(home)
        yield Program(name, start, one.line if (one := names.definition(start)) else 1, home)
    for path in code.tree.named("__main__.py"):
        if (home := folder_of(path)) and home not in packages:
            module = code.resolver("python").module_name(under(home, "__init__.py"))
            yield Program(f"python -m {module}", (path, ""), 1, home)
    for path in code.files:
        if "management/" in path and (command := _DJANGO_COMMAND.search(path)):
            one = names.definition((path, "Command"))
            yield Program(f"manage.py {command[1]}", (path, ""), one.line if one else 1, path)


def _console_scripts(names: Names) -> Iterator[tuple[str, ...]]:
    tree = names.code.tree
    for manifest in tree.named("pyproject.toml"):
        for keys in ("project.scripts", "project.gui-scripts", "tool.poetry.scripts"):
            for name, target in table(tree.data(manifest), *keys.split(".")).items():
                module, _, function = "".join(strings(target)[:1]).partition(":")
                yield manifest, name, module.strip(), re.split(r"\W", function.strip())[0]
    for manifest in tree.named("setup.py") + tree.named("setup.cfg"):
        for section in re.findall(r"(?s)console_scripts\W+(.*?)(?:\]|\n\w|$)", tree.text(manifest)):
            yield from ((manifest, *one) for one in _SCRIPT.findall(section))


def _node(names: Names) -> Iterator[Program]:
    tree = names.code.tree
    for manifest in tree.named("package.json"):
        data, home = tree.data(manifest), folder_of(manifest)
        alone = str(data.get("name")).rpartition("/")[2]
        for name, value in (table(data, "bin") or {alone: data.get("bin")}).items():
            for target in strings(value):
                source = names.code.resolver("script").source(home, target)
                at = 1 if source else tree.line_of(manifest, target)
                yield Program(name, (source or manifest, ""), at, home)


def _compiled(names: Names, signs: dict[str, list[Sign]]) -> Iterator[Program]:
    code = names.code
    for path, found in signs.items():
        for sign in (one for one in found if one.role == "program"):
            if path.endswith(".java"):
                yield Program(f"java {sign.name}", (path, ""), sign.line)
            elif "//go:build ignore" not in code.tree.text(path):
                package = re.sub(r"/v\d+$", "", code.resolver("go").package_name(path))
                name = package.rpartition("/")[2] or code.project.root.name
                yield Program(name, (path, ""), sign.line)
    if code.tree.named("Cargo.toml"):
        for name, path in code.resolver("rust").programs.items():
            one = names.definition((path, "main"))
            yield Program(name, (path, ""), one.line if one else 1, folder_of(path))
