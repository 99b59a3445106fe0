"""Reading a request's JSON or query into its shape."""

from typing import TypeVar
from urllib.parse import parse_qs

import msgspec

from statefuse.errors import ValidationError

T = TypeVar("T")

_REPEATABLE = {"status"}


def parse_body(body: bytes, shape: type[T]) -> T:
    """Read JSON."""
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValidationError("body", str(error)) from None


def parse_query(query: bytes, shape: type[T]) -> T:
    """Read a query string. Bytes that are not UTF-8 are refused, as replacing them would name another key."""
    try:
        given = parse_qs(query.decode(), keep_blank_values=True, errors="strict")
        fields = {name: each if name in _REPEATABLE or each[1:] else each[0] for name, each in given.items()}
        return msgspec.convert(fields, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ValidationError("query", str(error)) from None
