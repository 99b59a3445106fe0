"""A payload as JSON."""

from typing import Any

from statefuse._extras import needing
from statefuse.errors import ValidationError
from statefuse.integrations._keyed import report_not_carried
from statefuse.ops import encode
from statefuse.values import clean_value

with needing("weaveflow"):
    from weaveflow import Payload, PortSchema

NOT_CARRIED = "statefuse_not_carried"

# An event has the value and the metadata of two payloads, and must fit in an op.
_MAX_MIB = 3


def as_payload(value: object, port: PortSchema) -> Payload:
    """Wrap a raw value, as Weaveflow does."""
    return value if isinstance(value, Payload) else Payload(port.type, value)


def described(payload: Payload, whose: str) -> dict[str, Any]:
    """Return a copy of a payload, which an agent cannot change later. A stream is left unread."""
    kind = str(getattr(payload.type, "value", payload.type))
    fields = {"type": kind, "value": _carried(payload.value, whose)}
    if payload.metadata:
        fields["metadata"] = _carried(payload.metadata, f"the metadata of {whose}")
    return fields


def _carried(value: object, what: str) -> Any:
    try:
        ((copy,),) = clean_value([[value]], what)  # It lies two levels down in an event.
        if len(encode(copy)) > _MAX_MIB * 1024 * 1024:
            raise ValidationError(what, f"is larger than {_MAX_MIB} MiB")
    except ValidationError as error:
        report_not_carried(f"{what}: it {error.problem}")
        return {NOT_CARRIED: error.problem}
    return copy
