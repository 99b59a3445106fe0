"""Times. Inside ops they are whole microseconds since 1970 in UTC."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone

import msgspec

from statefuse.errors import ValidationError
from statefuse.values._quoting import glimpse

Time = str | date | datetime
Duration = timedelta | float | str

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min.replace(tzinfo=timezone.utc) - _EPOCH) // _MICROSECOND
LATEST = (datetime.max.replace(tzinfo=timezone.utc) - _EPOCH) // _MICROSECOND

# `datetime.fromisoformat` accepts different text on each Python version, and replicas must agree.
_ISO_8601 = re.compile(
    r"""(\d{4}) (?P<dash>-?) (\d\d) (?P=dash) (\d\d)
        (?: [T\ ] (\d\d) (?: :?(\d\d) (?: :?(\d\d) (?:[.,](\d+))? )? )?
            \ ? (?: Z | ([+-]) (\d\d) (?: :?([0-5]\d) )? )? )?""",
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_DURATION = re.compile(
    r"(\d{1,12}(?:\.\d{1,6})?) ?([smhdw]?|(?:sec|second|min|minute|hr|hour|day|week)s?)", re.ASCII
)
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}


def duration_micros(duration: object, field: str) -> int:
    """Read a `timedelta`, a number of seconds, or text such as `8h` or `PT8H`. It must be positive."""
    if isinstance(duration, str) and (match := _DURATION.fullmatch(duration.strip())):
        duration = float(match[1]) * _SECONDS[match[2][:1]]
    try:
        micros = msgspec.convert(duration, timedelta, strict=False) // _MICROSECOND
    except (msgspec.ValidationError, UnicodeError):
        micros = 0
    if not 0 < micros <= LATEST // 8:
        problem = "must be more than 0 and at most 1,000 years, in seconds or like 90s, 15m, 8h, 30d or 2w"
        raise ValidationError(field, problem)
    return micros


def parse_iso(text: str) -> datetime | None:
    """Read an ISO 8601 date or time, in its own zone or else UTC. Return None if it is not one."""
    match = _ISO_8601.fullmatch(text.strip())
    if match is None:
        return None
    year, _, month, day, hour, minute, second, fraction, sign, zone_hour, zone_minute = match.groups("0")
    offset = timedelta(hours=int(zone_hour), minutes=int(zone_minute))
    try:
        zone = timezone(-offset if sign == "-" else offset)
        microsecond = int(fraction[:6].ljust(6, "0"))
        return datetime(
            int(year), int(month), int(day), int(hour), int(minute), int(second), microsecond, zone
        )
    except ValueError:
        return None


def to_micros(time: object, field: str) -> int:
    """Read ISO 8601 text, a `date` or a `datetime`. One without a zone is UTC."""
    moment = parse_iso(time) if isinstance(time, str) else time
    if not isinstance(moment, date):
        raise ValidationError(field, f"{glimpse(time, 60)} is not a time; write it like 2026-04-10T09:30:00Z")
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    if moment.utcoffset() is None:
        moment = moment.replace(tzinfo=timezone.utc)
    micros = (moment - _EPOCH) // _MICROSECOND
    if not EARLIEST <= micros <= LATEST:
        raise ValidationError(field, "is outside the years 1 to 9999 in UTC")
    return micros


def to_optional_micros(time: object, field: str) -> int | None:
    """Like `to_micros`, but let None through."""
    return None if time is None else to_micros(time, field)


def to_datetime(micros: int) -> datetime:
    """Return the instant as a `datetime` in UTC."""
    return _EPOCH + timedelta(0, 0, micros)


def to_optional_datetime(micros: int | None) -> datetime | None:
    """Like `to_datetime`, but let None through."""
    return None if micros is None else to_datetime(micros)


@dataclass(frozen=True, init=False)
class ValidityInterval:
    """When a claim holds: from `valid_from` up to, but not at, `valid_until`. None leaves an end open."""

    valid_from: datetime | None = None
    valid_until: datetime | None = None

    def __init__(self, valid_from: Time | None = None, valid_until: Time | None = None) -> None:
        start = to_optional_micros(valid_from, "valid_from")
        end = to_optional_micros(valid_until, "valid_until")
        check_interval(start, end)
        object.__setattr__(self, "valid_from", to_optional_datetime(start))
        object.__setattr__(self, "valid_until", to_optional_datetime(end))


def check_interval(start: int | None, end: int | None) -> None:
    """Refuse an interval that holds no instant."""
    if start is not None and end is not None and end <= start:
        raise ValidationError("valid_until", "must be later than valid_from")
