"""Whether a request is being answered, so that work which can wait does not slow it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_answering: list[None] = []
_change = threading.Condition()


@contextmanager
def answering() -> Iterator[None]:
    _answering.append(None)
    try:
        yield
    finally:
        with _change:
            _answering.pop()
            _change.notify_all()


def give_way() -> None:
    """Hold no lock that a request may need."""
    with _change:
        _change.wait_for(lambda: not _answering)
