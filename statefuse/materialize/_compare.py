"""The built-in ways to compare values. Each returns None for a value that it cannot parse.

Peers must agree on these, so they use no locale, and change only with the op format.
"""

import re
from collections.abc import Callable, Hashable
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any
from unicodedata import category, normalize

from statefuse.ops._times import parse_iso

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, len(name))
} | {"sept": 9}
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}",
        rf"{_DAY}[ -](?P<month>[a-z]+)\.?,?[ -]{_YEAR}",
        rf"(?P<month>[a-z]+)\.? {_DAY},? {_YEAR}",
    )
]
_NUMBER = re.compile(r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,4})?", re.ASCII)
# "7:10aDec 1" has a marker, and "7:10 Apr 1" has none.
_CLOCK = re.compile(
    r"""(?<![\d:]) (?<!\d[.,]) (?P<hour>\d\d?)
        (?: : (?P<minute>\d\d) (?::(?P<second>\d\d))? (?!\d) (?: ([ap])(?!pr|ug) | \ ([ap])(?:\.?m|\b) )?
          | (?:\.(?P<dotted>\d\d))? \ ? ([ap])\.?m\b )""",
    re.ASCII | re.VERBOSE,
)


def _text(value: Any) -> str | None:
    return " ".join(normalize("NFKC", value).casefold().split()) if isinstance(value, str) else None


def _number(value: Any) -> Decimal | None:
    text = repr(value) if type(value) in (int, float) else _text(value)
    if text is None or not _NUMBER.fullmatch(text):
        return None
    try:
        return Decimal(text.replace(",", ""))
    except InvalidOperation:
        return None


def _date(value: Any) -> date | None:
    text = _text(value) or ""
    if moment := parse_iso(text):
        return moment.date()
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if match is None:
        return None
    try:
        return date(int(match["year"]), _MONTHS.get(match["month"]) or int(match["month"]), int(match["day"]))
    except ValueError:
        return None


def _time(value: Any) -> tuple[int, int, int] | None:
    match = _CLOCK.search(_text(value) or "")
    if match is None:
        return None
    hour, minute, second = (
        int(match["hour"]),
        int(match["minute"] or match["dotted"] or 0),
        int(match["second"] or 0),
    )
    marker = match[4] or match[5] or match[7]
    if marker and hour <= 12:
        hour = hour % 12 + 12 * (marker == "p")
    return (hour, minute, second) if hour < 24 and minute < 60 and second < 60 else None


def _datetime(value: Any) -> Hashable:
    return parse_iso(value) if isinstance(value, str) else None


def _word_set(value: Any) -> frozenset[str] | None:
    texts = [_text(item) for item in (value if isinstance(value, list) else [value])]
    if None in texts:
        return None
    # Vowel signs in Indic scripts are marks, not letters, and belong to their word.
    letters = "".join(char if category(char)[0] in "LM" else " " for char in " ".join(filter(None, texts)))
    return frozenset(word for word in letters.split() if len(word) > 1) or None


PARSERS: dict[str, Callable[[Any], Hashable]] = {
    "text": _text,
    "number": _number,
    "date": _date,
    "time": _time,
    "datetime": _datetime,
    "word_set": _word_set,
}
