"""Templates: text with `{{ expression }}`, and `if`, `range` and `with` blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from flowplan.project.errors import BadInput, FlowError
from flowplan.recipes.expr import ITEM, Expression, Scope
from flowplan.recipes.expr_functions import text, truthy

_ACTION = re.compile(r"\{\{(-\s)?(.*?)(\s-)?\}\}", re.S)
_KEYWORD = re.compile(r"(if|range|with|else\s+if|else|end)\b(.*)", re.S)
_NAMES = ("env", "data", ITEM)


@dataclass
class _Block:
    kind: str
    # The first whose value is true is shown. An `else` has no value.
    branches: list[tuple[Expression | None, list["_Piece"]]] = field(default_factory=list)


_Piece = str | Expression | _Block


class Template:
    def __init__(self, source: str, where: str) -> None:
        self._pieces: list[_Piece] = []
        self._open = [_Block("", [(None, self._pieces)])]
        done, trim = 0, False
        for action in _ACTION.finditer(source):
            before = source[done : action.start()]
            before = before.lstrip() if trim else before
            self._add(before.rstrip() if action[1] else before)
            done, trim = action.end(), bool(action[3])
            try:
                self._act(action[2].strip())
            except BadInput as error:
                line = source.count("\n", 0, action.start()) + 1
                raise BadInput(f"{where}, line {line}: {error}") from None
        self._add(source[done:].lstrip() if trim else source[done:])
        if kind := self._open[-1].kind:
            raise BadInput(f"{where}: an `{kind}` block is left open. Add {{{{ end }}}}.")

    def render(self, scope: Scope, folder: Path) -> str:
        return "".join(_shown(self._pieces, {**scope, ITEM: dict(scope)}, folder))

    def _add(self, piece: _Piece) -> None:
        self._open[-1].branches[-1][1].append(piece)

    def _act(self, action: str) -> None:
        if not (keyword := _KEYWORD.match(action)):
            return None if action.startswith("/*") else self._add(Expression(action, _NAMES))
        kind = keyword[1]
        if kind in ("if", "range", "with"):
            self._add(block := _Block(kind))
            self._open.append(block)
        elif len(self._open) == 1:
            raise BadInput(f"`{kind}` belongs to no `if`, `range` or `with`.")
        if kind == "end":
            self._open.pop()
        else:
            value = None if kind == "else" else Expression(keyword[2], _NAMES)
            self._open[-1].branches.append((value, []))
        return None


def _shown(pieces: list[_Piece], scope: Scope, folder: Path) -> Iterator[str]:
    for piece in pieces:
        if isinstance(piece, _Block):
            yield from _block(piece, scope, folder)
        elif isinstance(piece, str):
            yield piece
        elif (value := piece(scope, folder)) is not None:
            yield text(value)


def _block(block: _Block, scope: Scope, folder: Path) -> Iterator[str]:
    for number, (expression, body) in enumerate(block.branches):
        if not truthy(value := expression(scope, folder) if expression else True):
            continue
        items = [scope[ITEM] if number or block.kind == "if" else value]
        if block.kind == "range" and not number:
            if not isinstance(value, list | dict):
                raise FlowError("A `range` in the template needs a list or a map.")
            items = value if isinstance(value, list) else [value[k] for k in sorted(value, key=str)]
        for item in items:
            yield from _shown(body, {**scope, ITEM: item}, folder)
        return
