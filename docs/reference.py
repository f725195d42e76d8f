"""Prints the command reference, from the parser's own help. `make docs` saves it."""

import re

import typer

from flowplan.cli.app import app

HEADING = """\
# Command reference

`make docs` writes this page from the commands' own help. Each also takes `-help` and, unless it is
a group, `--json`. [Commands](commands.md) has the overview and the exit codes."""


def sections(command, context):
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
    lines = [f"## `{usage.replace('{', '').replace('}', '')}`", " ".join(command.help.split())]
    for name, meaning in filter(None, (param.get_help_record(context) for param in command.params)):
        meaning = " ".join(meaning.removesuffix("[required]").split())
        if meaning and name != "--json":
            lines.append(f"- `{re.sub(r' <(str|list.*)>$', '', name)}`: {meaning}")
    yield "\n".join(lines)
    for name in getattr(command, "list_commands", lambda context: [])(context):
        below = command.get_command(context, name)
        if not below.hidden:
            yield from sections(below, below.context_class(below, context, name))


if __name__ == "__main__":
    top = typer.main.get_command(app)
    print(HEADING, *sections(top, top.context_class(top, info_name="flowplan")), sep="\n\n")
