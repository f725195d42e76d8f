"""The `flowplan` program: its commands, and the one place where errors become exit codes."""

import errno
import os
import sys
import tempfile

import typer

from flowplan.cli import answers, documents, setup, stages
from flowplan.cli.output import report_error
from flowplan.project.errors import BadInput, Exit, FlowError

_INTERRUPTED = 130

app = typer.Typer(
    help="Take a feature through discovery, plan, execution and review.",
    context_settings={"help_option_names": ["--help", "-help", "-h"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (setup, stages, documents, answers):
    app.add_typer(module.app)


@app.callback(invoke_without_command=True)
def _alone(context: typer.Context, version: bool = typer.Option(False, "--version")) -> None:
    if version:
        from importlib.metadata import version as installed

        print(f"flowplan {installed('flowplan')}")
    elif not context.invoked_subcommand:
        print(context.get_help())


def main() -> None:
    as_json = "--json" in sys.argv[1:]
    try:
        code = app(standalone_mode=False, prog_name="flowplan")
    except (KeyboardInterrupt, typer.Abort):
        code = _INTERRUPTED
    except BrokenPipeError:
        os._exit(Exit.FAILED)
    except Exception as error:
        expected = _explained(error)
        report_error(expected, as_json)
        code = expected.code
    if code == _INTERRUPTED:
        print("\nStopped. All work is kept: the same command carries on.", file=sys.stderr)
    sys.exit(int(code or 0))


def _explained(error: Exception) -> FlowError:
    if isinstance(error, FlowError):
        return error
    if hasattr(error, "format_message"):  # The parser's.
        return BadInput(f"{error.format_message()} Add -help for usage.")
    if isinstance(error, OSError):
        fix = "Free some space" if error.errno == errno.ENOSPC else "Fix that"
        return FlowError(f"{error}. {fix}, and the same command carries on.")
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="flowplan-", suffix=".log", delete=False) as log:
        traceback.print_exception(error, file=log)
    return FlowError(f"flowplan has a bug: {error!r}. Please report it, with {log.name}.")
