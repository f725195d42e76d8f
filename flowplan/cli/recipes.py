"""Recipes and one-off commands."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from flowplan.cli.options import Json
from flowplan.cli.output import show
from flowplan.project.errors import BadInput

app = typer.Typer()


class _KeepsDashes(TyperCommand):
    """The parser drops the `--` that tells a command from a recipe."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["typed"] = list(args)
        return super().parse_args(ctx, args)


@app.command(cls=_KeepsDashes, context_settings={"allow_interspersed_args": False})
def run(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="VERB [NAME] [ARGS]... | -- COMMAND...")
    ] = None,
    params: Annotated[
        list[str] | None,
        typer.Option(
            "--param",
            metavar="NAME[=VALUE]",
            help="Set a variable, or answer a prompt. NAME alone takes the shell's value.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Pass every reviewRequired.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would run.")] = False,
    label: Annotated[str, typer.Option("--label", help="Its name in `flowplan logs`.")] = "",
    as_json: Json = False,
) -> None:
    """Run a recipe, or a command after `--`, and record it. Alone, list the recipes."""
    from flowplan.cli.running import Wishes, carry_out

    words = words or []
    is_command = context.meta["typed"][-len(words) - 1 :][:1] == ["--"]
    wishes = Wishes(params or [], yes, dry_run, label, as_json)
    sys.exit(carry_out(words, is_command, wishes))  # Any status is the command's, even 130.


@app.command()
def secret(
    action: Annotated[str, typer.Argument(help="set or remove.")],
    name: Annotated[str, typer.Argument(help="What a recipe's secretRef says.")],
    as_json: Json = False,
) -> int:
    """Keep a secret for recipes in the system's keyring. Type its value, or pipe it in."""
    import getpass

    from flowplan.recipes import vault

    if action == "set":
        vault.fetch(name)  # With no keyring, say so before the secret is typed.
        value = getpass.getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read()
        vault.store(name, value.rstrip("\r\n"))
    elif action == "remove":
        vault.remove(name)
    else:
        raise BadInput("Write `flowplan secret set NAME` or `flowplan secret remove NAME`.")
    done = "Stored" if action == "set" else "Removed"
    return show(as_json, {"secret": name, "stored": action == "set"}, lambda: f"{done} {name}.")
