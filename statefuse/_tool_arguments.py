"""Reading a tool's arguments as models and their clients send them, going by the arguments' types.

They fill what is optional with whatever means "nothing", and send one JSON type for another. What has
one reading is read, and the rest is refused.
"""

import ast
import json
import re
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from statefuse.errors import ValidationError

T = TypeVar("T", bound=msgspec.Struct)

_NOTHING = re.compile(r"""\s*(|null|none|nil|undefined|n/a|""|''|\[\s*\]|\{\s*\})\s*""", re.IGNORECASE)
_LONGEST_LITERAL = 10_000  # Python's parser needs far more memory than JSON's.

_type_of = cache(types.type_info)


def read_arguments(arguments: dict[str, Any], shape: type[T]) -> tuple[T, list[str]]:
    """Return a call's arguments as `shape`, and the names of those that it has no field for.

    Raises:
        ValidationError: An argument is missing, or cannot be read as its type.
    """
    try:
        known, unknown = _fields(arguments, _type_of(shape))
        return msgspec.convert(known, shape, strict=False), unknown
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise ValidationError("arguments", str(error)) from None


def means_nothing(value: object) -> bool:
    """Tell whether a value is one of the ways to say that there is none."""
    if isinstance(value, list):
        return all(map(means_nothing, value))
    return bool(_NOTHING.fullmatch(value)) if isinstance(value, str) else value is None or value == {}


def unwrapped(value: Any) -> Any:
    """Return what a text holds, if that is JSON or a Python literal, or else the value itself."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        if len(value) <= _LONGEST_LITERAL and value.lstrip().startswith(("[", "{", "True", "False")):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return ast.literal_eval(value.strip())
    return value


def _fields(given: dict[str, Any], shape: Any) -> tuple[dict[str, Any], list[str]]:
    fields = {_plain_name(field.encode_name): field for field in shape.fields}
    known: dict[str, Any] = {}
    unknown = []
    for name, value in given.items():
        if (field := fields.get(_plain_name(name))) is None:
            unknown.append(name)
            continue
        wanted = _bare(field.type)
        read = _read(value, wanted)
        is_given = field.required or not _is_filler(read, wanted)
        if is_given and known.setdefault(field.encode_name, read) is not read:
            raise ValidationError(field.encode_name, "is given twice, under two spellings")
    return known, unknown


def _plain_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _bare(wanted: types.Type) -> types.Type:
    """Return a type without its description, and without None as an alternative."""
    if isinstance(wanted, types.Metadata):
        return _bare(wanted.type)
    if isinstance(wanted, types.UnionType):
        others = [each for each in wanted.types if not isinstance(each, types.NoneType)]
        return _bare(others[0]) if len(others) == 1 else wanted
    return wanted


def _is_filler(value: object, wanted: types.Type) -> bool:
    """False and 0 stand for nothing only where they could not be meant."""
    if value is False:
        return not isinstance(wanted, types.BoolType | types.AnyType | types.UnionType)
    if value == 0 and isinstance(wanted, types.IntType):
        return (wanted.ge or 0) > 0
    return means_nothing(value)


def _read(value: Any, wanted: types.Type) -> Any:
    match wanted:
        case types.ListType():
            return _items(value, _bare(wanted.item_type))
        case types.DictType() if isinstance(entries := unwrapped(value), dict):
            return {name: each for name, each in entries.items() if each not in (None, "")}
        case types.StructType() if isinstance(entries := unwrapped(value), dict):
            return _fields(entries, wanted)[0]
        case types.AnyType() | types.UnionType():
            return value
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    match wanted, value:
        case types.StrType(), int() | float() if not isinstance(value, bool):
            return str(value).removesuffix(".0")  # Some clients hold every number as a float.
        case types.LiteralType(), str():
            return _choice(value, wanted.values)
        case types.EnumType(), str():
            return _choice(value, tuple(each.value for each in wanted.cls))
        case types.FloatType(), str() if percent := re.fullmatch(r"\s*(\d+(?:\.\d+)?) ?%\s*", value):
            return float(percent[1]) / 100
        case types.IntType() | types.FloatType() | types.BoolType(), str():
            return unwrapped(value)
    return value


def _items(value: Any, wanted: types.Type) -> Any:
    if value is False:
        return value
    if not isinstance(items := unwrapped(value), list):
        # Text that only looks like a list stays as it is, and is refused: as one label it would hide nothing.
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")) and not isinstance(items, dict):
            return value
        is_text = isinstance(value, str) and not isinstance(items, dict)
        items = [each.strip(" \t\n\"'") for each in value.split(",")] if is_text else [items]
    return [_read(each, wanted) for each in items if not means_nothing(each)]


def _choice(text: str, choices: tuple[Any, ...]) -> Any:
    return next((each for each in choices if _plain_name(str(each)) == _plain_name(text)), text)
