"""The kinds of event that statefuse gives a meaning, and what their data holds."""

from collections.abc import Callable
from typing import Any

from statefuse.errors import ValidationError
from statefuse.values import clean_mapping, clean_name, glimpse, parse_iso

MESSAGE = "message"
STATE = "state"
MODEL_CALL = "model_call"
TOOL_CALL = "tool_call"

# Markers: they shape a stream, and are no work of the agent's.
FORK = "fork"
RESOLUTION = "resolution"
MARKERS = FORK, RESOLUTION

# The field that names what was called.
CALLED = {MODEL_CALL: "model", TOOL_CALL: "tool"}
TOKENS = "input_tokens", "output_tokens", "cached_input_tokens", "cache_write_tokens"
# What has a price of its own: the part of `cache_write_tokens` that is kept for an hour, and searches.
EXTRAS = "cache_write_1h_tokens", "web_search_requests"

_MAX_AMOUNT = 10**15


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < _MAX_AMOUNT


def _is_duration(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _MAX_AMOUNT


_OPTIONAL: dict[str, tuple[Callable[[object], bool], str]] = {
    **dict.fromkeys(TOKENS + EXTRAS, (_is_count, "a whole number, 0 or more")),
    "latency_ms": (_is_duration, "a number, 0 or more"),
    "started_at": (lambda value: isinstance(value, str) and bool(parse_iso(value)), "a time in ISO 8601"),
    "error": (lambda value: isinstance(value, str) and bool(value), "text, or left out"),
}


def field_of(data: dict[str, Any], name: str) -> Any:
    """Return an optional field of a call. One that a peer got wrong counts as left out."""
    return value if _OPTIONAL[name][0](value := data.get(name)) else None


def clean_event(kind: object, data: object) -> tuple[str, dict[str, Any]]:
    """Check an event as a caller gave it."""
    name, fields = clean_name(kind, "kind"), clean_mapping(data, "data")
    if name in MARKERS:
        raise ValidationError("kind", f"{name} is reserved; use Stream.fork or Stream.resolve")
    if called := CALLED.get(name):
        if not isinstance(fields.get(called), str) or not fields[called]:
            raise ValidationError("data", f"a {name} needs {called!r}, the name of what was called")
        for field, (is_valid, wanted) in _OPTIONAL.items():
            if fields.get(field) is not None and not is_valid(fields[field]):
                raise ValidationError("data", f"{field} must be {wanted}, not {glimpse(fields[field])}")
        spent, _, read, written = (fields.get(field) or 0 for field in TOKENS)
        if read + written > spent:
            raise ValidationError(
                "data", "input_tokens must include cached_input_tokens and cache_write_tokens"
            )
    return name, fields
