"""Keeping credentials out of recorded content."""

import json
import re
from collections.abc import Mapping
from typing import Any

_WITHHELD = "[withheld]"
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie", re.IGNORECASE)
_SHORTEST_KEY = 8  # Local servers take "none" or "x", and hiding those would garble the text.

# A request gives the provider the credentials of the tools that it is to call.
_TOOL_LISTS = "tools", "mcp_servers"
_CREDENTIAL = re.compile("headers|authorization.*|api_?key.*|auth_?config|.*secrets?", re.IGNORECASE)
_SCHEMA = re.compile("parameters|input_schema|function_?declarations", re.IGNORECASE)


def without_credentials(request: Any) -> Any:
    """Return a request without the credentials of its hosted tools."""
    if not isinstance(request, dict):
        return request
    return request | {name: _stripped(request[name]) for name in _TOOL_LISTS if name in request}


def _stripped(value: Any, name: str = "") -> Any:
    if _CREDENTIAL.fullmatch(name):
        return _WITHHELD
    if isinstance(value, list):
        return [_stripped(item, name) for item in value]
    if isinstance(value, dict) and not _SCHEMA.fullmatch(name):
        return {field: _stripped(item, field) for field, item in value.items()}
    return value


def without_keys(content: dict[str, Any], headers: Mapping[str, Any]) -> dict[str, Any]:
    """Return content without the keys that went in the headers, which an error may repeat."""
    text = json.dumps(content)
    for name, value in headers.items():
        key = value.rpartition(" ")[2] if isinstance(value, str) and _SECRET_HEADER.search(name) else ""
        if len(key) >= _SHORTEST_KEY:
            text = text.replace(json.dumps(key)[1:-1], _WITHHELD)
    cleaned: dict[str, Any] = json.loads(text)
    return cleaned
