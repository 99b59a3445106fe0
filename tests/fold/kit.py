"""Short ways to set up and read the situations that the fold's tests are about."""

import os
from datetime import datetime, timezone

from statefuse import Memory
from statefuse.ops._codec import build_op, decode_header
from statefuse.ops._header import SALT_BYTES, Role
from statefuse.ops._op import op_of
from statefuse.ops.kinds._claim import CLAIM, ClaimBody
from statefuse.ops.kinds._erasure import ERASURE, ErasureBody

KEY = ("shop", "door", "colour")
EU, US = {"region": "eu"}, {"region": "us"}


def replicas(names="ab"):
    return [Memory(replica_id=name) for name in names]


def in_year(year):
    return lambda: datetime(year, 1, 1, tzinfo=timezone.utc)


def claim_all(memory, *values, key=KEY, **options):
    return [memory.add_claim(*key, value, **options) for value in values]


def read(memory, key=KEY, **where):
    answer = memory.get(*key, **where)
    return answer.status, answer.values


def the_conflict(memory):
    (conflict,) = memory.materialize().conflicts
    return conflict


def statuses(memory):
    return [conflict.status for conflict in memory.materialize().conflicts]


def ids(claims):
    return [claim.claim_id for claim in claims]


def commit_op(memory, kind, namespace, body, links, outcome=None):
    """Commit an op that no public call writes, after all that the memory holds."""
    time = max(int(op.op_id[:16], 16) for op in memory.ops()) + 1
    linked = tuple((role.value, bytes.fromhex(target)) for role, target in links)
    entry = build_op(kind, namespace, "tool", time, b"", os.urandom(SALT_BYTES), body, linked, None, outcome)
    memory.commit_batch([op_of(entry)])
    return entry.id.hex()


def erase(memory, *op_ids, namespace=KEY[0]):
    return commit_op(memory, ERASURE, namespace, ErasureBody(), [(Role.ERASES, each) for each in op_ids])


def restore(memory, claim_id):
    claim = memory.op(claim_id).record
    body = ClaimBody(claim.key.subject, claim.key.predicate, claim.value)
    earlier = decode_header(memory.op(claim_id).header).targets(Role.RESTORES)
    links = [(Role.RESTORES, each) for each in (claim_id, *map(bytes.hex, earlier))]
    return commit_op(memory, CLAIM, claim.key.namespace, body, links)
