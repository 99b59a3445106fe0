"""The writes of the JSON API. A docstring here is also the route's description."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec

from statefuse.errors import OpCollisionError, ValidationError
from statefuse.ops import hash_idempotency_key
from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller
from statefuse.server._shapes import Written
from statefuse.upkeep import ErasureReport
from statefuse.values import clean_name

T = TypeVar("T")


def _keywords(request: shapes.Write) -> dict[str, Any]:
    """Return a request as the keywords of its call."""
    return {
        name: value.interval() if isinstance(value, shapes.Validity) else value
        for name, value in msgspec.structs.asdict(request).items()
        if value is not msgspec.UNSET
    }


def together(caller: Caller, write: Callable[[], T]) -> T:
    """Make several writes in one commit."""
    try:
        with caller.memory.batch():
            return write()
    except OpCollisionError:  # A retry may have raced its first try, whose ops it now finds.
        with caller.memory.batch():
            return write()


def part_key(request: shapes.Write, *part: object) -> str | None:
    """Return the idempotency key for a part of a request, if that has one."""
    if request.idempotency_key is None:
        return None
    return "/".join([hash_idempotency_key(request.idempotency_key).hex(), *map(str, part)])


def _keyed(part: Any, whole: shapes.Write, *place: object) -> Any:
    own = part.idempotency_key
    return msgspec.structs.replace(part, idempotency_key=part_key(whole, *place) if own is None else own)


def _claim(caller: Caller, request: shapes.NewClaim, call: Callable[..., str]) -> Written:
    keywords = _keywords(request)
    if not (inline := keywords.pop("evidence")):
        return Written(call(**keywords))
    # A claim's key is its namespace's own, so the keys of its evidence must be too.
    namespace = caller.namespace("write", request.namespace)

    def write() -> Written:
        cited = [add_evidence(caller, _keyed(e, request, namespace, n)).op_id for n, e in enumerate(inline)]
        return Written(call(**keywords | {"evidence_ids": [*(request.evidence_ids or ()), *cited]}))

    return together(caller, write)


def add_source(caller: Caller, request: shapes.NewSource) -> Written:
    """Record who or what evidence comes from."""
    return Written(caller.memory.add_source(**_keywords(request)))


def add_evidence(caller: Caller, request: shapes.NewEvidence) -> Written:
    """Record something that was seen, for claims to cite."""
    keywords = _keywords(request)
    source, call = keywords.pop("source"), partial(caller.memory.add_evidence, **keywords)
    if source is None:
        return Written(call())
    if request.source_id is not None:
        raise ValidationError("source", "cannot go with source_id; give one of them")
    source = _keyed(source, request, "source")
    return together(caller, lambda: Written(call(source_id=add_source(caller, source).op_id)))


def add_claim(caller: Caller, request: shapes.NewClaim) -> Written:
    """State that a key has a value. It stands beside the key's other claims, and may conflict."""
    return _claim(caller, request, caller.memory.add_claim)


def update_claim(caller: Caller, request: shapes.ClaimUpdate) -> Written:
    """Add a claim that replaces others. If they are in dispute, it must name them."""
    return _claim(caller, request, caller.memory.update_claim)


def retract_claim(caller: Caller, request: shapes.ClaimRetraction) -> Written:
    """Take a claim back for good. Given the id of a value retraction, withdraw that."""
    return Written(caller.memory.retract_claim(**_keywords(request)))


def retract_value(caller: Caller, request: shapes.ValueRetraction) -> Written:
    """Take back a key's claims of a value, also those to come from replicas that had not seen this."""
    return Written(caller.memory.retract_value(**_keywords(request)))


def declare_predicate(caller: Caller, request: shapes.NewRule) -> Written:
    """Say how the values of a predicate compare, and whether several may stand together."""
    return Written(caller.memory.declare_predicate(**_keywords(request)))


def add_derivation(caller: Caller, request: shapes.NewDerivation) -> Written:
    """Record that claims follow from others, so that they show as unsupported when an input falls."""
    return Written(caller.memory.add_derivation(**_keywords(request)))


def resolve(caller: Caller, request: shapes.Decision) -> Written:
    """Decide a conflict. A merge writes a claim, so it needs the write right too."""
    choice = _keywords(request)
    if (reviewer := choice.pop("reviewer")) is not None:
        choice["metadata"] = (request.metadata or {}) | {"reviewer": clean_name(reviewer, "reviewer")}
    return Written(
        caller.memory.resolve(choice.pop("conflict_id"), actor_id=caller.access.identity, **choice)
    )


def erase(caller: Caller, request: shapes.EraseRequest) -> ErasureReport:
    """Remove claims, the ops that quote them and the evidence that only they cite. It cannot be undone."""
    return caller.memory.erase(**_keywords(request))
