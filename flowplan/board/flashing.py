"""An agent's remarks on a card that it has only read, and putting them there. No I/O."""

import re
import textwrap

from flowplan.board import quoting, todo

_MOST_QUESTIONS, _MOST_CHARACTERS = 10, 8000
_HEADING = re.compile(r"^#+\s*\W*(comments|questions)\W*$", re.I | re.M)
_BULLET = re.compile(r"^(?:[-*+]|\d+[.)])\s+(?:\[.?\]\s*)?", re.M)


def remarks(document: str) -> tuple[str, list[str]]:
    """The comments, and the questions."""
    first, *rest = _HEADING.split(quoting.defused(document).replace("\r\n", "\n"))
    comments, asked = [re.sub(r"\A# .*", "", first.strip())], []
    for name, text in zip(rest[::2], rest[1::2], strict=True):
        if name.lower() == "comments":
            comments.append(text)
        else:
            asked += [" ".join(part.split()) for part in _BULLET.split(text)]
    said = "\n\n".join(filter(None, (textwrap.dedent(part).strip() for part in comments)))
    asked = [one[:1000] for one in asked if one.strip("(). ").lower() not in ("", "none", "n/a")]
    return said[:_MOST_CHARACTERS], asked[:_MOST_QUESTIONS]


def annotated(text: str, comments: str, asked: list[str]) -> str:
    """What the card has already is not added again."""
    known = {item.text for item in todo.parse(text).items if item.section == todo.HUMAN}
    for question in asked:
        if question not in known:
            text = todo.add_item(text, todo.HUMAN, question)
    if not all(line.strip() in text for line in comments.splitlines()):
        text = todo.add_comment(text, comments)
    return text
