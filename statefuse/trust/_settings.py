"""Reading the small files that people write by hand: keys, trust files and server settings."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from typing import TypeVar

import msgspec

from statefuse.errors import ValidationError

T = TypeVar("T")

_MAX_BYTES = 4 * 1024 * 1024


def read_settings(path: str | os.PathLike[str], field: str) -> str:
    """Return a file's text, however an editor saved it."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ValidationError(field, f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    if len(data) > _MAX_BYTES:
        raise ValidationError(field, f"{path} is larger than 4 MiB")
    wide = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    for encoding in ["utf-16"] if wide else ["utf-8-sig", "cp1252"]:
        try:
            return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            continue
    raise ValidationError(field, f"{path} is not text; save it as UTF-8")


def parse_toml(text: str, shape: type[T], path: object, field: str) -> T:
    """Read TOML into a typed shape. The error names the line or the setting."""
    try:
        return msgspec.toml.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValidationError(field, f"{path}: {error}") from None
