"""Reading manifests, and telling which of their scripts are fit to be checks."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Commands = dict[str, str]

# A check must end by itself and leave the code as it found it.
UNFIT = re.compile(
    r"--(fix|write|apply|apply-unsafe|watch|watchAll|ui)(?![\w-]|[= ]false)"
    r"|\b(nodemon|ptw|pytest-watch|watchexec|(vitest|cargo)[ -]watch|vitest dev|cypress open)\b"
    r"|\b(tsc|mocha|ava|rollup|webpack|babel|prettier|gofmt)\b[^&|;\n]* -w\b"
    r"|no test specified"
)


def first_fit(
    choices: dict[str, list[str]], bodies: dict[str, str], calls: Callable[[str], list[str]]
) -> dict[str, str]:
    """For each kind, the first script or target that is fit to be a check, with all it calls."""

    def fit(name: str) -> bool:
        reached = [name]
        for each in reached:
            reached += {called for called in calls(each) if called in bodies} - set(reached)
        return not any(UNFIT.search(bodies[each]) for each in reached)

    return {
        kind: name
        for kind, names in choices.items()
        if (name := next((name for name in names if name in bodies and fit(name)), None))
    }


def upwards(root: Path) -> Iterator[Path]:
    """The project's folder and those above it, as far as the top of the repository."""
    folders = [root, *root.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    yield from folders[: top + 1]


def present(**commands: str) -> Commands:
    return {kind: command for kind, command in commands.items() if command}


def text_of(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""


def parsed(path: Path, parse: Callable[[str], object]) -> dict[str, Any]:
    """A broken manifest suggests nothing; its own tools will say what is wrong with it."""
    try:
        return table(parse(text_of(path)))
    except ValueError:
        return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under these keys; empty if anything on the way is something else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
