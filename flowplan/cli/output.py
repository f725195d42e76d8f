"""How results are printed."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from flowplan.project.errors import FlowError

# Plans and checks' output are other people's text, and must not drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def show(as_json: bool, document: Any, text: Callable[[], str], code: int = 0) -> int:
    print(json.dumps(document, indent=2) if as_json else printable(text()).rstrip())
    return code


def warn(text: str) -> None:
    print(printable(text).rstrip(), file=sys.stderr)


def report_error(error: FlowError, as_json: bool) -> None:
    if as_json:
        print(json.dumps(error.facts | {"error": str(error), "code": error.code}, indent=2))
    else:
        warn(str(error))
