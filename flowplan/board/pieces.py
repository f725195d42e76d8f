"""A card's text in reading order, with each item apart so that it can be ticked. No I/O."""

import re
import textwrap
from typing import NamedTuple

from flowplan.board import todo

_VERIFY = re.compile(r"^<verify>(.+)</verify>(?=\s*$)", re.MULTILINE)


class Piece(NamedTuple):
    text: str  # Markdown: prose, or what stands under the item.
    item: todo.Item | None = None


def pieces(body: str, title: str) -> list[Piece]:
    """Without the front matter, or a first heading that is the card's title."""
    card, found = todo.parse(body), []
    at = card.front.stop
    at += bool(card.front) and "".join(card.lines[at : at + 1]).strip() == "---"
    for item in card.items:
        found += [Piece("".join(card.lines[at : item.line]))]
        found += [Piece(_VERIFY.sub(r"Check: `` \1 ``", textwrap.dedent(card.details(item))), item)]
        at = item.end
    found.append(Piece("".join(card.lines[at:])))
    found[0] = Piece(re.sub(rf"\A\s*# +{re.escape(title)}[ #]*\r?$", "", found[0].text, flags=re.M))
    return [piece for piece in found if piece.item or piece.text.strip()]
