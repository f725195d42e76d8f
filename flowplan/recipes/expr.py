"""A subset of the Expr language, for conditions, responses and templates.

Parsing gives a tree of closures, so whatever is outside the subset is refused before it is run.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NoReturn

from flowplan.project.errors import BadInput, FlowError
from flowplan.recipes.expr_functions import FUNCTIONS, OF_FILES, OPERATORS, OVER_ITEMS, member

Scope = Mapping[str, Any]
Value = Callable[[Scope], Any]

ITEM, SHELL = "#", "$"
_FOLDER = "/"
STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`[^`]*+`"""
_TOKEN = re.compile(
    rf"//[^\n]*|/\*.*?\*/|({STRING}|\d+(?:\.\d+)?|\w+|[=!<>:]=|&&|\|\||\?\?|\?\.|\.\.|\*\*|\S)",
    re.S,
)
_CONSTANTS = {"true": True, "false": False, "nil": None}
_LAZY: dict[str, tuple[int, Callable[[Value, Value], Value]]] = {
    "or": (1, lambda left, right: lambda scope: left(scope) or right(scope)),
    "and": (2, lambda left, right: lambda scope: left(scope) and right(scope)),
    "??": (8, lambda left, right: lambda s: right(s) if (got := left(s)) is None else got),
}
_SPELLINGS = {"||": "or", "&&": "and", "!": "not"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Expression:
    def __init__(
        self, source: str, names: Collection[str], literal: Callable[[str], str] = str
    ) -> None:
        """`names` are the variables that it may use. `literal` is applied to its strings."""
        self.source = " ".join(source.split())
        self.used: set[str] = set()  # Variables, and functions that look outside.
        self.commands: list[str] = []
        self._names, self._literal = set(names), literal
        self._left = [_SPELLINGS.get(t, t) for t in reversed(_TOKEN.findall(source)) if t]
        try:
            self._value = self._expression()
        except RecursionError:
            self._refuse("so much nesting")
        if self._left:
            self._refuse(f"`{self._left[-1]}`")

    def __call__(self, scope: Scope, folder: Path) -> Any:
        """Paths are relative to `folder`."""
        try:
            return self._value({**scope, _FOLDER: folder})
        except (
            *(TypeError, ValueError, LookupError, AttributeError, ArithmeticError),
            *(OSError, RecursionError, re.error),
        ) as error:
            cause = f"not JSON ({error})" if isinstance(error, json.JSONDecodeError) else error
            raise FlowError(f"The expression `{self.source}` failed: {cause}.") from None

    def _refuse(self, what: str) -> NoReturn:
        raise BadInput(f"{what} is not supported in the expression `{self.source}`.")

    def _next(self) -> str:
        if not self._left:
            raise BadInput(f"The expression `{self.source}` ends too early.")
        return self._left.pop()

    def _take(self, token: str) -> bool:
        return self._left[-1:] == [token] and bool(self._left.pop())

    def _expect(self, token: str) -> None:
        if (found := self._next()) != token:
            self._refuse(f"`{found}` in place of `{token}`")

    def _expression(self) -> Value:
        if self._take("let"):
            name = self._next()
            self._expect("=")
            bound = self._expression()
            self._expect(";")
            body = self._with(name)
            return lambda scope: body({**scope, name: bound(scope)})
        value = self._binary(0)
        while self._take("|"):
            name = self._next()
            self._expect("(")
            value = self._call(name, [value])
        if not self._take("?"):
            return value
        yes = self._expression()
        self._expect(":")
        no = self._expression()
        return lambda scope: yes(scope) if value(scope) else no(scope)

    def _with(self, name: str) -> Value:
        outer, self._names = self._names, self._names | {name}
        value = self._expression()
        self._names = outer
        return value

    def _binary(self, floor: int) -> Value:
        left = self._unary()
        while self._left:
            negated = self._left[-1] == "not" and len(self._left) > 1
            token = self._left[-1 - negated]
            binding = (_LAZY.get(token) or OPERATORS.get(token) or [0])[0]
            if binding <= floor:
                break
            del self._left[-1 - negated :]
            right = self._binary(binding)
            if token in _LAZY:
                left = _LAZY[token][1](left, right)
            else:
                left = _applied(OPERATORS[token][1], left, right)
            left = _applied(lambda value: not value, left) if negated else left
        return left

    def _unary(self) -> Value:
        if self._take("not"):
            return _applied(lambda value: not value, self._binary(5))
        if self._take("-"):
            return _applied(lambda value: -value, self._binary(7))
        value, optional = self._primary(), False
        while self._left and self._left[-1] in (".", "?.", "["):
            token = self._next()
            optional = optional or token == "?."
            indexed = token == "[" or self._take("[")
            key = self._index() if indexed else _constant(self._next())
            value = _applied(_optional_member if optional else member, value, key)
        return value

    def _index(self) -> Value:
        key = _constant(None) if self._left[-1:] == [":"] else self._expression()
        if self._take(":"):
            end = _constant(None) if self._left[-1:] == ["]"] else self._expression()
            key = _applied(slice, key, end)
        self._expect("]")
        return key

    def _primary(self) -> Value:
        token = self._next()
        if re.fullmatch(STRING, token, re.S):
            return _constant(self._literal(_unquoted(token)))
        if re.fullmatch(r"\d{1,30}(\.\d+)?", token):
            return _constant(float(token) if "." in token else int(token))
        if token in _CONSTANTS:
            return _constant(_CONSTANTS[token])
        if token == "(":
            value = self._expression()
            self._expect(")")
            return value
        if token == "[":
            return _applied(lambda *items: list(items), *self._list("]", self._expression))
        if token == "{":
            return _applied(lambda *pairs: dict(pairs), *self._list("}", self._pair))
        if self._take("("):
            return self._call(token, [])
        if token == "." and ITEM in self._names:  # `.name` is `#.name`, and `.` alone is `#`.
            self._left += ["."] if self._left and self._left[-1].isidentifier() else []
            token = ITEM
        if token not in self._names or token == SHELL:
            self._refuse(f"`{token}`")
        self.used.add(token)
        return lambda scope: scope[token]

    def _list(self, closer: str, item: Callable[[], Value]) -> list[Value]:
        items = []
        while not self._take(closer):
            items.append(item())
            if not self._take(","):
                self._expect(closer)
                break
        return items

    def _pair(self) -> Value:
        key = self._next()
        self._expect(":")
        name = _unquoted(key) if key[0] in "\"'`" else key
        return _applied(lambda value: (name, value), self._expression())

    def _call(self, name: str, given: list[Value]) -> Value:
        if name == SHELL and SHELL in self._names:
            # Fixed text only: it can be judged beforehand, and no value becomes code.
            if not re.fullmatch(STRING, token := self._next(), re.S) or not self._take(")"):
                self._refuse("$() with anything but one quoted command")
            self.used.add(name)
            self.commands.append(command := _unquoted(token))
            return lambda scope: scope[SHELL](command)
        if name in OVER_ITEMS:
            if not given:
                given = [self._expression()]
                self._expect(",")
            braced = self._left[-1:] == ["{"] and self._left[-3:-2] != [":"] and self._take("{")
            each = self._with(ITEM)
            for closer in "})" if braced else ")":
                self._expect(closer)
            return lambda s: OVER_ITEMS[name](given[0](s), lambda item: each({**s, ITEM: item}))
        if name in OF_FILES:
            self.used.add(name)
            paths = [lambda scope: scope[_FOLDER], *given, *self._list(")", self._expression)]
            return _applied(lambda folder, path: OF_FILES[name](folder / path), *paths)
        if name not in FUNCTIONS:
            self._refuse(f"{name}()")
        return _applied(FUNCTIONS[name], *given, *self._list(")", self._expression))


def _constant(value: Any) -> Value:
    return lambda _: value


def _applied(function: Callable[..., Any], *operands: Value) -> Value:
    return lambda scope: function(*(operand(scope) for operand in operands))


def _optional_member(value: Any, key: Any) -> Any:
    return None if value is None else member(value, key)


def _unquoted(token: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if len(code := escape[1]) > 1:
            return chr(int(code[1:], 16))
        return code if code in "\\\"'" else _ESCAPES.get(code, escape[0])

    inner = token[1:-1]
    return inner if token[0] == "`" else re.sub(r"\\(u[\da-fA-F]{4}|.)", plain, inner)
