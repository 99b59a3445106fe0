"""Putting units that were not admitted into the quarantine."""

from collections.abc import Mapping, Sequence

import msgspec

from statefuse.errors import CorruptionError, FormatError
from statefuse.log import _quarantine
from statefuse.log._backend import Backend
from statefuse.log._notes import QUARANTINE, Notes
from statefuse.log._quarantine import REFUSALS, REFUSED, HeldOp, Hold, quarantined_batch
from statefuse.log._screening import Unit, verified
from statefuse.log._snapshot import Snapshot
from statefuse.ops import (
    BATCH_BYTES,
    DECODE_ERRORS,
    Entry,
    Header,
    Op,
    Role,
    authenticate,
    decode_header,
    digest,
    encode,
)
from statefuse.ops.kinds import ERASURE
from statefuse.values import MAX_OP_BYTES


class Shelves:
    """The changes to the quarantine in a commit that admits `admitted` and takes `cleared` out."""

    def __init__(
        self, store: Backend, admitted: Sequence[Entry], cleared: Mapping[bytes, list[HeldOp]] | None = None
    ) -> None:
        self._store = store
        self._admitted = {entry.id for entry in admitted}
        self._before = dict(cleared or {})
        self._after: dict[bytes, list[HeldOp]] = {key: [] for key in self._before}
        self.dropped_a_body = False

    def put(self, unit: Unit, peer: str) -> set[bytes]:
        """Shelve what a unit holds that is not in the log, and return the ids that are new there."""
        held = self._store.positions([op.id for op in unit.ops]) if unit.faults else {}
        ops = [op for op in unit.ops if unit.faults and op.id not in held and op.id not in self._admitted]
        if not ops:
            return set()
        # The bytes of a damaged copy are of no use, and no erasure could be sure to find them.
        ops = [op if op.id not in unit.faults or _is_authentic(op) else Op(op.id, b"", None) for op in ops]
        key = _key(unit, ops)
        if key not in self._before:
            self._before[key] = self._after[key] = quarantined_batch(self._store, key)
        culprit, (hold, reason) = next(iter(unit.faults.items()))
        shared = (
            Hold.WAITING,
            reason if hold is Hold.WAITING else f"its batch has op {culprit.hex()}: {reason}",
        )
        kept = without_erased(self._store, ops)
        self.dropped_a_body |= kept != ops
        arriving = [HeldOp(op, *unit.faults.get(op.id, shared), peer) for op in kept]
        records = {each.op: each for each in self._after[key] + arriving}
        self._after[key] = [
            records[op] for op in best_copies([each.op for each in self._after[key] + arriving])
        ]
        return {op.id for op in ops} - {each.op.id for each in self._before[key]}

    def notes(self) -> Notes:
        """Return the notes that change."""
        changed = {key: batch for key, batch in self._after.items() if batch != self._before[key]}
        return {(QUARANTINE, key): encode(batch) if batch else None for key, batch in changed.items()}


def without_erased(store: Backend, ops: list[Op]) -> list[Op]:
    """Return ops, held or not, less the bodies that the erasures in a log erase."""
    headers = {op.id: _header(op) for op in ops}
    reach = {i: [i, *header.targets(Role.QUOTES)] if header else [i] for i, header in headers.items()}
    erased: dict[bytes, set[str | None]] = {}
    for erasure in Snapshot(store).linking(set().union(*reach.values()), [ERASURE]):
        for target in erasure.header.targets(Role.ERASES):
            erased.setdefault(target, set()).add(erasure.header.namespace)
    kept = []
    for op in ops:
        header = headers[op.id]
        namespaces = set().union(*(erased.get(each, ()) for each in reach[op.id]))
        if op.body is not None and namespaces and (header is None or header.namespace in namespaces):
            op = msgspec.structs.replace(op, body=None)
        kept.append(op)
    return kept


def _is_authentic(op: Op) -> bool:
    if len(op.header) + len(op.body or b"") > MAX_OP_BYTES:
        return False
    try:
        authenticate(op.id, op.header, op.body)
    except (CorruptionError, FormatError) as error:
        return isinstance(error, FormatError)
    return True


def _header(op: Op) -> Header | None:
    try:
        return decode_header(op.header)
    except DECODE_ERRORS:
        return None


def _key(unit: Unit, ops: list[Op]) -> bytes:
    """Sound parts of a batch share a key, and so meet. Any other unit has its own, and so blocks none."""
    batch = next((header.batch for header in map(_header, ops) if header), b"")
    label = (batch or ops[0].id)[:BATCH_BYTES]
    if any(hold is not Hold.WAITING for hold, _ in unit.faults.values()):
        label += digest(b"".join(sorted(op.id for op in ops)))[:8]
    refused = any(hold in REFUSALS for hold, _ in unit.faults.values())
    # Labels start with a time, and the newest must come first.
    return (REFUSED if refused else _quarantine.PENDING) + bytes(255 - byte for byte in label)


def best_copies(ops: list[Op]) -> list[Op]:
    """Keep one copy of each op: an intact one over a damaged one, then the more complete, then the last."""

    def merit(op: Op) -> tuple[bool, ...]:
        return not verified([op]).faults, op.body is not None, op.signature is not None

    best: dict[bytes, Op] = {}
    for op in ops:
        if op.id not in best or merit(op) >= merit(best[op.id]):
            best[op.id] = op
    return list(best.values())
