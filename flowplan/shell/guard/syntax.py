"""The Bash parser."""

import functools
import re
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

from tree_sitter import Language, Node, Parser

# The grammar glues a line that starts like `\rm` to the line before. Bash drops that backslash.
_LEADING_BACKSLASH = re.compile(r"^\\(?=\w)", re.MULTILINE)


@functools.cache
def _bash() -> Language:
    # The package's `__init__` takes as long to import as Python takes to start, on every tool
    # call. All that is needed is the compiled module beside it.
    package = find_spec("tree_sitter_bash")
    folders = package.submodule_search_locations if package else None
    spec = PathFinder.find_spec("tree_sitter_bash._binding", folders or [])
    if spec is None or spec.loader is None:
        return Language(import_module("tree_sitter_bash").language())
    binding = module_from_spec(spec)
    spec.loader.exec_module(binding)
    return Language(binding.language())


def parse(script: str) -> Node:
    source = _LEADING_BACKSLASH.sub("", script.replace("\0", "")).encode(errors="replace")
    return Parser(_bash()).parse(source).root_node  # A parser cannot be shared between threads.


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def between(parent: Node, start_byte: int, end_byte: int) -> str:
    offset = parent.start_byte
    return (parent.text or b"")[start_byte - offset : end_byte - offset].decode(errors="replace")
