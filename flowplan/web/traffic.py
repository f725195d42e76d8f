"""Whether requests are being answered, so that work which can wait does not slow them."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

_LULL = 0.03  # Seconds. A page's requests come in a row.
_answering: list[None] = []
_answered = deque([-_LULL], maxlen=1)


@contextmanager
def answering() -> Iterator[None]:
    _answering.append(None)
    try:
        yield
    finally:
        _answered.append(time.monotonic())
        _answering.pop()


def give_way() -> None:
    """Hold no lock that a request may need."""
    while _answering or time.monotonic() < _answered[0] + _LULL:
        time.sleep(_LULL)
