"""Putting memory into words, alike for terminals, reports and prompts. No I/O."""

from statefuse.wording._invisible import escaped, escaped_json
from statefuse.wording._phrases import (
    ID_DIGITS,
    brief,
    clipped,
    counted,
    first_few,
    moment,
    recorded,
    short,
    size_text,
    spelled,
    spelled_within,
)

__all__ = [
    "ID_DIGITS",
    "brief",
    "clipped",
    "counted",
    "escaped",
    "escaped_json",
    "first_few",
    "moment",
    "recorded",
    "short",
    "size_text",
    "spelled",
    "spelled_within",
]
