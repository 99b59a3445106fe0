"""The writes of the JSON API. A docstring here is also the route's description."""

from typing import Any

import msgspec

from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller
from statefuse.server._shapes import Written
from statefuse.upkeep import ErasureReport


def _keywords(request: shapes.Write) -> dict[str, Any]:
    """Return a request as the keywords of its call."""
    return {
        name: value.interval() if isinstance(value, shapes.Validity) else value
        for name, value in msgspec.structs.asdict(request).items()
        if value is not msgspec.UNSET
    }


def add_source(caller: Caller, request: shapes.NewSource) -> Written:
    """Record who or what evidence comes from."""
    return Written(caller.memory.add_source(**_keywords(request)))


def add_evidence(caller: Caller, request: shapes.NewEvidence) -> Written:
    """Record something that was seen, for claims to cite."""
    return Written(caller.memory.add_evidence(**_keywords(request)))


def add_claim(caller: Caller, request: shapes.NewClaim) -> Written:
    """State that a key has a value. It stands beside the key's other claims, and may conflict."""
    return Written(caller.memory.add_claim(**_keywords(request)))


def update_claim(caller: Caller, request: shapes.ClaimUpdate) -> Written:
    """Add a claim that replaces others. If they are in dispute, it must name them."""
    return Written(caller.memory.update_claim(**_keywords(request)))


def retract_claim(caller: Caller, request: shapes.ClaimRetraction) -> Written:
    """Take a claim back for good. Given the id of a value retraction, withdraw that."""
    return Written(caller.memory.retract_claim(**_keywords(request)))


def retract_value(caller: Caller, request: shapes.ValueRetraction) -> Written:
    """Take back a key's claims of a value, also those to come from replicas that had not seen this."""
    return Written(caller.memory.retract_value(**_keywords(request)))


def resolve(caller: Caller, request: shapes.Decision) -> Written:
    """Decide a conflict. A merge writes a claim, so it needs the write right too."""
    choice = _keywords(request)
    return Written(
        caller.memory.resolve(choice.pop("conflict_id"), actor_id=caller.access.identity, **choice)
    )


def erase(caller: Caller, request: shapes.EraseRequest) -> ErasureReport:
    """Remove claims, the ops that quote them and the evidence that only they cite. It cannot be undone."""
    return caller.memory.erase(**_keywords(request))
