"""Routes, pages and commands in JavaScript: Express and its like, Nest, routers, commander."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from flowplan.knowledge.facts import Ref, Sign, joined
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
    line,
    name_of,
    spelt,
    string,
    text,
)

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
Bound = Callable[[str], Ref]
_ROUTING = (
    rb"""\.(%b|all|route|use|register)\(\s*(?:["'`{]|(?:mount|require)\(|[\w.]+(?:\(\))?[,)])"""
    % ("|".join(VERBS).encode())
)
_SERVERS = (b"express", b"outer", b"astify", b"Hono", b"koa", b"Elysia", b"restify", b"app.")
_MADE = (
    rb"([\w$]+)\s*(?::[^=\n]{1,80})?=\s*(?:new\s+)?(?:require\([^)]*\)\.|\w+\.)?"
    rb"(?:Router|express|[fF]astify|\w*Hono|Koa|Elysia|polka)\b"
    rb"""(?:(?:\(\{\s*prefix:|(?:<[^()]{1,200}>)?\(\)\s*\.basePath\()\s*["'`]([^"'`]*))?"""
)
_USUAL = re.compile(r"(this\.)?(app|server|fastify|routes|\w*[rR]outer)")
_PASSED_IN = re.compile(r"\{([a-z]\w*|props\..*|.* \? .*)\}")  # A wrapper of routes is no page.
_SHOWS = {"element", "Component", "component", "components", "lazy", "loadComponent"}


def signs(source: Source, bound: Bound) -> Iterator[Sign]:
    yield from _routes(source, bound)
    if source.mentions(b"@Controller"):
        yield from _controllers(source)
    if source.mentions(b"<Route"):
        yield from _route_elements(source)
    if source.mentions(b"route"):
        yield from _route_objects(source)
    if source.mentions(b".command(") and source.mentions(
        b"commander", b"yargs", b"cac", b"program"
    ):
        yield from _commands(source)


def _routes(source: Source, bound: Bound) -> Iterator[Sign]:
    if not re.search(_ROUTING, source.content) or not source.mentions(*_SERVERS):
        return
    calls = list(source.calls(_ROUTING))
    made = {}
    if any(call.name in ("use", "route") or _has_path(call) for call in calls):
        found = re.findall(rb"(?<![\w$])" + _MADE, source.content)
        made = {name.decode(): prefix.decode(errors="replace") for name, prefix in found}
    yield from (Sign("base", base, 0, ("", name)) for name, base in made.items() if base)
    for call in calls:
        first, last, chain = string(call.argument(0)), call.argument(-1), call.chain()
        receiver, at = text(chain[0].receiver), called_at(call)
        if not last or any(one.name == "route" and len(one.arguments) == 1 for one in chain[:-1]):
            continue
        if chain[0].receiver and chain[0].receiver.type == "new_expression":  # `new Hono().get(`
            receiver = name_of(next(ancestors(call.node, "variable_declarator"), None))
        outer, inside = _plugin_place(call)
        owner = bound(outer or receiver)
        # A client's `api.get("/users", options)` looks much the same.
        options = _properties(last)
        handles = last.type != "object" or "handler" in map(_key, children(last))
        serves = receiver in made or bool((outer or _USUAL.fullmatch(receiver)) and handles)
        if call.name == "route" and first is not None and len(call.arguments) == 1:
            for one in call.following():
                handler, verb = dotted(one.argument(-1)), one.name.upper()
                if one.name in (*VERBS, "all"):
                    yield Sign("route", first, called_at(one), owner, verb=verb, handler=handler)
        elif call.name == "route" and last.type == "object":  # Fastify's long form.
            if serves and (url := options.get("url") or options.get("path")):
                verb = ",".join(map(spelt, _each(options.get("method")))).upper()
                path, handler = joined(inside, spelt(url)), dotted(options.get("handler"))
                yield Sign("route", path, at, owner, verb=verb, handler=handler)
        elif call.name == "register":
            if path := joined(inside, spelt(options.get("prefix"))):
                yield Sign("mount", path, at, owner, _ref(call.argument(0), bound))
        elif call.name in ("use", "route"):
            if serves:
                yield from _mounts(source, call, owner, bound)
        elif first is not None and len(call.arguments) > 1:
            inline = last.type in FUNCTIONS and first.startswith("/")
            if receiver in made or (serves and first[:1] in "/*") or (inline and _answers(last)):
                path, handler = joined(inside, first), dotted(options.get("handler") or last)
                yield Sign("route", path, at, owner, verb=call.name.upper(), handler=handler)


def _plugin_place(call: Call) -> tuple[str, str]:
    """The server and the prefix of the Fastify plug-ins that the call is written inside."""
    server, prefix = "", ""
    for function in ancestors(call.node, *FUNCTIONS):
        taker = as_call(above(function, 2))
        if not taker or taker.name != "register":
            continue
        if part := _properties(taker.argument(1)).get("prefix"):
            server, prefix = text(taker.chain()[0].receiver), joined(spelt(part), prefix)
    return server, prefix


def _key(member: Node) -> str:
    """Of an object's pair, method or shorthand."""
    return text(field(member, "key") or field(member, "name") or member)


def _each(node: Node | None) -> list[Node]:
    """An array's items, or the one value."""
    return [] if not node else children(node) if node.type == "array" else [node]


def _has_path(call: Call) -> bool:
    return len(call.arguments) > 1 and string(call.argument(0)) is not None


def _answers(function: Node) -> bool:
    """Whether its parameters are those of a handler, and not of a client's callback."""
    parameters = text(field(function, "parameters") or field(function, "parameter"))
    return bool(re.match(r"\(?\s*_?(req|request|c|ctx|context)\b", parameters))


def _mounts(source: Source, call: Call, owner: Ref, bound: Bound) -> Iterator[Sign]:
    if (inner := as_call(call.argument(0))) and inner.name == "mount":  # koa-mount
        call = inner
    first, last, at = call.argument(0), call.argument(-1), called_at(call)
    if first and last and first.type == last.type == "member_expression" and first != last:
        # A loop over a table: `router.use(entry.path, entry.route)`.
        path_key, router_key = (text(field(one, "property")) for one in (first, last))
        for token in source.tokens(rb"(%b)\s*:" % re.escape(path_key).encode()):
            row = _properties(above(token, 2))
            if router_key in row and path_key in row:
                yield Sign("mount", spelt(row[path_key]), at, owner, _ref(row[router_key], bound))
    else:
        yield Sign("mount", string(first) or "", at, owner, _ref(last, bound))


def _ref(node: Node | None, bound: Bound) -> Ref:
    if (call := as_call(node)) and call.name in ("require", "import"):
        return string(call.argument(0)) or "", "default"
    head, _, member = dotted(node).removesuffix(".routes").partition(".")
    spec, name = bound(head)
    return spec, member if spec and member else name


def _properties(node: Node | None) -> dict[str, Node]:
    pairs = children(node, "pair") if node and node.type == "object" else []
    values = ((text(field(pair, "key")).strip("'\""), field(pair, "value")) for pair in pairs)
    return {key: value for key, value in values if value}


def _controllers(source: Source) -> Iterator[Sign]:
    prefix = ""
    for call in source.calls(rb"@(Controller|Get|Post|Put|Patch|Delete|Head|Options|All)\("):
        path = call.argument(0)
        if path and path.type == "object":
            path = _properties(path).get("path")
        if call.name == "Controller":
            prefix = spelt(path)
            continue
        method = call.node.parent
        while method and method.type in ("decorator", "comment"):
            method = method.next_named_sibling
        name, verb = joined(prefix, spelt(path)), call.name.upper()
        yield Sign("route", name, line(call.node), verb=verb, handler=name_of(method))


def _page(paths: list[Node | None], at: Node) -> Sign:
    """From the paths of a route and of those around it, innermost first."""
    whole = ""
    for node in reversed(paths):
        path = spelt(next(iter(_each(node)), None))
        whole = path if path.startswith("/") else joined(whole, path)
    return Sign("page", whole, line(at))


def _route_elements(source: Source) -> Iterator[Sign]:
    def attributes(tag: Node | None) -> dict[str, Node | None]:
        found: dict[str, Node | None] = {}
        for key, *value in map(children, children(tag, "jsx_attribute")):
            inner = children(value[0]) if value and value[0].type == "jsx_expression" else value
            found[text(key)] = inner[0] if inner else None
        return found if name_of(tag) == "Route" else {}

    for token in source.tokens(rb"<(Route)\b"):
        if (tag := token.parent) and (own := attributes(tag)).keys() & {"path", "index"}:
            if _PASSED_IN.fullmatch(spelt(own.get("path"))):
                continue
            around = [field(one, "open_tag") for one in ancestors(tag, "jsx_element")]
            outer = [attributes(one).get("path") for one in around if one != tag]
            yield _page([own.get("path"), *outer], tag)


def _route_objects(source: Source) -> Iterator[Sign]:
    for token in source.tokens(rb"(path)\s*:"):
        own = _properties(above(token, 2))
        if "path" in own and own.keys() & _SHOWS:
            yield _page([_properties(one).get("path") for one in ancestors(token, "object")], token)
    for call in source.calls(rb"(createFileRoute|createLazyFileRoute)\("):
        # TanStack's layouts and groups are no part of the address.
        path = string(call.argument(0)) or "/_"
        if not path.rpartition("/")[2].startswith("_"):
            yield Sign("page", re.sub(r"/_[^/]*|/\([^/]*\)|_(?=/)", "", path), line(call.node))


def _commands(source: Source) -> Iterator[Sign]:
    words: dict[str, str] = {}
    pattern = rb"""\.(command)\(\s*["'`{[]"""
    for call in source.calls(pattern):
        chain = call.chain()
        # commander returns the new command, unless a description follows. yargs returns itself.
        opened = [one for one in chain[:-1] if one.name == "command" and len(one.arguments) == 1]
        builders = [as_call(one) for one in ancestors(call.node, "call_expression")]
        outer = [
            one
            for one in reversed(builders)
            if one and one.name == "command" and one.arguments[:1]
            if one.arguments[0].start_byte < call.node.start_byte
        ]
        opened = [one for one in opened if one.arguments[0].type not in ("object", "array")]
        names = [words.get(text(chain[0].receiver), ""), *map(_word, [*outer, *opened, call])]
        if names[-1]:
            whole = " ".join(filter(None, names))
            yield Sign("command", whole, called_at(call))
            end = [call, *call.following()][-1].node.parent
            if end and end.type == "variable_declarator" and len(call.arguments) == 1:
                words[name_of(end)] = whole


def _word(call: Call) -> str:
    names = _each(_properties(call.argument(0)).get("command") or call.argument(0))
    usage = string(next(iter(names), None)) or ""  # The others are aliases.
    return word[0] if (word := re.match(r"\w[\w:-]*", usage)) else ""
