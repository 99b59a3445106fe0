"""Several writes in one request. A docstring here is also the route's description."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import replace

from statefuse.errors import OpCollisionError, UsageError, ValidationError
from statefuse.server import _shapes as shapes
from statefuse.server import _writing
from statefuse.server._caller import Caller

W = TypeVar("W", bound=shapes.Write)

_REFERENCE = re.compile(r"\$([0-9]{1,9})")
_ID_FIELDS = (
    "source_id",
    "evidence_ids",
    "replaces",
    "claim_id",
    "input_claim_ids",
    "output_claim_ids",
    "evidence",
)


def write_batch(caller: Caller, request: shapes.BatchRequest) -> shapes.BatchWritten:
    """Commit several writes together, or none. In place of an id, `$0` stands for that of the first write."""
    return _writing.together(caller, lambda: _write_all(caller, request))


def _write_all(caller: Caller, request: shapes.BatchRequest) -> shapes.BatchWritten:
    ids: list[str] = []
    were_new: set[bool] = set()
    drafted = caller.session.writer.reading().entries
    for index, given in enumerate(request.writes):
        call: Callable[[Caller, Any], shapes.Written] = getattr(_writing, str(given.__struct_config__.tag))
        key, before = _writing.part_key(request, index), len(drafted)
        inherits = given.idempotency_key is None and key is not None
        try:
            write = _with_ids(replace(given, idempotency_key=key) if inherits else given, ids)
            ids.append(call(caller, write).op_id)
        except ValidationError as error:
            if error.field != "trust":  # That is the server's own file.
                error.field = f"writes[{index}].{error.field}"
            raise
        except UsageError as error:
            error.args = (f"writes[{index}]: {error}",)
            raise
        if inherits:
            were_new.add(len(drafted) > before)
    if len(were_new) > 1:
        raise OpCollisionError("the batch's idempotency key was used for other writes")
    return shapes.BatchWritten(ids)


def _with_ids(write: W, ids: list[str]) -> W:
    def filled(given: Any, field: str) -> Any:
        if isinstance(given, list):
            return [filled(each, field) for each in given]
        if isinstance(given, shapes.Write):
            return _with_ids(given, ids)
        if not (isinstance(given, str) and (match := _REFERENCE.fullmatch(given))):
            return given
        if int(match[1]) >= len(ids):
            raise ValidationError(field, f"{given} is not an earlier write of the batch")
        return ids[int(match[1])]

    named = (field for field in _ID_FIELDS if field in write.__struct_fields__)
    return replace(write, **{field: filled(getattr(write, field), field) for field in named})
