"""The parser, with every command."""

import typer

from flowplan.cli import answers, cost, documents, logs, mcp, recipes, setup, stages, watch

app = typer.Typer(
    help="Take a feature through discovery, plan, execution and review.",
    context_settings={"help_option_names": ["--help", "-help", "-h"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (setup, stages, documents, answers, recipes, logs, watch, cost, mcp):
    app.add_typer(module.app)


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
