"""Matches a typed name to real ones, whatever its case and separators, and if it is only a part."""

from collections.abc import Iterable
from itertools import accumulate

from flowplan.knowledge import words

_LOOSEST = 3


class Sought:
    def __init__(self, query: str) -> None:
        self.whole = words.squashed(query)
        self.pieces = [*dict.fromkeys(filter(None, map(words.squashed, words.split(query))))]

    def distance(self, full: str, *short: str) -> int | None:
        """0 for the very name, more for a looser match, and None for none.

        `short` are the thing's own names, without its folder or its class. They count first.
        """
        key = words.squashed(full)
        if not self.pieces or not all(map(key.__contains__, self.pieces)):
            return None
        if key == self.whole:
            return 0
        own = [found for name in short or [full] if (found := self._from(name)) is not None]
        if own:
            return min(own)
        return None if (found := self._from(full)) is None else _LOOSEST + found

    def among(self, names: Iterable[str]) -> list[str]:
        """Those that may match. For thousands, this is far quicker than asking each's distance."""
        for piece in self.pieces:
            names = [name for name in names if piece in words.squashed(name)]
        return list(names)

    def _from(self, name: str) -> int | None:
        key = words.squashed(name)
        if key.startswith(self.whole):
            return int(key != self.whole)
        if not all(map(key.__contains__, self.pieces)):
            return None
        starts = [0, *accumulate(len(words.squashed(part)) for part in words.split(name))]
        if all(any(key.startswith(piece, at) for at in starts) for piece in self.pieces):
            return 2
        return _LOOSEST if self.whole in key else None
