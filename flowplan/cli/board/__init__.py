"""`flowplan board`. Every verb gets --as and --persona from here."""

from typing import Annotated, Any

import typer

from flowplan.cli.lazy import LazyGroup
from flowplan.cli.options import Json


class _Verbs(LazyGroup):
    modules = tuple(
        f"{__name__}.{name}"
        for name in ("views", "cards", "claims", "team", "playing", "scanning", "github")
    )

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if command := super().get_command(ctx, cmd_name):
            command.params = [*command.params, *(p for p in self.params if not p.expose_value)]
        return command


app = typer.Typer(name="board", cls=_Verbs, add_completion=False, rich_markup_mode=None)


def _remembered(flag: str, metavar: str, help: str) -> Any:
    def remember(context: typer.Context, value: str) -> None:
        if value:
            context.meta[flag] = value

    return typer.Option(flag, metavar=metavar, help=help, callback=remember, expose_value=False)


@app.callback(invoke_without_command=True)
def board(
    context: typer.Context,
    # No verb may have a parameter of either name: the parser would take it for these.
    as_name: Annotated[str, _remembered("--as", "NAME", "Act as this agent. Or FLOWPLAN_AS.")] = "",
    as_persona: Annotated[str, _remembered("--persona", "ROLE", "Its role, which is kept.")] = "",
    as_json: Json = False,
) -> int:
    """One board for people and agents. Alone, show its columns."""
    if verb := context.invoked_subcommand:
        context.default_map = {verb: {"as_json": as_json}}
        return 0
    from flowplan.cli.board.views import list_

    return list_(as_json=as_json)
