"""JSON values: what is allowed, and when two are equal."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from unicodedata import normalize

import msgspec

from statefuse.errors import ValidationError
from statefuse.values._limits import MAX_DEPTH, MAX_OP_BYTES

_LARGE = MAX_OP_BYTES - 50_000


def clean_text(text: object, field: str) -> str:
    """Return `text` as a plain `str` that UTF-8 can hold."""
    if not isinstance(text, str):
        raise ValidationError(field, f"must be text, not {type(text).__name__}")
    plain = text if type(text) is str else str.__str__(text)
    if not plain.isascii():
        try:
            plain.encode()
        except UnicodeEncodeError as error:
            raise ValidationError(field, f"has a lone surrogate at index {error.start}") from None
    return plain


def clean_optional_text(text: object, field: str) -> str | None:
    """Like `clean_text`, but let None through."""
    return None if text is None else clean_text(text, field)


def clean_value(value: object, field: str) -> Any:
    """Return a private copy of `value` made of plain JSON types."""
    if type(value) is str and value.isascii():
        return value
    return _Copier(field).copy(value, MAX_DEPTH)


def to_json(value: object, field: str) -> Any:
    """Like `clean_value`, but write models, dataclasses, dates, decimals, UUIDs and enums as JSON."""
    if type(value) is str and value.isascii():
        return value
    return _Converter(field).copy(value, MAX_DEPTH)


def clean_mapping(mapping: object, field: str) -> dict[str, Any]:
    """Like `clean_value`, for a JSON object. None is an empty one."""
    if mapping is None:
        return {}
    if not isinstance(mapping, Mapping):
        raise ValidationError(field, f"must be a dict, not {type(mapping).__name__}")
    cleaned: dict[str, Any] = clean_value(mapping, field)
    return cleaned


class _Copier:
    def __init__(self, field: str) -> None:
        self.field = field
        self.bytes_left = MAX_OP_BYTES  # An item or a character takes at least one.
        # A list that holds one list many times over is copied once, so its size shows at once.
        self.copied: dict[tuple[int, int], tuple[object, Any, int]] = {}

    def copy(self, value: object, depth_left: int) -> Any:
        if value is None or value is True or value is False:
            return value
        if isinstance(value, str):
            self.spend(len(value))
            return clean_text(value, self.field)
        if isinstance(value, int):
            if not -(2**63) <= value < 2**64:
                raise ValidationError(self.field, "has an integer beyond 64 bits; store it as text")
            return int(value)
        if isinstance(value, float):
            if not math.isfinite(value):
                raise ValidationError(self.field, f"has {value}, which JSON cannot hold")
            return float(value)
        if not isinstance(value, list | tuple | Mapping):
            return self.copy(self.convert(value), depth_left)
        if not depth_left:
            raise ValidationError(self.field, f"is nested deeper than {MAX_DEPTH} levels")
        if (before := self.bytes_left) > _LARGE:
            return self.items(value, depth_left)
        if seen := self.copied.get((id(value), depth_left)):
            self.spend(seen[2])
            return seen[1]
        copy = self.items(value, depth_left)
        self.copied[id(value), depth_left] = value, copy, before - self.bytes_left
        return copy

    def spend(self, size: int) -> None:
        self.bytes_left -= size
        if self.bytes_left < 0:
            raise ValidationError(self.field, "is larger than the 16 MiB that an op can hold")

    def items(self, value: Mapping[Any, Any] | Sequence[Any], depth_left: int) -> Any:
        self.spend(len(value))
        if isinstance(value, Mapping):
            return {self.key(key): self.copy(item, depth_left - 1) for key, item in value.items()}
        return [self.copy(item, depth_left - 1) for item in value]

    def convert(self, value: object) -> object:
        remedy = "; pass its isoformat()" if hasattr(value, "isoformat") else ""
        raise ValidationError(self.field, f"has a {type(value).__name__}, which is not JSON{remedy}")

    def key(self, key: object) -> str:
        if not isinstance(key, str):
            raise ValidationError(self.field, f"has a dict key that is {type(key).__name__}, not text")
        self.spend(len(key))
        return clean_text(key, self.field)


class _Converter(_Copier):
    def convert(self, value: object) -> object:
        from uuid import UUID

        known = date, time, timedelta, Decimal, UUID, Enum, msgspec.Struct
        if not (isinstance(value, known) or is_dataclass(value) or hasattr(value, "model_dump")):
            return super().convert(value)
        try:
            return msgspec.to_builtins(value, str_keys=True, order="deterministic", enc_hook=_dumped)
        except (TypeError, ValueError, RecursionError) as error:
            problem = f"has a {type(value).__name__} that cannot be written as JSON: {error}"
            raise ValidationError(self.field, problem) from None


def _dumped(model: Any) -> object:
    """Pydantic is known by its method, so that it need not be installed."""
    if not hasattr(model, "model_dump"):
        raise TypeError(f"{type(model).__name__} has no JSON form")
    return model.model_dump(mode="json", by_alias=True, round_trip=True)


def canonical(value: Any) -> Hashable:
    """Return something hashable that is equal exactly when the values are.

    `1 == 1.0`, `True != 1`, text compares in NFC, and dict order is ignored.
    """
    if isinstance(value, str):
        return value if value.isascii() else normalize("NFC", value)
    if isinstance(value, bool):
        return (bool, value)
    if isinstance(value, list | tuple):
        return (list, *map(canonical, value))
    if isinstance(value, dict):
        return frozenset((canonical(key), canonical(item)) for key, item in value.items())
    plain: Hashable = value
    return plain
