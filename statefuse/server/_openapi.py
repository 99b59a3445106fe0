"""The OpenAPI document, made from the types that the routes read and write."""

from inspect import getdoc
from types import UnionType
from typing import Any, get_args

import msgspec

from statefuse._version import __version__
from statefuse.ops import ClaimKey
from statefuse.server._changes import ChangeEvent
from statefuse.server._guard import OPEN_PATHS, REGION_HEADER
from statefuse.server._problems import Problem
from statefuse.server._routes import ROUTES
from statefuse.server._shapes import Json, TailQuery
from statefuse.sync import OPS_HEADER

_JSON = "application/json"
_FRAME = {"application/msgpack": {"schema": {"type": "string", "format": "binary"}}}


class _Document:
    def __init__(self) -> None:
        self.paths: dict[str, Json] = {}
        self.schemas: dict[str, Json] = {}

    def _described(self, kind: Any) -> tuple[Json, dict[str, Json]]:
        (schema,), components = msgspec.json.schema_components(
            [kind], ref_template="#/components/schemas/{name}"
        )
        return schema, components

    def schema(self, kind: Any) -> Json:
        if isinstance(kind, UnionType):
            return {"oneOf": list(map(self.schema, get_args(kind)))}
        schema, components = self._described(kind)
        self.schemas |= components
        return schema

    def content(self, kind: Any, media_type: str = _JSON) -> Json:
        return {media_type: {"schema": self.schema(kind)}}

    def parameters(self, shape: type) -> list[Json]:
        _, components = self._described(shape)
        query = components.pop(shape.__name__)
        self.schemas |= components
        return [
            {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
            for name, schema in query.get("properties", {}).items()
        ]

    def add(self, method: str, path: str, name: str, description: str, reply: Json, **more: Any) -> None:
        responses = {
            "200": {"description": "Done.", "content": reply},
            "default": {"description": "An error.", "content": self.content(Problem)},
        }
        operation = {"operationId": name, "description": description, "responses": responses}
        self.paths.setdefault(path, {})[method.lower()] = operation | more


def openapi() -> Json:
    """Describe every route."""
    document = _Document()
    for route in ROUTES:
        request, reply = route.types
        given: Json = (
            {"parameters": document.parameters(request)}
            if route.method == "GET"
            else {"requestBody": {"required": True, "content": document.content(request)}}
        )
        description = f"{getdoc(route.handler)} It needs the {route.right} right."
        document.add(
            route.method, route.path, route.handler.__name__, description, document.content(reply), **given
        )

    frame = {"required": True, "content": _FRAME}
    document.add(
        "POST", "/v1/sync", "sync", "Answer one frame of the sync protocol.", _FRAME, requestBody=frame
    )
    call = {"required": True, "content": document.content(Json)}
    meaning = "Answer one message of the Model Context Protocol. Its tools have the token's rights."
    document.add("POST", "/mcp", "mcp", meaning, document.content(Json), requestBody=call)
    resume = {"name": "Last-Event-ID", "in": "header", "required": False, "schema": {"type": "string"}}
    ops = resume | {"name": OPS_HEADER, "description": "Asks for frames of the sync protocol instead."}
    document.add(
        "GET",
        "/v1/events",
        "events",
        "Follow the log as server-sent `change` and `reset` events. It needs the read right.",
        document.content(ChangeEvent, "text/event-stream"),
        parameters=[*document.parameters(TailQuery), resume, ops],
    )
    text = {"text/plain": {"schema": {"type": "string"}}}
    document.add("GET", "/metrics", "metrics", "For Prometheus. It needs the metrics right.", text)
    document.add("GET", "/openapi.json", "openapi", "This document.", document.content(Json))
    for path, meaning in zip(OPEN_PATHS, ("The process answers.", "Every store can be read."), strict=True):
        document.add("GET", path, path[1:], meaning, document.content(dict[str, str]), security=[])

    for schema in document.schemas.values():
        if "properties" in schema and "additionalProperties" not in schema:  # A reply has all its fields.
            schema["required"] = list(schema["properties"])
    # A key is a tuple in Python, and an object in JSON.
    parts = {name: {"type": "string"} for name in ClaimKey._fields}
    document.schemas["ClaimKey"] = {"type": "object", "properties": parts, "required": list(parts)}
    about = f"Shared memory for AI agents. A request may insist on a region with the {REGION_HEADER} header."
    return {
        "openapi": "3.1.0",
        "info": {"title": "statefuse", "version": __version__, "description": about},
        "security": [{"token": []}],
        "paths": document.paths,
        "components": {
            "schemas": document.schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
