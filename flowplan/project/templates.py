"""Prompts and document skeletons, rendered from `templates/`."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def render(template: str, /, **values: object) -> str:
    """Values are data: `{{ }}` in a user's text is never evaluated."""
    return _environment().get_template(f"{template}.md.j2").render(values).strip() + "\n"


def fenced(text: str) -> str:
    """A code fence that nothing in the text can close."""
    fence = "```"
    while fence in text:
        fence += "`" * len(fence)
    return f"{fence}\n{text.rstrip()}\n{fence}"


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("flowplan"),
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    return environment
