"""Python: definitions, imports and the names that a module offers."""

import re

from tree_sitter import Node

from flowplan.knowledge.facts import Definition, Export, Facts, Sign
from flowplan.knowledge.parsing.nodes import Source, ancestors, field, line, name_of, text
from flowplan.knowledge.parsing.python_signs import signs

_BLOCKS = {
    *("if_statement", "elif_clause", "else_clause", "block", "with_statement"),
    *("try_statement", "except_clause", "finally_clause", "ERROR"),
}


def read(source: Source) -> Facts:
    facts = Facts([], [], [], [])
    _define(source.root, "", facts.definitions)
    bound: dict[str, str] = {}
    passed_on = []
    lists = [
        value
        for token in source.tokens(rb"(__all__)\s*(?:\+?=|:)")
        if (value := field(token.parent, "right"))
    ]
    offers = lists or source.path.endswith("__init__.py")
    for token in source.tokens(rb"(import)\b"):
        if token.type == "import" and (statement := token.parent):
            for name, spec in _imported(statement):
                facts.imports.append(spec)
                bound[name] = spec
                if offers and statement.type == "import_from_statement" and _global(statement):
                    original = "" if name == "*" else spec.rpartition(".")[2]
                    passed_on.append(Export(name, line(statement), (spec, original)))
    if offers:
        _export(lists, passed_on, facts)
    facts.signs.extend(() if source.test else signs(source, bound))
    return facts


def _define(block: Node, owner: str, found: list[Definition]) -> None:
    for node in block.named_children:
        kind = node.type
        if kind == "decorated_definition":
            node = field(node, "definition") or node
            kind = node.type
        if kind == "function_definition":
            kind = "method" if owner else "function"
            found.append(Definition(owner + name_of(node), kind, line(node)))
        elif kind == "class_definition":
            found.append(Definition(name := owner + name_of(node), "class", line(node)))
            if body := field(node, "body"):
                _define(body, f"{name}.", found)
        elif kind in _BLOCKS:
            _define(node, owner, found)
        elif kind == "type_alias_statement":
            name = text(field(node, "left")).partition("[")[0]
            found.append(Definition(owner + name, "type", line(node)))
        elif kind == "expression_statement" and not owner:
            value = node.named_child(0)
            name = text(field(value, "left")) if value and value.type == "assignment" else ""
            if name.isidentifier() and not name.startswith("__"):
                kind = "constant" if name.isupper() else "variable"
                found.append(Definition(name, kind, line(node)))


def _imported(statement: Node) -> list[tuple[str, str]]:
    """Each name that it binds, with its dotted path."""
    module = "".join(text(field(statement, "module_name")).split())
    prefix = f"{module}." if module.strip(".") else module
    words = [text(node).split() for node in statement.children_by_field_name("name")]  # `a as b`
    return [(one[-1], prefix + one[0]) for one in words if one] or [("*", module)]


def _global(statement: Node) -> bool:
    return not any(ancestors(statement, "function_definition", "class_definition"))


def _export(lists: list[Node], passed_on: list[Export], facts: Facts) -> None:
    listed = [name for value in lists for name in re.findall(r"""["'](\w+)["']""", text(value))]
    own = [
        Export(one.name, one.line)
        for one in facts.definitions
        if one.name in listed or (one.kind in ("class", "function") and "." not in one.name)
    ]
    offered = passed_on + own
    if not lists:
        facts.exports.extend(one for one in offered if not one.name.startswith("_"))
        return
    known = {one.name: one for one in offered}
    facts.exports.extend(known.get(name) or Export(name, line(lists[0])) for name in listed)
    if any(value.type not in ("list", "tuple") for value in lists):  # Built from other lists.
        facts.exports.extend(one for one in passed_on if one.name == "*")
    facts.signs.append(Sign("listed", "", line(lists[0])))
