"""Python's routes and commands: Flask, FastAPI and their like, Django, click, typer, argparse."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from flowplan.knowledge.facts import NOBODY, Ref, Sign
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
    kebab,
    line,
    name_of,
    spelt,
    string,
    text,
)

Bound = dict[str, str]
_DECORATOR = (
    rb"@(?:\w+\.)+(%b|route|api_route|websocket|command|group)\b" % "|".join(VERBS).encode()
)
_PREFIXES = ("prefix", "url_prefix")
_DJANGO = ("path", "re_path", "url")
_ROUTING = (
    rb"\.(include_router|register_blueprint|add_typer|add_command|add_url_rule|add_api_route"
    rb"|add_resource)\("
)


def signs(source: Source, bound: Bound) -> Iterator[Sign]:
    yield from _decorated(source, bound)
    for call in source.calls(_ROUTING):
        yield _registered(call, bound)
    if source.mentions(b"APIRouter(", b"Blueprint(", b"Typer("):
        for call in source.calls(rb"(APIRouter|Blueprint|Typer)\("):
            if base := _keyword(call, *(["name"] if call.name == "Typer" else _PREFIXES)):
                yield Sign("base", spelt(base), line(call.node), ("", _assigned(call)))
    if source.mentions(b"urlpatterns", b"django.urls", b"rest_framework"):
        yield from _django(source, bound)
    yield from _argparse(source)


def _decorated(source: Source, bound: Bound) -> Iterator[Sign]:
    for token in source.tokens(_DECORATOR):
        decorator = next(ancestors(token, "decorator"), None)
        if not (function := name_of(field(above(decorator), "definition"))):
            continue
        bare = Call(token, text(token), field(token.parent, "object"), [])
        call = as_call(above(token, 2)) or bare
        owner = _ref(call.receiver, bound)
        if call.name in ("command", "group"):
            usual = re.sub(r"-(command|cmd|group|grp)$", "", kebab(function))
            usual = usual if source.mentions(b"click") else kebab(function)  # Only click trims.
            name = string(_keyword(call, "name") or call.argument(0)) or usual
            yield Sign("command", "", line(token), ("", function))
            yield Sign("base", name, line(token), ("", function))
            if text(call.receiver) != "click":
                yield Sign("mount", "", line(token), owner, ("", function))
            continue
        path = string(_keyword(call, "path", "rule") or call.argument(0))
        if path is not None and re.match(r"/|\{|$", path):  # Not `@mock.patch("a.b")`.
            yield Sign("route", path, line(token), owner, verb=_verb(call), handler=function)


def _registered(call: Call, bound: Bound) -> Sign:
    at, owner, first = line(call.node), _ref(call.receiver, bound), call.argument(0)
    if call.name == "add_resource":
        return Sign("route", spelt(call.argument(1)), at, owner, handler=dotted(first))
    if call.name in ("add_url_rule", "add_api_route"):
        handler = dotted(_keyword(call, "view_func") or call.argument(1))
        return Sign("route", spelt(first), at, owner, verb=_verb(call), handler=handler)
    if call.name in ("add_typer", "add_command"):
        second = call.argument(1)
        prefix = _keyword(call, "name") or (second if string(second) else None)
    else:
        prefix = _keyword(call, *_PREFIXES)
    role = "remount" if prefix and call.name != "include_router" else "mount"
    return Sign(role, spelt(prefix), at, owner, _ref(first, bound))


def _django(source: Source, bound: Bound) -> Iterator[Sign]:
    for call in source.calls(rb"\b(path|re_path|url|register)\("):
        path, view, at = string(call.argument(0)), call.argument(1), line(call.node)
        if path is None or not view:
            continue
        if call.name == "register":
            if "router" in text(call.receiver).lower():
                owner = _ref(call.receiver, bound)
                yield Sign("route", f"{path}/", at, owner, handler=dotted(view))
            continue
        if call.receiver:
            continue
        if call.name != "path":
            path = re.sub(r"\(\?P(<\w+>)(?:[^()]|\([^()]*\))*\)", r"\1", path).strip("^$")
        owner = _list_holding(call.node)
        if (included := as_call(view)) and included.name == "include":
            yield Sign("mount", path, at, owner, _included(call, included.argument(0), bound))
        else:
            while (wrapper := as_call(view)) and dotted(wrapper.argument(0)):
                view = wrapper.argument(0)  # `login_required(views.index)`
            handler = dotted(view).removesuffix(".as_view")
            yield Sign("route", path, at, owner, handler=handler)


def _list_holding(node: Node) -> Ref:
    for outer in ancestors(node, "call", "assignment", "augmented_assignment"):
        if outer.type != "call":
            return "", text(field(outer, "left"))
        if text(field(outer, "function")) in _DJANGO:
            return "", f"@{outer.start_byte}"
    return "", "urlpatterns"


def _included(call: Call, what: Node | None, bound: Bound) -> Ref:
    if what and what.type == "tuple":
        what = next(iter(children(what)), None)
    if module := string(what):
        return module, "urlpatterns"
    if what and what.type == "attribute" and text(field(what, "attribute")) == "urls":
        what = field(what, "object")
    return _ref(what, bound) if dotted(what) else ("", f"@{call.node.start_byte}")


def _argparse(source: Source) -> Iterator[Sign]:
    words: dict[str, str] = {}  # In the order of the file, since one variable often serves all.
    for call in source.calls(rb"\.(add_parser|add_subparsers)\("):
        so_far = words.get(text(call.receiver), "")
        if call.name == "add_parser" and (name := string(call.argument(0))):
            so_far = f"{so_far} {name}".strip()
            yield Sign("command", so_far, line(call.node))
        words[_assigned(call)] = so_far


def _ref(node: Node | None, bound: Bound) -> Ref:
    if not (name := dotted(node)):
        return NOBODY
    head, dot, rest = name.partition(".")
    spec = bound.get(name) or (head in bound and bound[head] + dot + rest)
    return (spec, spec.rpartition(".")[2]) if spec else ("", name)


def _keyword(call: Call, *names: str) -> Node | None:
    given = (one for one in call.arguments if one.type == "keyword_argument")
    return next((field(one, "value") for one in given if name_of(one) in names), None)


def _assigned(call: Call) -> str:
    return text(field(call.node.parent, "left"))


def _verb(call: Call) -> str:
    if call.name in (*VERBS, "websocket"):
        return call.name.upper()
    methods = _keyword(call, "methods")
    return ",".join(filter(None, map(string, children(methods)))).upper() if methods else "GET"
