"""Go: definitions, imports, routes of net/http and the common routers, and cobra's commands."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from flowplan.knowledge.facts import Definition, Export, Facts, Ref, Sign, joined
from flowplan.knowledge.parsing.nodes import (
    VERBS,
    Call,
    Source,
    above,
    ancestors,
    as_call,
    children,
    dotted,
    field,
    line,
    name_of,
    spelt,
    string,
    text,
)

_SPECS = {
    "type_spec": "type",
    "type_alias": "type",
    "const_spec": "constant",
    "var_spec": "variable",
}
_VERBS = "|".join(f"{verb.upper()}|{verb.title()}" for verb in (*VERBS, "any", "all"))
_ROUTING = rb"\.(%b|Handle|HandleFunc|Group|Path|PathPrefix|Mount|StripPrefix)\(" % _VERBS.encode()
_GROUPS = ("Group", "PathPrefix")
_PATTERN = re.compile(r"(?:([A-Z]+) +)?(/.*|)")


def read(source: Source) -> Facts:
    facts = Facts([], [], [], [])
    bound, package = {}, ""
    for node in source.root.named_children:
        if node.type == "package_clause":
            package = text(node).split()[-1]
        elif node.type == "function_declaration":
            facts.definitions.append(Definition(name_of(node), "function", line(node)))
        elif node.type == "method_declaration":
            owner = re.search(r"(\w+)(\[.*\])?\s*\)$", text(field(node, "receiver")))
            name = f"{owner[1] if owner else ''}.{name_of(node)}"
            facts.definitions.append(Definition(name, "method", line(node)))
        for spec in _specs(node) if node.type.endswith("_declaration") else ():
            if kind := _SPECS.get(spec.type):
                names = [text(one) for one in spec.children_by_field_name("name") if one.is_named]
                facts.definitions.extend(Definition(n, kind, line(spec)) for n in names if n != "_")
            elif spec.type == "import_spec" and (path := string(field(spec, "path"))):
                facts.imports.append(path)
                bound[name_of(spec) or path.rpartition("/")[2]] = path
    for one in facts.definitions:
        if package == "main" == one.name:
            facts.signs.append(Sign("program", "", one.line))
        elif package != "main" and one.name[:1].isupper() and one.kind != "method":
            facts.exports.append(Export(one.name, one.line))
    if source.test:
        return facts
    facts.signs.extend(_routes(source, bound))
    if source.mentions(b"cobra.Command", b"cli.Command"):
        facts.signs.extend(_commands(source, bound))
    return facts


def _specs(declaration: Node) -> Iterator[Node]:
    for node in declaration.named_children:
        yield from node.named_children if node.type.endswith("_spec_list") else [node]


def _routes(source: Source, bound: dict[str, str]) -> Iterator[Sign]:
    groups: dict[str, tuple[str, str]] = {}  # For a variable, its router and its prefix there.

    def place(call: Call) -> tuple[str, str]:
        chain = call.chain()
        variable = _scoped(call.node, text(chain[0].receiver))
        router, prefix = groups.get(variable, (variable, ""))
        closures = [as_call(above(one, 2)) for one in ancestors(call.node, "func_literal")]
        outer = [one for one in reversed(closures) if one and one.name in ("Route", "Group")]
        for one in [*outer, *(one for one in chain[:-1] if one.name in _GROUPS)]:
            prefix = joined(prefix, string(one.argument(0)) or "")
        return router, prefix

    for call in source.calls(_ROUTING):
        first, last, at = call.argument(0), call.argument(-1), line(call.node)
        if not first or not last or (string(first) is None and call.name != "Group"):
            continue
        router, prefix = place(call)
        if call.name in _GROUPS:
            prefix = joined(prefix, "" if first.type == "func_literal" else spelt(first))
            end = [call, *call.following()][-1].node
            if variable := text(field(above(end, 2), "left")):
                groups[_scoped(call.node, variable)] = router, prefix
            elif taker := as_call(above(end, 2)):  # `users.Register(api.Group("/users"))`
                yield Sign("mount", prefix, at, ("", router), _ref(taker.node, bound))
        elif call.name in ("Mount", "StripPrefix"):
            yield Sign("mount", joined(prefix, spelt(first)), at, ("", router), _ref(last, bound))
        elif call.name == "Path":  # gorilla's `r.Methods("GET").Path("/a").HandlerFunc(f)`
            for one in (one for one in call.following() if one.name in ("Handler", "HandlerFunc")):
                path, handler = joined(prefix, spelt(first)), dotted(one.argument(0))
                yield Sign("route", path, at, ("", router), verb=_methods(call), handler=handler)
        elif len(call.arguments) > 1 and (pattern := _PATTERN.fullmatch(spelt(first))):
            if dotted(last) == "nil" or last.type in ("unary_expression", "composite_literal"):
                if not call.name.startswith("Handle"):
                    continue  # A client's call.
            elif string(last) is not None or dotted(last).endswith("StripPrefix"):
                continue
            named = "" if call.name.startswith("Handle") else call.name
            verb = _methods(call) or pattern[1] or named
            path = joined(prefix, pattern[2])
            yield Sign("route", path, at, ("", router), verb=verb.upper(), handler=dotted(last))


def _methods(call: Call) -> str:
    """Those that gorilla's `Methods` names, anywhere in the call's chain."""
    steps = (one for one in (*call.chain(), *call.following()) if one.name == "Methods")
    methods = (method for one in steps for method in one.arguments)
    return ",".join(string(one) or text(one).rpartition("Method")[2] for one in methods).upper()


def _scoped(node: Node, variable: str) -> str:
    function = next(ancestors(node, "function_declaration", "method_declaration"), None)
    return f"{name_of(function)}.{variable}" if function else variable


def _ref(node: Node, bound: dict[str, str]) -> Ref:
    """A variable, or a function that returns or fills a router or a command."""
    package, _, name = dotted(node).rpartition(".")
    if package in bound:
        return bound[package], name
    function = next(ancestors(node, "function_declaration", "method_declaration"), None)
    declared = re.search(rf"\b{re.escape(name)}\s*:=|\bvar {re.escape(name)}\b", text(function))
    return ("", _scoped(node, name)) if declared and not as_call(node) else (".", name)


def _commands(source: Source, bound: dict[str, str]) -> Iterator[Sign]:
    def word(literal: Node) -> str:
        pairs = (children(one) for one in children(literal, "keyed_element"))
        values = [text(pair[-1]) for pair in pairs if pair and text(pair[0]) in ("Use", "Name")]
        return found[1] if values and (found := re.match(r'["`]([\w:.-]+)', values[0])) else ""

    for token in source.tokens(rb"(Use|Name):"):
        literals = list(ancestors(token, "literal_value"))
        types = [text(field(one.parent, "type")) for one in literals]
        if not literals or not word(literals[0]):
            continue
        if text(token) == "Use" and types[0] == "cobra.Command":
            around = map(as_call, ancestors(token, "call_expression"))
            taker = next((one for one in around if one and one.name == "AddCommand"), None)
            holder = next(ancestors(token, "var_spec", "short_var_declaration"), None)
            variable = name_of(holder) or text(field(holder, "left"))
            owner = "", _scoped(token, f"@{token.start_byte}" if taker else variable)
            yield Sign("command", "", line(token), owner)
            yield Sign("base", word(literals[0]), line(token), owner)
            if taker and taker.receiver:
                yield Sign("mount", "", line(token), _ref(taker.receiver, bound), owner)
        elif next(filter(None, types), "").endswith("cli.Command"):  # urfave/cli
            names = filter(None, map(word, reversed(literals)))
            yield Sign("command", " ".join(names), line(token))
    for call in source.calls(rb"\.(AddCommands?|AddGroup)\("):
        parent, added = call.receiver, call.arguments
        if text(parent) in bound:  # A helper, which takes the parent first.
            parent, added = call.argument(0), added[1:]
        for one in added:
            if parent and dotted(one):
                yield Sign("mount", "", line(one), _ref(parent, bound), _ref(_made(one), bound))


def _made(node: Node) -> Node:
    """The call whose result a local variable holds, or else the node itself."""
    for block in ancestors(node, "statement_list", "block") if node.type == "identifier" else ():
        for one in children(block, "short_var_declaration"):
            value = next(iter(children(field(one, "right"))), None)
            if (
                text(field(one, "left")).partition(",")[0] == text(node)
                and value
                and as_call(value)
            ):
                return value
    return node
