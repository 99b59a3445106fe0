"""How ids, values, times and the scope of a claim are put into words, for people and for prompts."""

import json
from datetime import datetime, time
from typing import Any

# An op's id starts with its time, so only its end tells it from its neighbours.
ID_DIGITS = 12


def short(full_id: str) -> str:
    """Return the form of an id that is shown, and that every command takes."""
    return full_id[-ID_DIGITS:]


def counted(count: int, noun: str) -> str:
    """Return `1 op` or `2,000 ops`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spelled(value: Any) -> str:
    """Return a value as JSON, so that `5` and `"5"` look different."""
    return json.dumps(value, ensure_ascii=False)


def clipped(text: str, length: int) -> str:
    """Return a text, or if it is longer than `length` its start and three dots."""
    return text if len(text) <= length else f"{text[: length - 3]}..."


def spelled_within(value: Any, length: int) -> str:
    """Return a value as JSON. A long one is cut and spelled as text, as cut JSON would leave a quote open."""
    text = value if isinstance(value, str) else spelled(value)
    return spelled(clipped(text, length) if len(text) > length else value)


def moment(at: datetime) -> str:
    """Return a time in UTC, as a date if it is midnight."""
    return at.date().isoformat() if at.time() == time() else at.isoformat().replace("+00:00", "Z")


_BRIEF = 80
_LISTED = 5


def size_text(size: int) -> str:
    """Return `512 bytes`, `4.1 kB` or `1,200.0 MB`."""
    if size < 1000:
        return counted(size, "byte")
    return f"{size / 1e3:.1f} kB" if size < 1e6 else f"{size / 1e6:,.1f} MB"


def brief(text: str) -> str:
    """Return the start of a text that is too long for a table."""
    return clipped(text, _BRIEF)


def first_few(names: list[str], most: int = _LISTED) -> str:
    """Return `a, b, c, d, e and 7 more`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def recorded(at: datetime) -> str:
    """Return when an op was written, to the minute, in UTC."""
    return f"{at:%Y-%m-%d %H:%M}"
