"""JSON Schemas for the files that people write, generated from the models that read them."""

from typing import Any

from flowplan.project.errors import BadInput
from flowplan.project.setting_keys import COMMANDS, KEYS, Settings
from flowplan.recipes.models import schemas

FILES = {"flowfile": "*.flow", "workspace": "flow.yaml", "settings": "flow/.flowconfig"}


def schema_of(name: str) -> dict[str, Any]:
    if name not in FILES:
        raise BadInput(f"There is no schema {name!r}. Use one of: {', '.join(FILES)}.")
    found = _settings() if name == "settings" else schemas()[name]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **found}


def _settings() -> dict[str, Any]:
    """The file has dotted keys, takes a list as `a, b` too, and may hold other tools' keys."""
    fields = Settings.model_json_schema()["properties"]
    command = fields["commands"]["additionalProperties"]
    fields |= {f"commands.{name}": command for name in COMMANDS}
    for field in fields.values():
        if field.get("type") == "array":
            field["type"] = ["array", "string"]
        for ours, standard in (("gt", "exclusiveMinimum"), ("le", "maximum")):
            if ours in field:  # pydantic does not translate a bound on a union.
                field[standard] = field.pop(ours)
    return {"title": "Settings", "type": "object", "properties": {key: fields[key] for key in KEYS}}
