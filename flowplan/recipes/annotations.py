"""Comments such as `# f:name=app f:verb=deploy`, in imported scripts and Makefiles."""

import re
from typing import Any

from flowplan.project.errors import BadInput

_KEY = re.compile(r"(?<!\S)f:(\w+)=")
_LONG_DESCRIPTION = "<f|description>"
_PLURALS = {"tag": "tags", "alias": "aliases", "param": "params", "arg": "args"}
_KINDS = {"params": ("text", "prompt", "secretRef", "envFile"), "args": ("flag", "pos")}


def annotated(spec: dict[str, Any], comments: list[str]) -> dict[str, Any]:
    """The executable, changed as its comments say."""
    description: list[str] = []
    for number, part in enumerate("\n".join(comments).split(_LONG_DESCRIPTION)):
        if number % 2:
            description.append(part.strip())
            continue
        for line in part.splitlines():
            pieces = _KEY.split(line)
            if len(pieces) > 1:
                spec["description"] = spec["description"].replace(line, "").strip()
            for key, value in zip(pieces[1::2], pieces[2::2], strict=True):
                if key.lower() in ("desc", "description"):
                    description.append(_unescaped(value))
                elif value.strip():
                    _apply(spec, _PLURALS.get(key.lower(), key.lower()), value)
    return spec | {"description": "\n".join(description) or spec["description"]}


def _apply(spec: dict[str, Any], key: str, value: str) -> None:
    items = [item for item in re.split(r"(?<!\\)\|", _unquoted(value)) if item.strip()]
    if key in _KINDS:
        spec["exec"].setdefault(key, []).extend(_input(key, item) for item in items)
    elif key in ("tags", "aliases"):
        spec[key] = [*spec[key], *map(_unescaped, items)]
    elif key in ("dir", "logmode"):
        spec["exec"]["dir" if key == "dir" else "logMode"] = _unescaped(value)
    else:  # A key that the model does not know earns its usual warning.
        spec[key if key != "exec" else "f:exec"] = _unescaped(value)


def _input(key: str, item: str) -> dict[str, str]:
    kind, _, rest = item.strip().partition(":")
    value, colon, variable = rest.rpartition(":")
    if kind not in _KINDS[key] or not colon:
        kinds = ", ".join(_KINDS[key])
        raise BadInput(f"f:{key} has {item.strip()!r}. Write KIND:VALUE:VARIABLE, with {kinds}.")
    return {kind: _unescaped(value), "envKey": variable.strip()}


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())


def _unescaped(value: str) -> str:
    return re.sub(r"""\\([|:"'\\])""", r"\1", _unquoted(value))
