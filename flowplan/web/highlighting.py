"""Source code as lines of HTML, with the classes that `static/code.css` colours."""

from functools import lru_cache
from typing import Any

from markupsafe import Markup, escape
from pygments import lexers  # type: ignore[import-untyped]

# Past either, colouring would take seconds: some lexers are quadratic in the width of a line.
_MOST_LETTERS, _WIDEST = 200_000, 2_000
_CLASSES = {
    "comment": "Comment",
    "keyword": "Keyword Operator.Word Generic.Deleted",
    "string": "Literal.String",
    "constant": "Literal.Number Keyword.Constant Name.Builtin Name.Constant Name.Attribute",
    "name": "Name.Function Name.Class Name.Decorator Generic.Heading Generic.Subheading",
    "tag": "Name.Tag Generic.Inserted",
}
_CLASS_OF = {tuple(one.split(".")): name for name, of in _CLASSES.items() for one in of.split()}


def highlighted(path: str, lines: list[str]) -> list[Markup]:
    """One for each line given, so that a line's number is the one that search gives."""
    # A lexer would take a lone carriage return for the end of a line.
    text = "\n".join(lines).replace("\r", "␍")
    plain = len(text) > _MOST_LETTERS or max(map(len, lines), default=0) > _WIDEST
    done: list[list[str]] = [[]]
    for token, piece in _lexer("" if plain else path.rpartition("/")[2]).get_tokens(text + "\n"):
        name = _class(token)
        for at, part in enumerate(piece.split("\n")):
            if at:
                done.append([])
            if part:
                safe = escape(part)
                done[-1].append(f'<span class="c-{name}">{safe}</span>' if name else safe)
    return [Markup("".join(line)) for line in done[: len(lines)]]


@lru_cache(maxsize=500)
def _lexer(name: str) -> Any:
    return (lexers.find_lexer_class_for_filename(name) or lexers.TextLexer)(stripnl=False)


def _class(token: tuple[str, ...]) -> str:
    return _CLASS_OF.get(token[:2]) or _CLASS_OF.get(token[:1], "")
