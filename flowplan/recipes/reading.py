"""From YAML text to the models, with errors that say where."""

import difflib
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from flowplan.project.errors import BadInput
from flowplan.recipes.models import Model

LARGEST_FILE = 1_000_000

M = TypeVar("M", bound=Model)


class _AsTyped(SafeConstructor):
    """Keeps `1.10` and `007` as they were typed. The models convert what is not text."""


for _kind in ("int", "float", "bool", "timestamp", "value"):
    _AsTyped.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _, node: node.value)


def load_yaml(text: str, where: str, *, as_typed: bool = True) -> Any:
    yaml = YAML(typ="safe", pure=True)
    if as_typed:
        yaml.Constructor = _AsTyped
    try:
        documents = [document for document in yaml.load_all(text) if document is not None]
    except (YAMLError, RecursionError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = (getattr(error, "problem", None) or str(error)).partition("\n")[0]
        place = f"{where}, line {mark.line + 1}" if mark else where
        raise BadInput(f"{place}: not valid YAML: {cause}.") from None
    if len(documents) > 1:
        raise BadInput(f"{where} holds several YAML documents. Put each in a file of its own.")
    return documents[0] if documents else {}


def validated(model: type[M], given: object, where: str) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        keys = ".".join(str(key + 1 if isinstance(key, int) else key) for key in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            cause = "expected keys and values"
        raise BadInput(": ".join(filter(None, (where, keys, f"{cause}.")))) from None


def unknown_keys(model: Model, where: str) -> Iterator[str]:
    fields = type(model).model_fields
    for key in model.model_extra or ():
        close = difflib.get_close_matches(key, [field.alias or "" for field in fields.values()], 1)
        yield f"{where}: the key {key} is ignored." + "".join(f" Is it {one}?" for one in close)
    for name in fields:
        value = getattr(model, name)
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Model):
                yield from unknown_keys(inner, where)
