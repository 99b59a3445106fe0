"""Finding emails, phone numbers, card numbers and credentials in text. Every pattern runs in linear time."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

MASK = "[credential withheld]"

_CREDENTIAL = re.compile(
    r"""(?:(?<![A-Za-z0-9-])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))(?:    # after a break, also an escaped one
          sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}                 # OpenAI, Anthropic; not a lower-case slug
        | [sr]k_(?:live|test)_[A-Za-z0-9]{16,}                  # Stripe
        | gh[opsur]_[A-Za-z0-9]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
        | xox[abeprs]-[A-Za-z0-9-]{10,}                         # Slack
        | (?:AKIA|ASIA)[0-9A-Z]{16}\b | AIza[\w-]{35}           # AWS, Google
        | (?:hf|npm|gsk)_[A-Za-z0-9]{30,} | pypi-[\w-]{50,}
        | sf_(?:[0-9a-f]{12}_)?[0-9a-f]{64}                     # our own
        | (?<!_)eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}           # JSON Web Token
        | -----BEGIN\ [A-Z ]{0,20}PRIVATE\ KEY-----[\s\S]*?(?:-----END\ [A-Z ]{0,20}PRIVATE\ KEY-----|\Z)
        )
      | (?<=[Bb]earer\ )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*
      | (?<=://)[^\s/:@]{0,100}:[^\s/@]{1,200}(?=@)             # the user and password of a URL
    """,
    re.VERBOSE | re.ASCII,
)
# Most text has none of these, and looking for them is many times quicker.
_HINT = re.compile(r"[-_@]|AKIA|ASIA|AIza|eyJ|earer ")
_EMAIL = re.compile(r"(?<![\w.%+-])[\w.%+-]{1,64}@(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}")
_PHONE = re.compile(
    r"""(?<![\w.+/-])(?:
          \+[1-9](?:[ .()-]{0,2}\d){7,14}                       # international
        | (?:1[ .-])?(?:\(\d{3}\)\ ?|\d{3}[ .-])\d{3}[ .-]\d{4} # North American
        | 0[1-9]\d{0,3}[ /-]\d{3,4}\ ?\d{3,4} | 0[1-9](?:[ .]\d\d){4}
        )(?![\w-]|\.\d)""",
    re.VERBOSE | re.ASCII,
)
_CARD = re.compile(
    r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d{4}[ -]?\d{4}[ -]?\d{4}|[ -]?\d{6}[ -]?\d{4,5})(?!\w)", re.ASCII
)


def _passes_luhn(text: str) -> bool:
    digits = [int(each) for each in reversed(text) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * each, 10)) for each in digits[1::2])) % 10 == 0


class Detector(NamedTuple):
    """Something to look for, and the label that it calls for."""

    name: str
    label: str
    pattern: re.Pattern[str]
    confirms: Callable[[str], bool] = bool


DETECTORS = (
    Detector("api_token", "secret", _CREDENTIAL),
    Detector("card_number", "financial", _CARD, _passes_luhn),
    Detector("email", "pii", _EMAIL),
    Detector("phone_number", "pii", _PHONE),
)


def detect(value: Any) -> Iterator[tuple[Detector, str]]:
    """Yield each detector that finds something anywhere in a JSON value, with its first find."""
    text = "\n".join(_texts(value))
    for detector in DETECTORS:
        if found := next(filter(detector.confirms, detector.pattern.findall(text)), None):
            yield detector, found
            text = detector.pattern.sub("\n", text)  # A URL's password is not an email too.


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _texts([*value, *value.values()])
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, str | int):
        yield str(value)


def masked(value: Any) -> Any:
    """Return a JSON value with `MASK` in the place of each credential."""
    if isinstance(value, str):
        return _CREDENTIAL.sub(MASK, value) if _HINT.search(value) else value
    if isinstance(value, dict):
        return {masked(name): masked(each) for name, each in value.items()}
    return list(map(masked, value)) if isinstance(value, list) else value
