"""Reading a new value that a reviewer typed."""

import json
from collections.abc import Sequence
from typing import Any

from statefuse.errors import ValidationError
from statefuse.formats import unique_keys
from statefuse.materialize import Answer, Conflict
from statefuse.memory import Memory
from statefuse.session import session_of
from statefuse.wording import spelled


def typed_value(memory: Memory, conflict: Conflict | Answer, text: str) -> Any:
    """Return a conflict's new value, unless the predicate's rule can read a candidate and not this."""
    if not text.strip():
        raise ValidationError("new value", "is blank; if that is meant, put it in double quotes")
    value, rules = _like(text, conflict.values), session_of(memory).view().rules
    if (parse := rules.find(conflict.key.namespace, conflict.key.predicate).parse) and parse(value) is None:
        for rival in conflict.values:
            if parse(rival) is not None:
                problem = f"the rule for {conflict.key.predicate} cannot read {text!r:.60}"
                raise ValidationError("new value", f"{problem}; write it like {spelled(rival):.60}")
    return value


def _like(text: str, rivals: Sequence[Any]) -> Any:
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
