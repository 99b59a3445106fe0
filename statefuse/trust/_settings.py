"""Reading the small files that people write by hand: keys, trust files and server settings."""

import os
from typing import TypeVar

import msgspec

from statefuse.errors import ValidationError

T = TypeVar("T")

_MAX_BYTES = 4 * 1024 * 1024


def read_settings(path: str | os.PathLike[str], field: str) -> str:
    """Return a file's text. It must be UTF-8: in a wrongly guessed encoding, a rule would match nothing."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ValidationError(field, f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(data) > _MAX_BYTES:
        raise ValidationError(field, f"{path} is larger than 4 MiB")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValidationError(field, f"{path}, line {line}: is not UTF-8; save the file as UTF-8") from None


def parse_toml(text: str, shape: type[T], path: object, field: str) -> T:
    """Read TOML into a typed shape. The error names the line or the setting."""
    try:
        return msgspec.toml.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValidationError(field, f"{path}: {error}") from None
