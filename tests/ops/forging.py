"""Ops built by hand, including ones that no replica would write."""

import os
from hashlib import sha256

import msgpack

from statefuse import Op
from statefuse.ops._codec import build_op
from statefuse.ops._header import Role
from statefuse.ops._op import op_of

TIME = 1_750_000_000_000_000
CLAIM_BODY = {"s": "launch", "p": "date", "v": "April"}


def forge(content=CLAIM_BODY, *, salt=None, batch_size=1, signature=None, **fields):
    """Follow docs/reference/format.md with no help from the library. `content` may be encoded already."""
    encoded = content if isinstance(content, bytes) else msgpack.packb(content)
    body = (os.urandom(16) if salt is None else salt) + encoded
    header = {
        "format": 1,
        "kind": "claim",
        "namespace": "n",
        "replica_id": "forger",
        "time": TIME,
        "batch": b"",
        "idempotency": None,
        "outcome": None,
        "links": [],
        "body_digest": sha256(body).digest()[:20],
    } | fields
    header_bytes = msgpack.packb(list(header.values()))
    op_id = header["time"].to_bytes(8, "big") + sha256(header_bytes).digest()[:20]
    return Op(op_id, header_bytes, body, batch_size, signature)


def forge_batch(contents, *, time=TIME):
    batch = time.to_bytes(8, "big") + os.urandom(8)
    return [
        forge(content, time=time + index, batch=batch, batch_size=len(contents))
        for index, content in enumerate(contents)
    ]


def build(kind, namespace, content, **links):
    """Encode a body with the library. Each keyword is a role, with the ids that it links to."""
    pairs = tuple((Role[role.upper()].value, bytes.fromhex(each)) for role in links for each in links[role])
    return op_of(build_op(kind, namespace, "forger", TIME, b"", os.urandom(16), content, pairs))
