"""Keeping stored text from acting on a terminal or a prompt, or from hiding in it."""

import json
import re

# Controls, lone surrogates, and the invisible characters that reorder or hide text. Joiners stay,
# as emoji and many scripts need them.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ud800-\udfff\ufeff"
    r"\U000e0000-\U000e007f]"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7e]")


def escaped(text: str, keep: str = "") -> str:
    """Return `text` with what is unsafe, and not in `keep`, written as in a Python string."""
    return _UNSAFE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def escaped_json(text: str, *, ascii_only: bool = False) -> str:
    """Return JSON that means the same, with what is unsafe, or all that is not ASCII, escaped."""
    pattern = _NOT_ASCII if ascii_only else _UNSAFE
    # A line break in JSON is layout: inside a string it is escaped already.
    return pattern.sub(lambda match: "\n" if match[0] == "\n" else json.dumps(match[0])[1:-1], text)
