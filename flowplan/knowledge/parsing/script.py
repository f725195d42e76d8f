"""JavaScript and TypeScript: definitions, imports and exports."""

from collections.abc import Iterator

from tree_sitter import Node

from flowplan.knowledge.facts import NOBODY, Definition, Export, Facts, Ref
from flowplan.knowledge.parsing.nodes import (
    Source,
    above,
    as_call,
    children,
    field,
    line,
    name_of,
    string,
    text,
)
from flowplan.knowledge.parsing.script_signs import FUNCTIONS, Bound, signs

_KINDS = {
    "function_declaration": "function",
    "generator_function_declaration": "function",
    "function_signature": "function",
    "class_declaration": "class",
    "abstract_class_declaration": "class",
    "interface_declaration": "interface",
    "type_alias_declaration": "type",
    "enum_declaration": "enum",
    "internal_module": "namespace",
}
_METHODS = ("method_definition", "abstract_method_signature")


def read(source: Source) -> Facts:
    facts = Facts([], [], [], [])
    clauses = []
    exported = []
    for node in source.root.named_children:
        if node.type == "import_statement":
            clause = next(iter(children(node)), None)
            if spec := string(field(node, "source") or field(clause, "source")):
                facts.imports.append(spec)
                clauses.append((clause, spec))
        elif node.type == "export_statement":
            defined = list(_definitions(field(node, "declaration")))
            facts.definitions.extend(defined)
            exported.append((node, defined))
        else:
            facts.definitions.extend(_definitions(node))
    for pattern in (rb"(require)\(", rb"(import)\("):
        for token in source.tokens(pattern):
            call = as_call(above(token, 2 if token.type == "import" else 1))
            if call and (spec := string(call.argument(0))) and "${" not in spec:
                facts.imports.append(spec)
                clauses.append((field(call.node.parent, "name"), spec))

    def bound(name: str) -> Ref:
        """What a name was imported as, or else the name itself. Few are ever asked for."""
        word = name.encode()
        near = (one for one in clauses if one[0] and word in (one[0].text or b""))
        found = (ref for one in near for alias, ref in _bindings(*one) if alias == name)
        return next(found, ("", name)) if name else NOBODY

    for node, defined in exported:
        if spec := string(field(node, "source")):
            facts.imports.append(spec)
        facts.exports.extend(_exports(node, defined, bound))
    facts.exports.extend(_common_exports(source, bound))
    facts.signs.extend(() if source.test else signs(source, bound))
    return facts


def _definitions(node: Node | None) -> Iterator[Definition]:
    if node and node.type in ("ambient_declaration", "expression_statement"):
        node = node.named_child(0) if node.named_child_count else None
    if not node:
        return
    if kind := _KINDS.get(node.type):
        name = name_of(node)
        yield Definition(name, kind, line(field(node, "name") or node))
        for member in children(field(node, "body")) if kind == "class" else ():
            if member.type in _METHODS or _is_function(field(member, "value")):
                called = field(member, "name") or field(member, "property") or member
                yield Definition(f"{name}.{text(called)}", "method", line(called))
    elif node.type in ("lexical_declaration", "variable_declaration"):
        for one in children(node, "variable_declarator"):
            target, value = field(one, "name"), field(one, "value")
            required = value and value.type == "call_expression"
            required = required and text(field(value, "function")) == "require"
            if target and target.type == "identifier" and not required:
                kind = "function" if _is_function(value) else "variable"
                yield Definition(text(target), kind, line(one))
    elif node.type == "assignment_expression" and _is_function(field(node, "right")):
        name = text(field(node, "left")).replace(".prototype.", ".")
        if name := name.removeprefix("module.").removeprefix("exports").lstrip("."):
            yield Definition(name, "method" if "." in name else "function", line(node))


def _is_function(node: Node | None) -> bool:
    return bool(node and node.type in FUNCTIONS)


def _bindings(clause: Node | None, spec: str) -> Iterator[tuple[str, Ref]]:
    """The names that an import clause or the left of a `require` binds."""
    for node in children(clause) if clause and clause.type == "import_clause" else [clause]:
        if node and node.type == "identifier":
            yield text(node), (spec, "default")
        for one in children(node):
            original = text(field(one, "name") or field(one, "key") or one)
            alias = text(field(one, "alias") or field(one, "value")) or original
            yield alias, (spec, "" if node and node.type == "namespace_import" else original)


def _exports(node: Node, defined: list[Definition], bound: Bound) -> Iterator[Export]:
    spec = string(field(node, "source"))
    if any(child.type == "default" for child in node.children):
        value = field(node, "value")
        name = text(value) if value and value.type == "identifier" else ""
        name = defined[0].name if defined else name
        yield Export("default", line(node), bound(name))
    elif defined:
        yield from (Export(one.name, one.line) for one in defined if "." not in one.name)
    elif clauses := children(node, "export_clause"):
        for one in children(clauses[0]):
            name = name_of(one)
            source = (spec, name) if spec else bound(name)
            yield Export(text(field(one, "alias")) or name, line(one), source)
    elif spec:
        names = [
            text(one) for whole in children(node, "namespace_export") for one in children(whole)
        ]
        yield Export(names[0] if names else "*", line(node), (spec, ""))


def _common_exports(source: Source, bound: Bound) -> Iterator[Export]:
    for token in source.tokens(rb"(exports)(?:\.[\w$]+)?\s*=[^=]"):
        assignment = next((a for n in (1, 2, 3) if field(a := above(token, n), "right")), None)
        left, value = text(field(assignment, "left")), field(assignment, "right")
        if not value or not left.startswith(("exports", "module.exports")):
            continue
        name = left.partition("exports.")[2]
        members = [(name or "default", value)]
        if not name and value.type == "object":
            members = [
                (text(field(one, "key") or field(one, "name") or one), field(one, "value") or one)
                for one in children(value)
                if one.type != "spread_element"
            ]
        for name, member in members:
            local = text(member) if "identifier" in member.type else ""
            call = as_call(member)
            spec = string(call.argument(0)) if call and call.name == "require" else None
            origin = (spec, "default") if spec else bound(local)
            yield Export("*" if spec and name == "default" else name, line(member), origin)
