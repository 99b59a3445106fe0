"""Reading each field of a claim from a cell or a JSON value. Faults raise `ValidationError`."""

import math
import re
from decimal import Decimal
from typing import Any

from statefuse.errors import ValidationError
from statefuse.formats._json import Typed, parse_json
from statefuse.ops.kinds import CLAIM_KINDS, ClaimKind
from statefuse.values import clean_mapping, clean_name, clean_text, glimpse

_MAX_EVIDENCE = 10_000
_NUMBER = re.compile(r"(\d{1,30}(?:[.,]\d*)?|[.,]\d+)(e[+-]?\d{1,3})?\s*(%?)", re.ASCII | re.IGNORECASE)
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def text_of(cell: object, field: str) -> str:
    """Read text. A JSON number, such as an id, becomes text as it was typed."""
    if type(cell) is str and cell.isascii():
        return cell
    if isinstance(cell, Typed):
        return cell.text
    if type(cell) is int or (isinstance(cell, float) and math.isfinite(cell)):
        return repr(cell)
    return clean_text(cell, field)


def name_of(cell: object, field: str) -> str:
    """Read a key part or a label."""
    return clean_name(cell if type(cell) is str else text_of(cell, field), field)


def confidence_of(cell: object) -> float:
    """Read 0.8, `0,8` or `80%`. Between 0 and 1, a comma can only be a decimal one."""
    number = cell
    if isinstance(cell, str) and (match := _NUMBER.fullmatch(cell.strip())):
        number = float(Decimal(match[1].replace(",", ".") + (match[2] or "")).scaleb(-2 if match[3] else 0))
    if isinstance(number, bool) or not isinstance(number, int | float) or not 0 <= number <= 1:
        raise ValidationError("confidence", f"must be from 0 to 1, such as 0.8 or 80%, not {glimpse(cell)}")
    return float(number)


def kind_of(cell: object) -> ClaimKind:
    """Read a kind in any case."""
    for kind in CLAIM_KINDS:
        if isinstance(cell, str) and cell.strip().lower() == kind:
            return kind
    raise ValidationError("kind", f"must be one of {', '.join(CLAIM_KINDS)}, not {glimpse(cell)}")


def flag_of(cell: object, field: str) -> bool:
    """Read yes or no."""
    if (flag := _FLAGS.get(str(cell).strip().lower())) is None:
        raise ValidationError(field, f"must be true or false, not {glimpse(cell)}")
    return flag


def mapping_of(cell: object, field: str) -> dict[str, Any]:
    """Read a JSON object, or text that holds one."""
    if isinstance(cell, str) and not cell.lstrip().startswith("{"):
        raise ValidationError(
            field, f'must be JSON like {{"a": "b"}}, not {glimpse(cell)}; or skip the column'
        )
    return clean_mapping(_parsed(cell, field), field)


def labels_of(cell: object) -> list[str]:
    """Read a JSON list, or text with commas or semicolons between the labels."""
    if isinstance(cell, str) and not cell.lstrip().startswith("["):
        cell = [label.strip() for label in re.split("[,;]", cell) if label.strip()]
    labels = _parsed(cell, "labels")
    if not isinstance(labels, list):
        raise ValidationError("labels", f"must be a list of text, not {glimpse(cell)}")
    return sorted({name_of(label, "labels") for label in labels})


def citations_of(
    source: object, evidence: object, default: str | None
) -> list[tuple[str | None, str | None]]:
    """Pair sources, or else the `default` one, with evidence. Either may be a list, to cite several."""
    if not isinstance(source, list) and not isinstance(evidence, list):
        name = _optional_text(source, "source")
        return [(name or default or name, _optional_text(evidence, "evidence"))]
    count = max([1, *(len(cell) for cell in (source, evidence) if isinstance(cell, list))])
    if count > _MAX_EVIDENCE:
        raise ValidationError("evidence", f"has more than {_MAX_EVIDENCE:,} items")
    sources = [name or default or name for name in _texts(source, "source", count)]
    return list(zip(sources, _texts(evidence, "evidence", count), strict=True))


def _optional_text(cell: object, field: str) -> str | None:
    return None if cell is None else text_of(cell, field)


def _texts(cell: object, field: str, count: int) -> list[str | None]:
    items = (cell or [None] * count) if isinstance(cell, list) else [cell] * count
    if len(items) != count:
        raise ValidationError(field, f"has {len(items)} items; source and evidence must have equally many")
    return [_optional_text(item, field) for item in items]


def _parsed(cell: object, field: str) -> object:
    try:
        return parse_json(cell) if isinstance(cell, str) else cell
    except ValueError as error:
        raise ValidationError(field, str(error)) from None
