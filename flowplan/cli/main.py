"""The `flowplan` program: the one place where errors become exit codes."""

import gc
import io
import json
import os
import sys
from itertools import takewhile

from flowplan.cli.output import report_error
from flowplan.project.errors import BadInput, Exit, FlowError

_INTERRUPTED = 130


def main() -> None:
    gc.set_threshold(400_000)  # Importing makes many objects and no garbage.
    from flowplan.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that is not UTF-8.
    as_json = "--json" in takewhile("--".__ne__, sys.argv[1:])  # The rest is a command's own.
    try:
        _require_text(sys.argv[1:])
        code = app(standalone_mode=False, prog_name="flowplan")
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except BrokenPipeError:
        os._exit(Exit.FAILED)
    except Exception as error:
        expected = _explained(error)
        report_error(expected, as_json)
        code = expected.code
    if code == _INTERRUPTED:
        stopped = "Stopped. All work is kept: the same command carries on."
        print(f"\n{stopped}", file=sys.stderr)
        if as_json:
            print(json.dumps({"error": stopped, "code": code}, indent=2))
    gc.freeze()  # Nothing needs collecting on the way out.
    sys.exit(int(code or 0))


def _require_text(words: list[str]) -> None:
    """Bytes that Python could not decode would spoil every document that they reached."""
    try:
        "".join(words).encode()
    except UnicodeEncodeError:
        raise BadInput("An argument is not UTF-8 text. Set your terminal to UTF-8.") from None


def _explained(error: Exception) -> FlowError:
    if hasattr(error, "format_message"):  # The parser's.
        return BadInput(f"{error.format_message()}\nAdd -help for usage.")
    from flowplan.project.surprises import explained

    return explained(error)
