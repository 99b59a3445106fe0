"""Reading dates as people write them, and finding out whether the day or the month comes first."""

import re

from statefuse.errors import ValidationError
from statefuse.values import glimpse, parse_iso

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_CLOCK = r"(?:,?[ T](?P<hour>\d\d?)(?P<rest>:\d\d.*?)(?:[ \u202f]?(?P<half>[AaPp])\.?[Mm]\.?)?)?"


def _dates(*days: str) -> list[re.Pattern[str]]:
    return [re.compile(day + _CLOCK, re.ASCII) for day in days]


_CLEAR = _dates(
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)[ -](?P<month>[A-Za-z]{3,9})\.?[ -](?P<year>\d{4})",
    r"(?P<month>[A-Za-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
)
_PATTERNS = {
    True: _CLEAR + _dates(r"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})"),
    False: _CLEAR + _dates(r"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.](?P<year>\d{4})"),
}
_EITHER = re.compile(r"\s*(\d\d?)[-/](\d\d?)[-/]\d{4}\b", re.ASCII)


def orders_of(cell: object) -> set[bool]:
    """Return the values of `day_first` that fit a date, or nothing if it reads the same by both."""
    match = _EITHER.match(cell) if isinstance(cell, str) else None
    if not match or (first := int(match[1])) == (second := int(match[2])):
        return set()
    return {day_first for day_first, month in ((True, second), (False, first)) if month <= 12}


def time_of(cell: object, field: str, day_first: bool | None) -> str:
    """Return a time in ISO 8601, or raise `ValidationError` unless it has just one reading."""
    text = cell.strip() if isinstance(cell, str) else ""
    if parse_iso(text):
        return text
    orders = orders_of(text)
    if orders and day_first not in orders:
        if day_first is None:
            problem = "could have the day or the month first; say which, with --day-first or --month-first"
        else:
            problem = f"cannot have the {'day' if day_first else 'month'} first, as the other dates do"
        raise ValidationError(field, f"{glimpse(cell, 60)} {problem}")
    for pattern in _PATTERNS[day_first is not False]:
        if (match := pattern.fullmatch(text)) and parse_iso(iso := _to_iso(match)):
            return iso
    raise ValidationError(
        field, f"{glimpse(cell, 60)} is not a time; write it like 2026-04-30 or 2026-04-30T09:30:00Z"
    )


def _to_iso(match: re.Match[str]) -> str:
    month, hour = match["month"].lower(), match["hour"]
    month = next((str(number) for number, name in enumerate(_MONTHS, 1) if name.startswith(month)), month)
    if match["half"] and int(hour) <= 12:
        hour = int(hour) % 12 + 12 * (match["half"] in "Pp")
    clock = "" if hour is None else f"T{hour:0>2}{match['rest']}"
    return f"{match['year']}-{month:0>2}-{match['day']:0>2}{clock}"
