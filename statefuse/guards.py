"""Guards to give to `Memory(guards=[...])`: one against credentials, and one against large claims."""

import msgspec

from statefuse.access import masked
from statefuse.errors import ValidationError
from statefuse.reads import Guard, ProposedClaim, check_count
from statefuse.values import MAX_OP_BYTES

__all__ = ["Guard", "ProposedClaim", "max_size", "no_credentials"]

_CONTENT = "value", "context", "metadata"


def no_credentials(*, mask: bool = False) -> Guard:
    """Return a guard that refuses API tokens, private keys and passwords in URLs.

    Args:
        mask: Write `[credential withheld]` in their place. One in a key or a label is still refused.
    """

    def guard(claim: ProposedClaim) -> ProposedClaim:
        said = {"key": list(claim.key), "labels": claim.labels} | {f: getattr(claim, f) for f in _CONTENT}
        cleaned = {field: clean for field, each in said.items() if (clean := masked(each)) != each}
        for field in cleaned:
            if not mask or field not in _CONTENT:
                raise ValidationError(field, "holds what looks like a credential; leave it out")
        return claim.replace(**cleaned)

    return guard


def max_size(max_bytes: int) -> Guard:
    """Return a guard that limits the bytes of JSON in a claim's value, context and metadata together.

    Raises:
        ValidationError: `max_bytes` is not from 1 to 16 MiB.
    """
    check_count(max_bytes, "max_bytes", MAX_OP_BYTES)

    def guard(claim: ProposedClaim) -> None:
        parts = [claim.value, *filter(None, [claim.context, claim.metadata])]
        if (size := sum(len(msgspec.json.encode(each)) for each in parts)) > max_bytes:
            raise ValidationError(
                "value", f"takes {size:,} bytes, and the limit is {max_bytes:,}; shorten it"
            )

    return guard
