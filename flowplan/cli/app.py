"""The parser, with every command."""

import typer

from flowplan.cli.lazy import LazyGroup


class _Commands(LazyGroup):
    modules = tuple(
        f"flowplan.cli.{name}"
        for name in (
            *("setup", "documents", "mapping", "searching", "stages", "answers", "board"),
            *("companions", "write_tests", "recipes", "logs", "watch", "cost", "mcp"),
            *("serving", "dev", "worker"),
        )
    )


app = typer.Typer(
    cls=_Commands,
    help="Take a feature through discovery, plan, execution and review.",
    context_settings={
        "help_option_names": ["--help", "-help", "-h"],
        "default_map": {"help": False},  # Without a default, typer loads pydantic to check it.
    },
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
