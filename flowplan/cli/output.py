"""How results are printed."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from flowplan.project.errors import FlowError

# Plans and checks' output are other people's text, and must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_INDENTED = 50_000


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def show(as_json: bool, document: Any, text: Callable[[], str], code: int = 0) -> int:
    print(_json(document) if as_json else printable(text()).rstrip())
    return code


def _json(document: Any) -> str:
    """Indenting is several times slower, and no one reads a long document by eye."""
    compact = json.dumps(document)
    return compact if len(compact) > _LONGEST_INDENTED else json.dumps(document, indent=2)


def warn(text: str) -> None:
    print(printable(text).rstrip(), file=sys.stderr)


def report_error(error: FlowError, as_json: bool) -> None:
    if as_json:
        print(json.dumps(error.facts | {"error": str(error), "code": error.code}, indent=2))
    else:
        warn(str(error))
