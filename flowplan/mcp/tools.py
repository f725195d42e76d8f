"""How a plain function becomes a tool.

Its name, docstring and parameters are what the model sees, in every conversation that loads the
tool, so they are short. It takes a `Call` first, blocks in a thread of its own, and returns text
or something to send as JSON. The server masks secrets in either.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

import mcp.types as types
from pydantic import ConfigDict, Field, ValidationError, create_model

from flowplan.mcp.calls import Call
from flowplan.project.errors import BadInput

READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
SETS = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
WRITES = types.ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
RUNS = types.ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=True)

Dir = Annotated[str, Field(description="Folder to work from")]
_Function = TypeVar("_Function", bound=Callable[..., object])


class Failed(NamedTuple):
    """A result that the client marks as an error."""

    text: str


class Tool:
    def __init__(self, function: Callable[..., object], effect: types.ToolAnnotations) -> None:
        self._function = function
        _, *parameters = inspect.signature(function).parameters.values()
        fields: dict[str, Any] = {
            one.name: (one.annotation, ... if one.default is one.empty else one.default)
            for one in parameters
        }
        # A misnamed `dir`, if ignored, would run the command in the wrong place.
        config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
        self._arguments = create_model(function.__name__, __config__=config, **fields)
        self.listing = types.Tool(
            name=function.__name__,
            description=" ".join(str(function.__doc__).split()),
            input_schema=untitled(self._arguments.model_json_schema()),
            annotations=effect,
        )

    def __call__(self, call: Call, given: dict[str, Any]) -> object:
        if any(isinstance(value, str) and "\0" in value for value in given.values()):
            raise BadInput("An argument holds a NUL character. Remove it.")
        try:
            arguments = self._arguments(**{k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            faults = (f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()[:3])
            takes = ", ".join(self._arguments.model_fields) or "nothing"
            raise BadInput(f"{' '.join(faults)}\n{self.listing.name} takes {takes}.") from None
        return self._function(call, **dict(arguments))


class Group(dict[str, Tool]):
    """One module's tools, by name."""

    def add(self, effect: types.ToolAnnotations) -> Callable[[_Function], _Function]:
        def register(function: _Function) -> _Function:
            self[function.__name__] = Tool(function, effect)
            return function

        return register


def untitled(schema: Any) -> Any:
    """A JSON Schema without titles and empty defaults, which tell a model nothing."""
    if isinstance(schema, list):
        return [untitled(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: untitled(value)
        for key, value in schema.items()
        if not (key == "title" and isinstance(value, str)) and (value or key != "default")
    }
