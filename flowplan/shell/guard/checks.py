"""Whether a command is made of approved checks and nothing else.

The comparison is of text, piece by piece, and what is not recognised is not approved.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from tree_sitter import Node

from flowplan.shell.guard.paths import Territory, resolve
from flowplan.shell.guard.syntax import parse, text

_SEPARATORS = ("&&", "||", ";")
_QUIET_REDIRECT = r"2>&1|[12&]?> ?/dev/null|< ?/dev/null"
# No `$`, backtick, backslash or wildcard: the word is what it looks like.
_LITERAL = r"""(?:[\w./:=@+,][\w./:=@+,-]*|'[^']*'|"[^"$`\\]*")"""
# These read only the pipe, as none has room for a file name.
_FILTER = (
    r"(?:head|tail)(?: +(?:-[nc] *\+?|-)\d+)?|wc(?: +-[lwc])?|cat|sort|uniq"
    rf"|grep(?: +-(?:[EFivnco]+|[ABCm] *\d+))* +{_LITERAL}"
)
_REMARK = rf"""true|echo(?: +(?:{_LITERAL}|(?:\w+=)?\$\?|"[\w :=]*\$\?"))*"""


def only_checks(command: str, checks: Sequence[str], cwd: str, territory: Territory) -> bool:
    folder = resolve(cwd, "/")
    if territory.zone(folder) != "workplace":
        return False
    if command.strip() in map(str.strip, checks):
        return True
    approved = [part for check in checks for part in _parts(check)]
    approved.sort(key=len, reverse=True)
    pieces = _pieces(command)
    ran_a_check = False
    while pieces:
        if part := next((part for part in approved if pieces[: len(part)] == part), None):
            ran_a_check = True
        elif not re.fullmatch(rf"cd +{_LITERAL}|{_REMARK}", pieces[0]):
            return False
        if entered := re.fullmatch(rf"cd +({_LITERAL})", pieces[0]):
            name = entered[1].strip("'\"")
            physical = resolve(name, folder)
            folder = os.path.normpath(os.path.join(folder, name))  # `cd` undoes `..` as typed.
            zones = {territory.zone(physical), territory.zone(resolve(folder, "/"))}
            if name in ("", "-") or zones != {"workplace"}:
                return False
        pieces = pieces[len(part) if part else 1 :]
        while len(pieces) > 1 and pieces[0] in ("|", "|&") and re.fullmatch(_FILTER, pieces[1]):
            pieces = pieces[2:]
        if pieces and pieces.pop(0) not in _SEPARATORS:
            return False
    return ran_a_check


def _parts(check: str) -> list[list[str]]:
    groups = groupby(_pieces(check), key=lambda piece: piece == "&&")
    return [list(group) for is_separator, group in groups if not is_separator]


def _pieces(command: str) -> list[str]:
    """Commands, operators and redirects in order, less the redirects that only quieten."""
    tree = parse(command)
    return [] if tree.has_error else list(_flatten(tree))


def _flatten(tree: Node) -> Iterator[str]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        before = node.prev_sibling
        if node.parent == tree and node.is_named and before and before.is_named:
            yield ";"  # A line break, which the grammar does not list.
        if node.type in ("program", "list", "pipeline", "redirected_statement"):
            waiting += reversed(node.children)
        elif not (node.type == "file_redirect" and re.fullmatch(_QUIET_REDIRECT, text(node))):
            yield text(node)
