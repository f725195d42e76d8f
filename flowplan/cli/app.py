"""The parser, with every command."""

from functools import partial
from typing import Any

import typer

from flowplan.cli.lazy import LazyGroup
from flowplan.cli.options import Feature

# typer loads pydantic, a third of a quick command's time, even for a value that needs no check:
# a --help or anything else that was left out, and FEATURE, which may be any text.
_NO_HELP = {"default_map": {"help": False}}


def _checked(check: Any, any_text: bool, context: Any, value: Any) -> Any:
    return value if value is None or any_text else check(context, value)


class _Commands(LazyGroup):
    modules = tuple(
        f"flowplan.cli.{name}"
        for name in (
            *("setup", "documents", "mapping", "searching", "stages", "answers", "board"),
            *("companions", "write_tests", "recipes", "logs", "watch", "cost", "mcp"),
            *("serving", "dev", "worker"),
        )
    )

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if command := super().get_command(ctx, cmd_name):
            command.context_settings = command.context_settings | _NO_HELP
            for param in command.params:
                if not (param.required or param.callback):
                    any_text = command.callback.__annotations__.get(param.name) is Feature
                    param.process_value = partial(_checked, param.process_value, any_text)
        return command


app = typer.Typer(
    cls=_Commands,
    help="Take a feature through discovery, plan, execution and review.",
    context_settings={"help_option_names": ["--help", "-help", "-h"], **_NO_HELP},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback(invoke_without_command=True)
def _alone(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    if version:
        from importlib.metadata import version as installed

        print(f"flowplan {installed('flowplan')}")
    elif not context.invoked_subcommand:
        print(context.get_help())
