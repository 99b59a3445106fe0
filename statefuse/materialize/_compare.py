"""The built-in ways to compare values. Each returns None for a value that it cannot parse.

Peers must agree on these, so they use no locale, and change only with the op format.
"""

import re
from collections.abc import Callable, Hashable
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any
from unicodedata import category, normalize

from statefuse.values import canonical, parse_iso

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


_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_EMAIL = re.compile(r"(?:mailto:)?<?([^\s@<>:]{1,64}@[^\s@<>]{1,255})(?<!\.)>?")
_DIALLED = re.compile(r"(?:tel:)?(\+?[\d ().-]{5,30})", re.ASCII)
# Without a country code, only shapes that are unlikely to be anything else.
_SURELY_DIALLED = re.compile(
    r"(?:tel:|\(?\+).*|\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4}|\(?0\d{1,4}\)?(?:[ -]\d{2,8}){2,4}", re.ASCII
)
# A number that can be written back as it stands: `007` and `1.10` say more than their values do.
_PLAIN_NUMBER = re.compile(r"[+-]?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d*[1-9])?", re.ASCII)
_CODES = "usd eur gbp jpy cny chf cad aud nzd inr brl mxn sek nok dkk pln czk huf krw sgd hkd zar ils aed"
_CURRENCIES = {code: code for code in _CODES.split()} | {
    name: code
    for code, names in {
        "usd": "$ us$ dollar dollars",
        "eur": "€ euro euros",
        "gbp": "£",
        "inr": "₹",
        "¥": "¥",
    }.items()
    for name in names.split()
}
_SCALES = {"k": 3, "thousand": 3, "m": 6, "million": 6, "bn": 9, "billion": 9}
_CURRENCY = "|".join(map(re.escape, _CURRENCIES))
_AMOUNT = r"-?(?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)(?:\.\d{1,2})?"
_MONEY = re.compile(rf"(-?)({_CURRENCY})? ?({_AMOUNT}) ?({'|'.join(_SCALES)})? ?({_CURRENCY})?", re.ASCII)
# A hyphen that is a sign, that ends a word, or that stands between digits, means something.
_JOINER = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W_])|(?<=\d)[-_](?=[^\W\d_])")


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


def _boolean(value: Any) -> bool | None:
    return value if isinstance(value, bool) else _TRUTHS.get(_text(value) or "")


def _email(value: Any) -> str | None:
    match = _EMAIL.fullmatch(_text(value) or "")
    return match[1] if match else None


def _phone(value: Any) -> str | None:
    match = _DIALLED.fullmatch((_text(value) or "").replace("(+", "+"))
    if match is None or len(digits := re.sub(r"\D", "", match[1])) < 5:
        return None
    if not match[1].startswith("+"):
        return digits  # Its country is not known.
    import phonenumbers

    try:
        # Only the layout is read. Which numbers exist changes with the library's data, and peers must agree.
        number = phonenumbers.format_number(phonenumbers.parse(match[1]), phonenumbers.PhoneNumberFormat.E164)
    except phonenumbers.NumberParseException:
        return None
    # North American numbers are usually written without their +1, and with no trunk prefix in its place.
    return number[2:] if re.fullmatch(r"\+1[2-9]\d{9}", number) else number


def _money(value: Any) -> tuple[str, Decimal] | None:
    if not (match := _MONEY.fullmatch(_text(value) or "")):
        return None
    sign, before, amount, scale, after = match.groups()
    if sign and amount.startswith("-"):
        return None
    named = [after] if before == "$" and after else [each for each in (before, after) if each]
    currencies = {_CURRENCIES[each] for each in named}
    exact = Decimal(f"{sign}{amount.replace(',', '')}e{_SCALES.get(scale, 0)}")
    return (currencies.pop(), exact) if len(currencies) == 1 else None


def _auto(value: Any) -> Hashable:
    """Read a value as the one thing that it surely is, and otherwise as text."""
    if isinstance(value, list):
        return "list", *map(_auto, value)
    if isinstance(value, dict):
        return "dict", frozenset((canonical(name), _auto(item)) for name, item in value.items())
    if (truth := _boolean(value)) is not None:
        return "boolean", truth
    if not isinstance(value, str):
        return "number", None if value is None else Decimal(
            int(value) if value == int(value) else repr(value)
        )
    # NFKC would turn 10² into 102.
    has_raised_digits = not value.isascii() and any(category(char) == "No" for char in value)
    text = " ".join(normalize("NFC" if has_raised_digits else "NFKC", value).casefold().split())
    if has_raised_digits:
        return "text", text
    is_long = sum(map(str.isdigit, text)) >= 9
    if is_long and _SURELY_DIALLED.fullmatch(text) and (phone := _phone(text)):
        return "phone", phone
    if _PLAIN_NUMBER.fullmatch(text):
        return "number", _number(text)
    if len(text) > len("2026-04-10") and (instant := parse_iso(text)):
        return "datetime", instant
    for name in "money", "email", "date":
        if (parsed := PARSERS[name](text)) is not None:
            return name, parsed
    return "text", text if "/" in text else _JOINER.sub(" ", text).removesuffix(".")


PARSERS: dict[str, Callable[[Any], Hashable]] = {
    "text": _text,
    "number": _number,
    "date": _date,
    "time": _time,
    "datetime": _datetime,
    "word_set": _word_set,
    "boolean": _boolean,
    "email": _email,
    "phone": _phone,
    "money": _money,
    "auto": _auto,
}
