"""Names: the parts of a key, replica ids and labels."""

import re
from unicodedata import normalize

from statefuse.errors import ValidationError
from statefuse.values._json import clean_text
from statefuse.values._limits import MAX_NAME_BYTES

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def clean_name(name: object, field: str) -> str:
    """Return a key part, replica id or label in NFC."""
    if type(name) is str and name.isascii() and name.isprintable() and 0 < len(name) <= MAX_NAME_BYTES:
        return name
    text = normalize("NFC", clean_text(name, field))
    if not text:
        raise ValidationError(field, "must not be empty")
    if len(text.encode()) > MAX_NAME_BYTES:
        raise ValidationError(field, f"is longer than {MAX_NAME_BYTES} bytes")
    if control := _CONTROL.search(text):
        raise ValidationError(field, f"has the control character {control[0]!r}")
    return text


def optional_name(name: object, field: str) -> str | None:
    """Return what `clean_name` does, or None for None."""
    return None if name is None else clean_name(name, field)


def check_name(name: object, field: str) -> None:
    """Refuse a stored name that `clean_name` would refuse or change."""
    if clean_name(name, field) != name:
        raise ValidationError(field, "is not in Unicode NFC")
