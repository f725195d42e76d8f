"""The Bash parser."""

import functools
import re

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

# The grammar glues a line that starts like `\rm` to the line before. Bash drops that backslash.
_LEADING_BACKSLASH = re.compile(r"^\\(?=\w)", re.MULTILINE)


@functools.cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())


def parse(script: str) -> Node:
    source = _LEADING_BACKSLASH.sub("", script.replace("\0", "")).encode(errors="replace")
    return Parser(_bash()).parse(source).root_node  # A parser cannot be shared between threads.


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def between(parent: Node, start_byte: int, end_byte: int) -> str:
    offset = parent.start_byte
    return (parent.text or b"")[start_byte - offset : end_byte - offset].decode(errors="replace")
