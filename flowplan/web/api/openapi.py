"""The OpenAPI description, from the declarations that route and validate requests."""

import inspect
from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from flowplan.web.api.operations import Operation
from flowplan.web.api.shapes import Error
from flowplan.web.routing import STATUS

Json = dict[str, Any]

_LOCKED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_EVENT = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("id", "event", "data")},
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def describe(operations: Sequence[Operation]) -> Json:
    shapes = {Error, *(one.shape for one in operations if not one.streams)}
    found, shared = TypeAdapter.json_schemas(
        [(shape, "serialization", TypeAdapter(shape)) for shape in shapes],
        ref_template="#/components/schemas/{model}",
        schema_generator=_Untitled,
    )
    schemas = {shape: schema for (shape, _), schema in found.items()}
    paths: Json = {}
    for one in operations:
        paths.setdefault(one.path, {})[one.method.lower()] = _operation(one, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "flowplan", "version": version("flowplan")},
        "servers": [{"url": "/api"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(one: Operation, schemas: dict[Any, Json]) -> Json:
    summary, _, more = inspect.cleandoc(one.function.__doc__ or "").partition("\n\n")
    url = one.url.model_json_schema(schema_generator=_Untitled)
    parameters = [
        {
            "name": name,
            "in": "path" if f"{{{name}}}" in one.path else "query",
            "required": name in url.get("required", ()),
            "schema": schema,
        }
        for name, schema in url["properties"].items()
    ]
    answer = _content(_EVENT, "text/event-stream") if one.streams else _content(schemas[one.shape])
    errors = {STATUS[code] for code in one.fails}.union(() if one.public else _LOCKED)
    errors |= {HTTPStatus.REQUEST_ENTITY_TOO_LARGE} if one.body else set()
    responses = {one.status: answer} | dict.fromkeys(sorted(errors), _content(schemas[Error]))
    described: Json = {
        "operationId": one.function.__name__,
        "summary": summary,
        "parameters": parameters,
        "responses": {
            str(int(status)): {"description": HTTPStatus(status).phrase, **content}
            for status, content in responses.items()
        },
    }
    if more:
        described["description"] = more
    if one.body:
        body = one.body.model_json_schema(schema_generator=_Untitled)
        described["requestBody"] = {"required": "required" in body, **_content(body)}
    return described | ({"security": []} if one.public else {})


def _content(schema: Json, kind: str = "application/json") -> Json:
    return {"content": {kind: {"schema": schema}}}
