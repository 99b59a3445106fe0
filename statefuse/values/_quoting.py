"""Naming a bad argument in its error."""

import reprlib


def glimpse(given: object, width: int = 40) -> str:
    """Return the start of a `repr`. It is quick and does not fail, however large the thing is."""
    try:
        return (repr(given[:width]) if isinstance(given, str) else reprlib.repr(given))[:width]
    except ValueError:  # Python will not write out an integer of thousands of digits.
        return f"a huge {type(given).__name__}"
