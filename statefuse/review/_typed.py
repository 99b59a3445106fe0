"""Reading a new value that a reviewer typed."""

import json
from collections.abc import Sequence
from typing import Any

from statefuse.errors import ValidationError
from statefuse.formats._json import unique_keys


def typed_value(text: str, rivals: Sequence[Any]) -> Any:
    """Return text as typed if a rival is text, and otherwise as JSON. What is in double quotes is text."""
    if len(text) > 1 and text[0] in '"“„' and text[-1] in '"”“':  # Spreadsheets curl quotes.
        return text[1:-1]
    if any(isinstance(each, str) for each in rivals):
        return text
    try:
        return json.loads(
            text.lower() if text.lower() in ("true", "false") else text, object_pairs_hook=unique_keys
        )
    except (ValueError, RecursionError):
        example = json.dumps(rivals[0], ensure_ascii=False)
        problem = f"{text!r:.60} is not written like the others, such as {example:.60}"
        raise ValidationError("new value", f"{problem}; if it is text, put it in double quotes") from None
