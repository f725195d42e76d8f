"""The prompts. Each is a template in `templates/mcp/`."""

import mcp.types as types

from flowplan.mcp.calls import CLAUDE_CODE
from flowplan.project.errors import BadInput
from flowplan.project.templates import render

_WHOLE_REQUEST = (
    "\nMy words may be cut short here. The command's arguments above have them in full."
)


def _prompt(name: str, description: str, required: str = "", **arguments: str) -> types.Prompt:
    listed = [
        types.PromptArgument(name=key, description=about, required=key == required)
        for key, about in arguments.items()
    ]
    return types.Prompt(name=name, description=description, arguments=listed)


PROMPTS = {
    prompt.name: prompt
    for prompt in (
        _prompt(
            "generate_executable", "Write a recipe for a task", "purpose", purpose="What it must do"
        ),
        _prompt(
            "generate_project_executables",
            "Write the recipes that this project needs",
            focus="Tasks that matter most",
        ),
        _prompt(
            "debug_executable",
            "Find out why a recipe fails",
            ref="Such as `test unit`. Default: the last one that failed",
        ),
        _prompt(
            "migrate_automation",
            "Turn a Makefile, npm scripts or shell scripts into recipes",
            source="The files to convert",
        ),
        _prompt("explain_flow", "Explain recipes, workspaces and stages", topic="What to explain"),
    )
}


def text(name: str, given: dict[str, str], client: str) -> str:
    if name not in PROMPTS:
        raise BadInput(f"There is no prompt {name}. Use one of: {', '.join(PROMPTS)}.")
    values = {}
    for argument in PROMPTS[name].arguments or ():
        values[argument.name] = given.get(argument.name, "").strip()
        if argument.required and not values[argument.name]:
            raise BadInput(f"{name} needs `{argument.name}`: {argument.description}.")
    # Claude Code passes on only the first word of what was typed, and shows the model all of it.
    cut = client == CLAUDE_CODE and any(values.values())
    return render(f"mcp/{name}", **values) + (_WHOLE_REQUEST if cut else "")
