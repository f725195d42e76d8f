"""Expands words as the shell would, as far as that can be known without running anything."""

import os
import re
from collections.abc import Callable, Mapping, Sequence

from tree_sitter import Node

from flowplan.shell.guard.steps import SOME_FILE, UNKNOWN
from flowplan.shell.guard.syntax import between, text

# Marks for characters that keep their meaning because they were not quoted.
BREAK, _OPEN, _COMMA, _CLOSE = "\ue010", "\ue011", "\ue012", "\ue013"
_MARK = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_UNMARK = str.maketrans(_OPEN + _COMMA + _CLOSE + BREAK, "{,} ")
_MOST_ALTERNATIVES = 256
_EXPANSIONS = ("simple_expansion", "expansion", "command_substitution", "arithmetic_expansion")


class Expander:
    def __init__(self, variables: Mapping[str, str], substitute: Callable[[Node], str]) -> None:
        self._variables = variables
        self._substitute = substitute  # Reads a `$(...)` and guesses what it prints.

    def words(self, nodes: Sequence[Node]) -> list[str]:
        joined = ""
        for before, node in zip([None, *nodes], nodes, strict=False):
            joined += ("" if _one_word(before, node) else BREAK) + self._marked(node)
        alternatives = [each for word in joined.split(BREAK) if word for each in _braces(word)]
        return [word.replace("\0", "").translate(_UNMARK) for word in alternatives]

    def value(self, node: Node | None) -> str:
        """One string, with no splitting: the right side of an assignment, or a here-document."""
        if node is None:
            return ""
        if node.type == "array":
            return BREAK.join(self.words(node.named_children))
        return self._marked(node).replace("\0", "").translate(_UNMARK)

    def _marked(self, node: Node) -> str:
        source = text(node)
        match node.type:
            case "word":
                return self._bare(source, node)
            case "raw_string":
                return source[1:-1] or "\0"  # NUL keeps an empty argument from vanishing.
            case "ansi_c_string":
                escaped = source[2:-1].encode("latin-1", "backslashreplace")
                decoded = escaped.decode("unicode_escape", "replace")
                return decoded.encode(errors="replace").decode()  # No path holds a lone surrogate.
            case "string":
                return self._quoted(node)[1:-1] or "\0"
            case "heredoc_body":
                return self._quoted(node)
            case "concatenation" | "command_name" | "translated_string":
                return "".join(self._marked(child) for child in node.children)
            case "process_substitution":
                return self._substitute(node) or UNKNOWN
            case kind if kind in _EXPANSIONS:
                return re.sub(r"\s+", BREAK, self._expansion(node))
        return source

    def _bare(self, source: str, node: Node) -> str:
        home = ""
        starts_word = not (
            node.parent and node.parent.type == "concatenation" and node.prev_sibling
        )
        if source.startswith("~") and starts_word:
            user, slash, rest = source.partition("/")
            mine = {"~": self._variables["HOME"], "~+": self._variables["PWD"]}
            home, source = mine.get(user) or os.path.expanduser(user), slash + rest
        pieces = re.split(r"\\(.)", source, flags=re.DOTALL)  # Every other piece was escaped.
        pieces[::2] = [piece.translate(_MARK) for piece in pieces[::2]]
        return home + "".join(pieces)

    def _quoted(self, node: Node) -> str:
        result, position = "", node.start_byte
        for child in node.named_children:
            if child.type in _EXPANSIONS:
                # The grammar counts blanks before a `$` as part of the expansion.
                start = child.end_byte - len((child.text or b"").lstrip())
                result += _unescape(between(node, position, start)) + self._expansion(child)
                position = child.end_byte
        return result + _unescape(between(node, position, node.end_byte))

    def _expansion(self, node: Node) -> str:
        if node.type == "command_substitution":
            return self._substitute(node).rstrip("\n")
        inner = [self._nested(child) for child in node.named_children]
        if node.type == "arithmetic_expansion":
            return "0"
        found = re.fullmatch(r"\$\{?(\w+|[@*$?])(?:\[[@*]\])?(:?[-=?%]|\}?$).*", text(node).strip())
        if not found:
            return UNKNOWN
        known = self._variables.get(found[1])
        if found[2].endswith(("-", "=")):
            return known or "".join(inner[1:])
        if known and found[2] == "%":  # Trimming a suffix leaves a path in its folder, mostly.
            return os.path.join(os.path.dirname(known), SOME_FILE)
        return UNKNOWN if known is None else known

    def _nested(self, node: Node) -> str:
        """Whatever the expression is, a `$(...)` inside it still runs."""
        if node.type.endswith("_expression") or node.type == "subscript":
            return "".join(self._nested(child) for child in node.named_children)
        return self.value(node)


def _one_word(before: Node | None, node: Node) -> bool:
    """The grammar parts a word at a continued line; the shell does not."""
    if before is None or node.parent is None or before.parent != node.parent:
        return False
    gap = node.start_byte - before.end_byte
    return gap == 0 or gap == 2 and between(node.parent, before.end_byte, node.start_byte) == "\\\n"


def _unescape(quoted: str) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", quoted)


def _braces(word: str) -> list[str]:
    if _COMMA not in word:
        return [word]
    innermost = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]*{_COMMA}[^{_OPEN}{_CLOSE}]*){_CLOSE}")
    done: list[str] = []
    waiting = [word]
    while waiting:
        if len(done) + len(waiting) > _MOST_ALTERNATIVES:
            return [UNKNOWN]
        word = waiting.pop(0)
        if found := innermost.search(word):
            head, tail = word[: found.start()], word[found.end() :]
            waiting[:0] = [head + choice + tail for choice in found[1].split(_COMMA)]
        else:
            done.append(word)
    return [each for each in done if each]
