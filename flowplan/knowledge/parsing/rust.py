"""Rust: items, `mod` and `use`, routes of axum, actix and Rocket, and clap's commands."""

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
    called_at,
    children,
    dotted,
    field,
    kebab,
    line,
    name_of,
    spelt,
    string,
    text,
)

_KINDS = {
    "function_item": "function",
    "function_signature_item": "function",
    "struct_item": "struct",
    "union_item": "struct",
    "enum_item": "enum",
    "trait_item": "trait",
    "type_item": "type",
    "const_item": "constant",
    "static_item": "constant",
    "macro_definition": "macro",
    "mod_item": "module",
}
_VERBS = "|".join(VERBS)
_MARKS = [f"#[{verb}(".encode() for verb in VERBS]


def read(source: Source) -> Facts:
    facts = Facts([], [], [], [])
    _define(source.root, "", facts)
    bound = {}
    for token in source.tokens(rb"(use)\s"):
        if (statement := token.parent) and statement.type == "use_declaration":
            public = above(statement) == source.root and _public(statement)
            for name, path in _used(field(statement, "argument"), ""):
                bound[name] = spec = _from_file(path, statement)
                facts.imports.append(spec)
                if public:
                    original = "" if name == "*" else path.rpartition("::")[2]
                    facts.exports.append(Export(name, line(statement), (spec, original)))
    for token in source.tokens(rb"(crate)::"):  # Paths that are spelt out where they are used.
        whole = re.match(rb"[\w:]+", source.content[token.start_byte : token.start_byte + 200])
        facts.imports.extend([whole[0].decode().rstrip(":")] if whole else [])
    if source.test:
        return facts
    # With `#[macro_use]` at the crate's root, a file of Rocket's routes never names Rocket.
    if source.mentions(b"axum", b"actix", b"rocket", b"Router", b"web::", *_MARKS):
        facts.signs.extend(_routes(source, bound))
    if source.mentions(b"clap", b"structopt", b"Subcommand"):
        facts.signs.extend(_commands(source, bound))
    return facts


def _define(block: Node | None, owner: str, facts: Facts, inline: str = "") -> None:
    for node in children(block):
        if node.type == "impl_item":
            name = text(field(node, "type")).partition("<")[0]
            _define(field(node, "body"), f"{name}.", facts)
        if not (kind := _KINDS.get(node.type)):
            continue
        name, body = name_of(node), field(node, "body")
        kind = "method" if owner and kind == "function" else kind
        facts.definitions.append(Definition(owner + name, kind, line(node)))
        if not owner and not inline and _public(node):
            facts.exports.append(Export(name, line(node)))
        if kind == "trait":
            _define(body, f"{name}.", facts)
        elif kind == "module" and body:
            _define(body, "", facts, f"{inline}{name}::")
        elif kind == "module":
            moved = re.search(r'path\s*=\s*"([^"]+)"', _attributes(node))
            facts.imports.append(f"./{moved[1]}" if moved else f"self::{inline}{name}")


def _public(node: Node) -> bool:
    return any(text(one) == "pub" for one in children(node, "visibility_modifier"))


def _attributes(node: Node) -> str:
    found, before = [], node.prev_named_sibling
    while before and (before.type == "attribute_item" or "comment" in before.type):
        found += [text(before)] if before.type == "attribute_item" else []
        before = before.prev_named_sibling
    return " ".join(found)


def _used(node: Node | None, prefix: str) -> Iterator[tuple[str, str]]:
    """Each name that a `use` binds, with its path."""
    if node and node.type == "use_list":
        for one in children(node):
            yield from _used(one, prefix)
    elif node and node.type == "scoped_use_list":
        yield from _used(field(node, "list"), f"{prefix}{text(field(node, 'path'))}::")
    elif node:
        path = prefix + text(field(node, "path") if node.type == "use_as_clause" else node)
        path = path.removesuffix("::self").lstrip(":")
        yield text(field(node, "alias")) or path.rpartition("::")[2], path.removesuffix("::*")


def _from_file(path: str, node: Node) -> str:
    """Inside `mod tests { }`, `super` is still this file."""
    for _ in ancestors(node, "mod_item"):
        path = re.sub(r"^(self::)?super\b", "self", path)
    return path


def _routes(source: Source, bound: dict[str, str]) -> Iterator[Sign]:
    for token in source.tokens(rb'#\[(?:\w+::)?(%b)\(\s*"' % _VERBS.encode()):
        item = attribute = next(ancestors(token, "attribute_item"), None)
        while item and item.type != "function_item":
            item = item.next_named_sibling
        if quoted := re.search(r'"([^"]*)"', text(attribute)):
            name, verb = name_of(item), text(token).upper()
            yield Sign("route", quoted[1], line(token), ("", name), verb=verb, handler=name)
    for call in source.calls(rb"\.(mount)\("):  # Rocket's `mount("/a", routes![b, c::d])`
        listed = re.fullmatch(r"(?:\w+::)?routes!\s*.(.*).", text(call.argument(1)), re.DOTALL)
        if listed and not _in_tests(call.node):
            path, owner = spelt(call.argument(0)), _owner(call.node)
            for name in re.findall(r"[\w:]+", re.sub(r"//.*", "", listed[1])):
                yield Sign("mount", path, called_at(call), owner, _ref(name, call.node, bound))
    for call in source.calls(rb"\.(route|nest|merge|service|configure|to)\("):
        if not (last := call.argument(-1)) or _in_tests(call.node):
            continue
        owner, at = _owner(call.node), called_at(call)
        path = joined(_prefix(call), spelt(call.argument(0)) if len(call.arguments) > 1 else "")
        inner = as_call(last)
        steps = inner.chain() if inner else []
        if call.name == "to":
            if call.chain()[0].name == "resource":
                yield Sign("route", path, at, owner, handler=dotted(last))
        elif call.name == "route":
            for step in (one for one in steps if one.name in (*VERBS, "any")):
                handler = dotted(step.argument(0) or steps[-1].argument(0))
                yield Sign("route", path, at, owner, verb=step.name.upper(), handler=handler)
        elif name := dotted(last):
            yield Sign("mount", path, at, owner, _ref(name, last, bound))


def _in_tests(node: Node) -> bool:
    return any(name_of(one) in ("test", "tests") for one in ancestors(node, "mod_item"))


def _prefix(call: Call) -> str:
    """From the scopes, resources and nests that the call is written inside."""
    prefix, inner = "", call
    while True:
        if (start := inner.chain()[0]).name in ("scope", "resource"):
            prefix = joined(spelt(start.argument(0)), prefix)
        if not (outer := as_call(above(next(ancestors(inner.node, "arguments"), None)))):
            return prefix
        if outer.name == "nest":
            prefix = joined(spelt(outer.argument(0)), prefix)
        inner = outer


def _owner(node: Node) -> Ref:
    function = name_of(next(ancestors(node, "function_item"), None))
    variable = text(field(next(ancestors(node, "let_declaration"), None), "pattern"))
    return "", f"{function}.{variable}" if variable else function


def _ref(name: str, node: Node, bound: dict[str, str]) -> Ref:
    name = name.rpartition("<")[2].rstrip(">")  # Out of its `Option` or `Box`.
    head, colons, rest = name.partition("::")
    if colons or head in bound:
        path = bound.get(head, head) + colons + rest
        return path, path.rpartition("::")[2]
    function = next(ancestors(node, "function_item"), None)
    local = re.search(rf"\blet (mut )?{re.escape(name)}\b", text(function)) and not as_call(node)
    return "", f"{name_of(function)}.{name}" if local else name


def _commands(source: Source, bound: dict[str, str]) -> Iterator[Sign]:
    for item in children(source.root, "enum_item", "struct_item"):
        if not re.search(r"derive\([^)]*\b(Subcommand|Parser|StructOpt|Args)\b", _attributes(item)):
            continue
        owner = "", name_of(item)
        yield from (
            Sign("mount", "", line(item), owner, _ref(one, item, bound)) for one in _nested(item)
        )
        for variant in children(field(item, "body"), "enum_variant"):
            said = _attributes(variant)
            renamed = re.search(r'\bname\s*=\s*"([^"]+)"', said)
            name = renamed[1] if renamed else kebab(name_of(variant))
            if "flatten" in said:
                name = ""
            elif "external_subcommand" not in said:
                yield Sign("command", name, line(variant), owner)
            body = field(variant, "body")
            held = map(text, body.children_by_field_name("type") if body else [])
            for one in (*held, *_nested(variant)):
                yield Sign("mount", name, line(variant), owner, _ref(one, item, bound))
    for call in source.calls(rb"::(new|with_name)\("):
        takers = [as_call(above(one)) for one in ancestors(call.node, "arguments")]
        parents = [one.chain()[0] for one in takers if one and one.name.startswith("subcommand")]
        if parents and text(call.receiver).endswith(("Command", "App")):
            names = [string(one.argument(0)) for one in [call, *parents[:-1]]]
            yield Sign("command", " ".join(filter(None, names[::-1])), line(call.node))


def _nested(item: Node) -> list[str]:
    """The types of the fields that are marked as holding a subcommand."""
    fields = children(field(item, "body"), "field_declaration")
    return [text(field(one, "type")) for one in fields if "subcommand" in _attributes(one)]
