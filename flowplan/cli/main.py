"""The `flowplan` program: the one place where errors become exit codes."""

import io
import json
import os
import sys

from flowplan.cli.output import report_error
from flowplan.project.errors import BadInput, Exit, FlowError

_INTERRUPTED = 130


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For a terminal that is not UTF-8.
    as_json = "--json" in sys.argv[1:]
    try:
        code = _dispatch([word for word in sys.argv[1:] if word != "--json"], as_json)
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
    sys.exit(int(code or 0))


def _dispatch(words: list[str], as_json: bool) -> int | None:
    # Scripts poll `status`, and loading the parser takes as long as answering them.
    if words[:1] == ["status"] and len(words) <= 2 and not words[-1].startswith("-"):
        from flowplan.cli.status import show_status

        return show_status("".join(words[1:]), as_json)
    from flowplan.cli.app import app

    code: int | None = app(standalone_mode=False, prog_name="flowplan")
    return code


def _explained(error: Exception) -> FlowError:
    if hasattr(error, "format_message"):  # The parser's.
        return BadInput(f"{error.format_message()}\nAdd -help for usage.")
    from flowplan.project.surprises import explained

    return explained(error)
