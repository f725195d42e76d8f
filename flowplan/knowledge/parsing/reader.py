"""Turns files into rows of facts. Run as a program, it does so for the paths on its input."""

import gc
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Parser

from flowplan.git.file_kinds import is_test
from flowplan.knowledge.facts import Facts
from flowplan.knowledge.inventory import content_hash, read_bytes
from flowplan.knowledge.languages import Grammar, grammar_of
from flowplan.knowledge.parsing.nodes import Source, parent_of

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


@cache
def parser(grammar: Grammar) -> Parser:
    return Parser(Language(getattr(import_module(grammar.package), grammar.function)()))


def facts_of(path: str, content: bytes) -> Facts:
    grammar = grammar_of(path)
    assert grammar
    content = content if b"\n" in content else content.replace(b"\r", b"\n")
    source = Source(path, content, parser(grammar).parse(content).root_node, is_test(path))
    try:
        facts: Facts = import_module(f"{__package__}.{grammar.family}").read(source)
    except RecursionError:  # Nested beyond what a person writes. It stays on the map as a file.
        return Facts([], [], [], [])
    finally:
        parent_of.cache_clear()
    return facts._replace(imports=list(dict.fromkeys(facts.imports)))


def rows(root: str, paths: Iterable[str]) -> Iterator[str]:
    """A path and its row, each ended by NUL. A row is a hash and JSON fields, between tabs."""
    for path in paths:
        content = read_bytes(f"{root}/{path}")
        facts = facts_of(path, content)
        # Hashed again, in case the file has changed since the inventory.
        fields = "\t".join(
            [content_hash(content), *(_encode(one) if one else "[]" for one in facts)]
        )
        yield f"{path}\0{fields}\0"


if __name__ == "__main__":
    gc.disable()
    given = sys.stdin.buffer.read().decode().split("\0")
    sys.stdout.buffer.write("".join(rows(sys.argv[1], given)).encode())
