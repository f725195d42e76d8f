"""Quick ways into a syntax tree.

A query visits every node, and costs half as much as the parse. So top-level declarations are
walked, and all else is found by a pattern on the bytes and then confirmed at its node.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

VERBS = ("get", "post", "put", "patch", "delete", "head", "options")
_CALLS = ("call", "call_expression")
_MEMBERS = (
    *("attribute", "member_expression", "selector_expression"),
    *("field_expression", "scoped_identifier"),
)
_QUOTED = re.compile(r"""[a-zA-Z]{0,2}(#*)("{3}|'{3}|["'`])(.*)\2\1""", re.DOTALL)
_NAME = re.compile(r"[\w$]+(?:(?:\.|::)[\w$]+)*")


class Call(NamedTuple):
    node: Node
    name: str
    receiver: Node | None
    arguments: list[Node]

    def argument(self, index: int) -> Node | None:
        return (
            self.arguments[index] if -len(self.arguments) <= index < len(self.arguments) else None
        )

    def chain(self) -> list["Call"]:
        """The calls that lead up to this one, as in `a().b().this()`, first to last."""
        calls = [self]
        while earlier := as_call(calls[-1].receiver):
            calls.append(earlier)
        return calls[::-1]

    def following(self) -> Iterator["Call"]:
        node = self.node
        while (later := as_call(above(node, 2))) and later.receiver == node:
            yield later
            node = later.node


class Source(NamedTuple):
    path: str
    content: bytes
    root: Node
    test: bool  # The routes and commands that a test declares are not the project's.

    def mentions(self, *words: bytes) -> bool:
        return any(word in self.content for word in words)

    def tokens(self, pattern: bytes) -> Iterator[Node]:
        """The tokens that the pattern's group matches. Words in comments and strings are none."""
        for match in re.finditer(pattern, self.content):
            node = self.root.descendant_for_byte_range(*match.span(1))
            if node and node.byte_range == match.span(1) and "string" not in node.type:
                yield node

    def calls(self, pattern: bytes) -> Iterator[Call]:
        """The calls of the names that the pattern's group matches."""
        for token in self.tokens(pattern):
            parent = token.parent
            call = as_call(parent.parent if parent and parent.type in _MEMBERS else parent)
            if call and call.name == text(token):
                yield call


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node | None, *names: str) -> Node | None:
    for name in names:
        node = node.child_by_field_name(name) if node else None
    return node


def name_of(node: Node | None) -> str:
    return text(node.child_by_field_name("name")) if node else ""


def children(node: Node | None, *types: str) -> list[Node]:
    """The named ones, without comments."""
    found = node.named_children if node else []
    return [child for child in found if (child.type in types if types else not child.is_extra)]


def above(node: Node | None, steps: int = 1) -> Node | None:
    for _ in range(steps):
        node = node.parent if node else None
    return node


def ancestors(node: Node, *types: str) -> Iterator[Node]:
    """Nearest first."""
    parent = parent_of(node)
    while parent:
        if parent.type in types:
            yield parent
        parent = parent_of(parent)


@cache
def parent_of(node: Node) -> Node | None:
    """tree-sitter finds a parent by descending from the root, which long chains make slow."""
    return node.parent


def as_call(node: Node | None) -> Call | None:
    if not node or node.type not in _CALLS or not (function := field(node, "function")):
        return None
    arguments = children(field(node, "arguments"))
    if function.type in _MEMBERS and (parts := function.named_children):
        return Call(node, text(parts[-1]), parts[0], arguments)
    return Call(node, text(function), None, arguments)


def called_at(call: Call) -> int:
    """The line of the name, which in a chain is not where the expression starts."""
    return line(field(call.node, "arguments") or call.node)


def string(node: Node | None) -> str | None:
    quoted = _QUOTED.fullmatch(text(node)) if node and "string" in node.type else None
    return quoted[3] if quoted else None


def spelt(node: Node | None) -> str:
    """A string's value. What only running the code would tell is shown as `{expression}`."""
    if (value := string(node)) is not None:
        return value
    return f"{{{' '.join(text(node).split())[:60]}}}" if node else ""


def dotted(node: Node | None) -> str:
    """The name, such as `views.index`, that an expression is or calls."""
    if node and node.type in _CALLS:
        node = field(node, "function")
    return name if _NAME.fullmatch(name := text(node)) else ""


def kebab(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|_", "-", name).lower().strip("-")
