"""Turning what was typed into what the library takes."""

import json
from collections.abc import Iterable
from typing import Any

from statefuse.errors import ValidationError
from statefuse.formats import unique_keys
from statefuse.memory import Memory
from statefuse.query import read_typed
from statefuse.reads import clean_short_id
from statefuse.runs import Stream
from statefuse.values import ValidityInterval
from statefuse.wording import ID_DIGITS


def read_value(text: str, as_json: bool, field: str = "value") -> Any:
    """Return `text` as typed, or the JSON that it spells."""
    if not as_json:
        return text
    try:
        return json.loads(text, object_pairs_hook=unique_keys)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValidationError(field, f"is not JSON ({error}); text needs double quotes") from None
    except ValueError as error:
        raise ValidationError(field, str(error)) from None


def value_for(memory: Memory, namespace: str, predicate: str | None, text: str, as_json: bool) -> Any:
    """Read a value as JSON if that was asked for, and otherwise by the predicate's schema."""
    return read_value(text, True) if as_json else read_typed(memory, namespace, predicate, text)


def read_context(pairs: list[str] | None) -> dict[str, Any] | None:
    """Read `name=text` and `name:=json` pairs."""
    context: dict[str, Any] = {}
    for pair in pairs or ():
        left, equals, text = pair.partition("=")
        name = left.removesuffix(":")
        if not name or not equals:
            raise ValidationError("context", f"{pair!r} must be a name and a value, like region=eu")
        if name in context:
            raise ValidationError("context", f"gives {name!r} twice; give each name once")
        context[name] = read_value(text, left.endswith(":"), "context")
    return context or None


def read_validity(valid_from: str | None, valid_until: str | None) -> ValidityInterval | None:
    """Return the interval, or None if neither end is given."""
    return None if valid_from is None and valid_until is None else ValidityInterval(valid_from, valid_until)


def read_step(stream: Stream, text: str | None) -> int | str | None:
    """Read `--step`. An id as it is shown may be all digits, and is longer than any step."""
    if text is None:
        return None
    step = (
        int(text) if text.isascii() and text.removeprefix("-").isdigit() and len(text) < ID_DIGITS else text
    )
    stream._line(step, "step")  # So that an error names the option.
    return step


def full_id(memory: Memory, short: str, field: str) -> str:
    """Return the id of the op that `short` is the start or end of."""
    try:
        return memory.op(short).op_id
    except ValidationError as error:
        raise ValidationError(field, error.problem) from None


def full_id_among(ids: Iterable[str], text: str, field: str) -> str:
    """Return the one of a conflict's candidates that `text` is the start or end of."""
    short = clean_short_id(text, field)
    matches = [each for each in ids if each.startswith(short) or each.endswith(short)]
    if len(matches) > 1:
        raise ValidationError(field, f"{short} matches {len(matches)} candidates; give the end of the id")
    if not matches:
        raise ValidationError(
            field, f"{short} is not one of the candidates; `statefuse conflicts STORE CONFLICT` lists them"
        )
    return matches[0]
