"""JSON Schemas for values. A schema may be a peer's, so checking fetches nothing and takes bounded work."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

import msgspec

from statefuse.errors import ValidationError
from statefuse.values._json import clean_value
from statefuse.values._limits import MAX_DEPTH

_MAX_WEIGHT = 20_000  # Items, with every `$ref` written out.
# Matching costs a pattern's compiled size times the text's length.
_SMALL_PATTERN_BYTES, _SMALL_PATTERN_WEIGHT = 8 * 1024, 250
_PATTERN_BYTES, _PATTERN_WEIGHT = 512 * 1024, 5_000
_MAX_WORK = 50_000_000  # A schema's weight times a value's bytes.
_MAX_EXPLAINED = 200_000  # The same, to explain an `anyOf`, which takes an error for each failed branch.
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
        if self._compiled is None:
            return True
        validator, weight = self._compiled
        return _work(weight, value) <= _MAX_WORK and validator.is_valid(value)

    def check(self, value: Any, predicate: str) -> None:
        """Raise `ValidationError` for a value that does not fit, with its path and what to send."""
        if self._compiled is None or self.allows(value):
            return
        validator, weight = self._compiled
        if _work(weight, value) > _MAX_WORK:
            most = _MAX_WORK // weight
            raise ValidationError("value", f"is past the {most:,} bytes that {predicate}'s schema can check")
        wanted, path, problem = msgspec.json.encode(self.source).decode(), "", "does not fit"
        if _work(weight, value) <= _MAX_EXPLAINED or not ("anyOf" in wanted or "oneOf" in wanted):
            try:
                validator.validate(value)
            except ValueError as error:
                parts, problem = getattr(error, "instance_path", ()), getattr(error, "message", problem)
                path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)
        raise ValidationError(f"value{path}", f"{_clipped(problem)}; {predicate} takes {_clipped(wanted)}")


def _work(weight: int, value: Any) -> int:
    return weight * len(msgspec.msgpack.encode(value))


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
        patterns = [*named] if isinstance(named := node.get("patternProperties"), dict) else []
        for pattern in node.get("pattern"), *patterns:
            weight += _pattern_weight(pattern) if isinstance(pattern, str) and weight <= most else 0
    if weight > most or not depth_left:
        raise ValidationError(
            "schema", f"refers to itself, or is past {_MAX_WEIGHT:,} items or {MAX_DEPTH} levels in all"
        )
    for child in children:
        weight += _weight(child, root, most - weight, depth_left - 1)
    return weight


def _pattern_weight(pattern: str) -> int:
    import jsonschema_rs

    if len(pattern) > _SMALL_PATTERN_BYTES:
        raise ValidationError("schema", f"has a pattern of over {_SMALL_PATTERN_BYTES:,} characters")
    small = jsonschema_rs.RegexOptions(size_limit=_SMALL_PATTERN_BYTES)
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern}, pattern_options=small)
    except ValueError:
        return _PATTERN_WEIGHT
    return _SMALL_PATTERN_WEIGHT


def _referred(root: dict[str, Any], reference: str) -> Any:
    match = _REFERENCE.fullmatch(reference)
    if not (match and isinstance(defined := root.get(match[1]), dict) and match[2] in defined):
        raise ValidationError("schema", f"refers to {reference!r:.80}, which is not one of its own #/$defs")
    return defined[match[2]]


def _fetch_nothing(uri: str) -> NoReturn:
    raise ValueError("a schema cannot refer to another")


def _clipped(text: str) -> str:
    return text if len(text) <= 600 else f"{text[:400]} … {text[-200:]}"
