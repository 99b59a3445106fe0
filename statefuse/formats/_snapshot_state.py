"""What a snapshot's earlier imports left in the log, read from headers alone.

Headers outlive compaction and erasure, and sync to every replica. In place of an idempotency hash, each claim
of a snapshot has a fingerprint of its record, keyed with random bytes from the snapshot's source op. The ops
are found through links: the first of each page `saw` that source, and the rest of the page `saw` the first.
"""

import os
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from statefuse._collections import chunks
from statefuse.errors import FormatError
from statefuse.formats._loading import SYSTEM
from statefuse.formats._parsing import ParsedClaim
from statefuse.formats._staging import canonical_bytes
from statefuse.log import Snapshot
from statefuse.ops import HASH_BYTES, ID_BYTES, Entry, Role, hash_idempotency_key
from statefuse.ops.kinds import CLAIM, ERASURE, RETRACTION, SOURCE, SourceBody

PAGE_OPS = 2000

_VERSION = 1
_KEY_BYTES = 16
_PAGES_AT_ONCE = 4
# A fingerprint hashes which record it is, what it states, and all of it.
SLOT, STATEMENT = slice(0, 6), slice(6, 14)


class FingerprintKey:
    """The key of a snapshot's fingerprints. Replicas that begin one snapshot apart each make their own."""

    def __init__(self, secret: bytes | None = None) -> None:
        self.secret = secret or os.urandom(_KEY_BYTES)
        self._keyed = blake2b(key=self.secret, digest_size=HASH_BYTES)

    def hash(self, content: object) -> bytes:
        """Return a keyed hash."""
        hasher = self._keyed.copy()
        hasher.update(canonical_bytes(content))
        return hasher.digest()

    def fingerprint(self, claim: ParsedClaim, copy: int) -> bytes:
        """Return the fingerprint of a record that the input has had `copy` times before."""
        about = claim.namespace, claim.subject, claim.predicate, [name for name, _ in claim.citations]
        slot = self.hash((about, claim.id))
        statement = self.hash((about, claim.value, claim.context, claim.valid_from, claim.valid_until))
        return slot[:6] + statement[:8] + self.hash((claim, copy))[:6]


class Anchor(NamedTuple):
    """A snapshot's source op, and the key that it holds unless it is erased."""

    id: bytes
    key: FingerprintKey | None


def anchor_hash(namespace: str | None, name: str) -> bytes:
    """Return the idempotency hash by which a snapshot's source ops are found."""
    return hash_idempotency_key(f"snapshot:{namespace or ''}\x1f{name}")


def anchor_body(name: str, key: FingerprintKey) -> SourceBody:
    """Return what a snapshot's source op says."""
    return SourceBody(
        "snapshot", system=SYSTEM, metadata={"version": _VERSION, "name": name, "key": key.secret.hex()}
    )


class SnapshotState:
    """The claims of one snapshot.

    Attributes:
        live: For each fingerprint, the ids of its active claims, end to end.
        ended: Likewise for the claims that someone else retracted or replaced.
        erased: The statements of the claims that were erased, at any time.
    """

    def __init__(self, log: Snapshot, namespace: str | None, name: str) -> None:
        found = log.decode(log.store.with_idempotency(anchor_hash(namespace, name)))
        self.anchors = sorted(
            Anchor(each.id, _key_in(each, name)) for each in found if each.header.kind == SOURCE
        )
        self.live: dict[bytes, bytes] = {}
        self.ended: dict[bytes, bytes] = {}
        dead: dict[bytes, bytes] = {}
        bare: list[bytes] = []
        superseded: set[bytes] = set()
        for entry in _members(log, [each.id for each in self.anchors]):
            header = entry.header
            if len(header.links) > 2:  # Most claims link just their evidence and their page.
                superseded.update(header.targets(Role.REPLACES), header.targets(Role.RETRACTS))
            if header.kind != CLAIM or not (mark := header.idempotency):
                continue
            if entry.live and entry.body is not None:
                self.live[mark] = self.live.get(mark, b"") + entry.id
            else:
                dead[entry.id] = mark
                bare += [entry.id] * (entry.body is None)
        erased = {
            target for each in log.linking(bare, [ERASURE]) for target in each.header.targets(Role.ERASES)
        }
        self.erased = {mark[STATEMENT] for op_id, mark in dead.items() if op_id in erased}
        for op_id, mark in dead.items():
            if op_id not in erased and op_id not in superseded:
                self.ended[mark] = self.ended.get(mark, b"") + op_id


def ids_in(joined: bytes) -> list[bytes]:
    """Split ids that are end to end."""
    return [joined[at : at + ID_BYTES] for at in range(0, len(joined), ID_BYTES)]


def _members(log: Snapshot, anchors: list[bytes]) -> Iterator[Entry]:
    def seeing(ids: list[bytes]) -> list[Entry]:
        wanted = {(Role.SAW.value, each) for each in ids}
        return [
            each for each in log.linking(ids, [CLAIM, RETRACTION]) if not wanted.isdisjoint(each.header.links)
        ]

    yield from (firsts := seeing(anchors))
    for some in chunks(firsts, _PAGES_AT_ONCE):
        yield from seeing([each.id for each in some])


def _key_in(anchor: Entry, name: str) -> FingerprintKey | None:
    if anchor.body is None:
        return None
    details = anchor.content().metadata or {}
    try:
        if details.get("version") == _VERSION:
            return FingerprintKey(bytes.fromhex(details["key"])[:_KEY_BYTES])
    except (KeyError, TypeError, ValueError):
        raise FormatError(
            f"the source {anchor.id.hex()} of the snapshot {name!r} has no key; erase it"
        ) from None
    raise FormatError(f"the snapshot {name!r} is of a newer format; upgrade statefuse to import into it")
