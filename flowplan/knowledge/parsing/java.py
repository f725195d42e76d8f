"""Java: types and methods, imports, routes of Spring and JAX-RS, and picocli's commands."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from flowplan.knowledge.facts import Definition, Export, Facts, Ref, Sign, joined
from flowplan.knowledge.parsing.nodes import (
    VERBS,
    Source,
    ancestors,
    children,
    field,
    line,
    name_of,
    spelt,
    text,
)

_TYPES = {
    "class_declaration": "class",
    "record_declaration": "class",
    "interface_declaration": "interface",
    "annotation_type_declaration": "interface",
    "enum_declaration": "enum",
}
_PROSE = re.compile(rb'/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|import [\w. *]+;', re.DOTALL)
_CLIENTS = {"FeignClient", "RegisterRestClient"}


def read(source: Source) -> Facts:
    facts = Facts([], [], [], [])
    open_packages = [""]
    for node in children(source.root, "package_declaration", "import_declaration"):
        name = "".join(map(text, children(node, "scoped_identifier", "identifier")))
        if node.type == "package_declaration":
            open_packages[0] = name
        elif children(node, "asterisk") and not name.rpartition(".")[2][:1].isupper():
            open_packages.append(name)
        else:
            facts.imports.append(name)
    # The file's own package and those imported with `*` are used without naming a file.
    used = set(re.findall(rb"[^\w.]([A-Z]\w*)", _PROSE.sub(b" ", source.content)))
    names = {name.decode() for name in used} - {name.rpartition(".")[2] for name in facts.imports}
    facts.imports.extend(f"{p}.{name}".lstrip(".") for p in open_packages for name in sorted(names))
    annotated = not source.test and source.mentions(b"Mapping", b"@Path", b"@Command")
    for node in children(source.root, *_TYPES):
        _define(node, "", facts, annotated)
        if "public" in _modifiers(node):
            facts.exports.append(Export(name_of(node), _line(node)))
    return facts


def _define(node: Node, owner: str, facts: Facts, annotated: bool) -> None:
    name = owner + name_of(node)
    facts.definitions.append(Definition(name, _TYPES[node.type], _line(node)))
    members = children(field(node, "body"))
    members += [m for one in members if one.type == "enum_body_declarations" for m in children(one)]
    for member in members:
        if member.type in _TYPES:
            _define(member, f"{name}.", facts, annotated)
        elif member.type in ("method_declaration", "constructor_declaration"):
            method = name_of(member)
            facts.definitions.append(Definition(f"{name}.{method}", "method", _line(member)))
            if method == "main" and "static" in _modifiers(member):
                facts.signs.append(Sign("program", name, _line(member)))
    if annotated:
        methods = [one for one in members if one.type == "method_declaration"]
        facts.signs.extend(_signs(node, methods, facts.imports))


def _line(node: Node) -> int:
    return line(field(node, "name") or node)


def _modifiers(node: Node) -> list[str]:
    return [one.type for group in children(node, "modifiers") for one in group.children]


def _annotations(node: Node) -> dict[str, Node]:
    found = (one for group in children(node, "modifiers") for one in children(group))
    return {name_of(one).rpartition(".")[2]: one for one in found}


def _values(annotation: Node | None, *keys: str) -> list[Node]:
    found = []
    for one in children(field(annotation, "arguments")):
        value = field(one, "value") if one.type == "element_value_pair" else one
        if value and (text(field(one, "key")) or "value") in keys:
            found += children(value) if value.type.endswith("array_initializer") else [value]
    return found


def _paths(annotation: Node | None) -> list[str]:
    return [spelt(one) for one in _values(annotation, "value", "path")] or [""]


def _ref(literal: Node, imports: list[str]) -> Ref:
    """The class that `Name.class` means."""
    path = text(literal).removesuffix(".class")
    head, name = path.partition(".")[0], path.rpartition(".")[2]
    if re.search(rf"\bclass {re.escape(head)}\b", text(next(ancestors(literal, "program"), None))):
        return "", name
    return next((one for one in imports if one.rpartition(".")[2] == head), path), name


def _signs(owner: Node, methods: list[Node], imports: list[str]) -> Iterator[Sign]:
    outer, own = _annotations(owner), ("", name_of(owner))
    for word in _values(outer.get("Command"), "name"):
        yield Sign("command", "", line(outer["Command"]), own)
        yield Sign("base", spelt(word), line(word), own)
    for literal in _values(outer.get("Command"), "subcommands"):
        yield Sign("mount", "", line(literal), own, _ref(literal, imports))
    prefixes = _paths(outer.get("RequestMapping") or outer.get("Path"))
    for method in methods if not outer.keys() & _CLIENTS else []:
        marks = _annotations(method)
        for name, mark in marks.items():
            verb, paths = name.removesuffix("Mapping").upper(), _paths(mark)
            if name == "Command":
                words = [spelt(one) for one in _values(mark, "name")] or [name_of(method)]
                yield Sign("command", words[0], line(mark), own)
                continue
            if name == "RequestMapping":
                verb = ",".join(text(one).rpartition(".")[2] for one in _values(mark, "method"))
            elif name.isupper() and name.lower() in VERBS:
                paths = _paths(marks.get("Path"))
            elif not name.endswith("Mapping") or verb.lower() not in VERBS:
                continue
            for path in (joined(prefix, path) for prefix in prefixes for path in paths):
                yield Sign("route", path, line(mark), verb=verb, handler=name_of(method))
