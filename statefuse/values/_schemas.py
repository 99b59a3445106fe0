"""JSON Schemas for values. A schema may be a peer's, so checking fetches nothing and takes bounded work."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

import msgspec

from statefuse.errors import ValidationError
from statefuse.values._json import clean_value
from statefuse.values._limits import MAX_DEPTH

_MAX_WEIGHT = 10_000  # Items, with every `$ref` written out.
_PATTERN_WEIGHT = 250
_PATTERN_BYTES = 256 * 1024
_MAX_WORK = 50_000_000  # A schema's weight times a value's bytes.
_REFERENCE = re.compile(r"#/(\$defs|definitions)/([\w.-]+)")
# These change what a `$ref` means, or check a value again at each level.
_NAMING = "$id", "$dynamicRef", "$recursiveRef"
_REPEATING = "unevaluatedProperties", "unevaluatedItems"


class Schema:
    """A schema of draft 2020-12, compiled when it is first needed. One that cannot be used checks nothing."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def compile(self) -> tuple[Any, int]:
        """Return the validator and the schema's weight, or raise `ValidationError`."""
        import jsonschema_rs

        if not isinstance(source := clean_value(self.source, "schema"), dict):
            raise ValidationError("schema", 'must be a JSON Schema object, such as {"type": "integer"}')
        source.pop("$schema", None)
        weight = _weight(source, source, _MAX_WEIGHT, MAX_DEPTH)
        linear = jsonschema_rs.RegexOptions(size_limit=_PATTERN_BYTES)
        try:
            validator = jsonschema_rs.Draft202012Validator(
                source, validate_formats=True, retriever=_fetch_nothing, pattern_options=linear
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            problem = str(getattr(error, "message", error))[:300]
            hint = "; a pattern may not be huge, look around or refer back" if "regex" in problem else ""
            raise ValidationError("schema", f"is not valid: {problem}{hint}") from None
        return validator, weight

    @cached_property
    def _compiled(self) -> tuple[Any, int] | None:
        try:
            return self.compile()
        except ValidationError:
            return None

    def allows(self, value: Any) -> bool:
        """Tell whether a JSON value fits."""
        return self._compiled is None or (self._can_check(value) and self._compiled[0].is_valid(value))

    def check(self, value: Any, predicate: str) -> None:
        """Raise `ValidationError` for a value that does not fit, with its path and what to send."""
        if self._compiled is None or self.allows(value):
            return
        if not self._can_check(value):
            most = _MAX_WORK // self._compiled[1]
            raise ValidationError("value", f"is past the {most:,} bytes that {predicate}'s schema can check")
        error = next(self._compiled[0].iter_errors(value))
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.instance_path)
        wanted = msgspec.json.encode(self.source).decode()
        raise ValidationError(
            f"value{path}", f"{_clipped(error.message)}; {predicate} takes {_clipped(wanted)}"
        )

    def _can_check(self, value: Any) -> bool:
        return not self._compiled or self._compiled[1] * len(msgspec.msgpack.encode(value)) <= _MAX_WORK


def read_as(schemas: Sequence[Schema], text: str) -> Any:
    """Return typed text as it is, unless the schemas refuse that and allow the JSON that it spells."""
    if all(schema.allows(text) for schema in schemas):
        return text
    try:
        value = clean_value(msgspec.json.decode(text), "value")
    except (msgspec.DecodeError, ValueError, RecursionError):
        return text
    return value if all(schema.allows(value) for schema in schemas) else text


def _weight(node: Any, root: dict[str, Any], most: int, depth_left: int) -> int:
    """Count a schema's items, following references, and stop as soon as there are too many."""
    weight, children = 1, node if isinstance(node, list) else []
    if isinstance(node, dict):
        for word in (*_REPEATING, *(each for each in _NAMING if isinstance(node.get(each), str))):
            if word in node:
                raise ValidationError("schema", f"may not use {word}")
        children = list(node.values())
        if isinstance(reference := node.get("$ref"), str):
            children.append(_referred(root, reference))
        patterns = len(named) if isinstance(named := node.get("patternProperties"), dict) else 0
        weight += _PATTERN_WEIGHT * (patterns + isinstance(node.get("pattern"), str))
    if weight > most or not depth_left:
        raise ValidationError(
            "schema", f"refers to itself, or is past {_MAX_WEIGHT:,} items or {MAX_DEPTH} levels in all"
        )
    for child in children:
        weight += _weight(child, root, most - weight, depth_left - 1)
    return weight


def _referred(root: dict[str, Any], reference: str) -> Any:
    match = _REFERENCE.fullmatch(reference)
    if not (match and isinstance(defined := root.get(match[1]), dict) and match[2] in defined):
        raise ValidationError("schema", f"refers to {reference!r:.80}, which is not one of its own #/$defs")
    return defined[match[2]]


def _fetch_nothing(uri: str) -> NoReturn:
    raise ValueError("a schema cannot refer to another")


def _clipped(text: str) -> str:
    return text if len(text) <= 600 else f"{text[:400]} … {text[-200:]}"
