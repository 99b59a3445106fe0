"""The one way into a log for ops that were written elsewhere."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec

from statefuse.errors import CorruptionError, OpCollisionError, StateFuseError, ValidationError
from statefuse.ops._codec import DECODE_ERRORS, decode_header
from statefuse.ops._header import ERASURE, Role
from statefuse.ops._limits import MAX_BATCH_BYTES, MAX_BATCH_OPS
from statefuse.ops._op import Op, entry_of
from statefuse.stores import _quarantine
from statefuse.stores._backend import Backend
from statefuse.stores._notes import QUARANTINE, Notes
from statefuse.stores._planning import plan
from statefuse.stores._quarantine import Held, Hold
from statefuse.stores._rows import Commit
from statefuse.stores._screening import Unit, screen, verified
from statefuse.stores._snapshot import Snapshot, by_weight

Refetch = Callable[[list[bytes]], list[Op]]

_SETTLE_BYTES = 1024 * 1024


class Intake(msgspec.Struct):
    """What came of receiving some ops. `quarantined` are the ids that were not there before."""

    applied: int = 0
    quarantined: set[bytes] = set()


def receive(store: Backend, units: Sequence[Unit], peer: str, now: int, notes: Notes) -> Intake:
    """Admit what can be admitted and quarantine the rest, in one commit with `notes`."""
    with store.transaction():
        entries = screen(store, units)
        commit = plan(store, entries, now) if entries else Commit()
        commit.notes.update(notes)
        intake = Intake(len(entries))
        admitted = {entry.id for entry in entries} if any(unit.faults for unit in units) else set()
        quarantine: dict[bytes, list[Held]] = {}
        for unit in units:
            if unit.faults:
                key = _quarantine.note_key(_label(unit))
                before = quarantine.get(key) or _quarantine.read(store, key)
                arriving = [each for each in _holds(store, unit, peer) if each.op.id not in admitted]
                intake.quarantined |= {each.op.id for each in arriving} - {each.op.id for each in before}
                quarantine[key] = _best_copies(before + arriving)
        commit.notes.update({(QUARANTINE, key): _quarantine.pack(ops) for key, ops in quarantine.items()})
        if commit.rows or commit.notes:
            store.write(commit)
    return intake


def settle(store: Backend, now: int, refetch: Refetch | None = None) -> int:
    """Try the whole quarantine again, and return how many ops were admitted.

    Ops that came damaged or without their body are then asked of `refetch`. Erased content is
    taken out of the quarantine, and last of all out of the store's files.
    """
    total = 0
    while True:
        applied = sum(_retry(store, keys, now, {}) for keys in _chunks(store))
        if refetch and not applied:
            for keys in _chunks(store):
                batches = (_quarantine.read(store, key) for key in keys)
                missing = [each.op.id for batch in batches for each in batch if each.hold is Hold.MISSING]
                if copies := {op.id: op for op in refetch(missing)}:
                    applied += _retry(store, keys, now, copies)
            refetch = None
        total += applied
        if not applied:
            store.scrub()
            return total


def _chunks(store: Backend) -> Iterator[list[bytes]]:
    # Newest first, as an op without its body waits for a later one.
    sized = (
        (key, sum(len(each.op.header) + len(each.op.body or b"") + 100 for each in batch))
        for key, batch in _quarantine.batches(store)
    )
    return by_weight(sized, _SETTLE_BYTES)


def _retry(store: Backend, keys: list[bytes], now: int, copies: Mapping[bytes, Op]) -> int:
    with store.transaction():
        saved = {key: batch for key in keys if (batch := _quarantine.read(store, key))}
        units = {}
        for key, batch in saved.items():
            better = [
                msgspec.structs.replace(each, op=copies[each.op.id]) for each in batch if each.op.id in copies
            ]
            units[key] = verified([each.op for each in (_best_copies(batch + better) if better else batch)])
        entries = screen(store, list(units.values()))
        commit = plan(store, entries, now) if entries else Commit()
        for key, unit in units.items():
            left = _holds(store, unit, saved[key][0].peer) if unit.faults else []
            if left != saved[key]:
                commit.notes[QUARANTINE, key] = _quarantine.pack(left)
                bodies = {each.op.id for each in saved[key] if each.op.body is not None}
                commit.scrub |= any(each.op.body is None and each.op.id in bodies for each in left)
        if commit.rows or commit.notes:
            store.write(commit)
    return len(entries)


def commit_ops(store: Backend, ops: Iterable[Op], now: int) -> int:
    """Add ready-made ops, all or none, and return how many were new."""
    units = _checked(store, ops)
    with store.transaction():
        entries = screen(store, units)
        for unit in units:
            for op_id, (_, reason) in unit.faults.items():
                raise ValidationError("ops", f"{op_id.hex()} cannot be committed: {reason}")
        if entries:
            store.write(plan(store, entries, now))
    if entries:
        settle(store, now)
    return len(entries)


def append_op(store: Backend, op: Op, now: int) -> bool:
    """Add one ready-made op, which waits if its batch is not whole. Return whether it is new."""
    intake = receive(store, _checked(store, [op]), "append", now, {})
    settle(store, now)
    return bool(intake.applied or intake.quarantined)


def _checked(store: Backend, ops: Iterable[Op]) -> list[Unit]:
    """Verify a caller's ops and group them by batch. Unlike a peer's, a bad one is an error."""
    if not isinstance(ops, Iterable):
        raise ValidationError("ops", "must be a list of ops")
    units: dict[bytes, Unit] = {}
    damaged: dict[bytes, CorruptionError] = {}
    size = 0
    for count, given in enumerate(ops, 1):
        if not isinstance(given, Op):
            raise ValidationError(
                "ops", f"must be ops, as `draft.ops` and `memory.ops()` give, not {given!r:.40}"
            )
        try:
            op = msgspec.convert(msgspec.structs.asdict(given), Op, builtin_types=[bytes])
            entry = entry_of(op)
        except CorruptionError as error:
            damaged[op.id] = error
            continue
        except (StateFuseError, msgspec.ValidationError) as error:
            raise ValidationError("ops", f"op {count} is not valid: {error}") from None
        size += entry.size
        if count > MAX_BATCH_OPS or size > MAX_BATCH_BYTES:
            raise ValidationError("ops", "are more than 100,000 ops or 64 MiB; commit them in parts, or sync")
        unit = units.setdefault(entry.header.batch or entry.id, Unit([], [], {}))
        unit.ops.append(op)
        unit.entries.append(entry)
    for op_id in store.positions(damaged).keys() | (
        damaged.keys() & {op.id for u in units.values() for op in u.ops}
    ):
        raise OpCollisionError(f"op {op_id.hex()} is known with other content; nothing was committed")
    for op_id, cause in damaged.items():
        raise ValidationError("ops", f"{op_id.hex()} cannot be committed: {cause}")
    return list(units.values())


def _label(unit: Unit) -> bytes:
    """Return what names a unit in the quarantine, so that parts of a batch that come apart meet there."""
    for op in unit.ops:
        try:
            return decode_header(op.header).batch[:64] or op.id
        except DECODE_ERRORS:
            continue
    return unit.ops[0].id


def _holds(store: Backend, unit: Unit, peer: str) -> list[Held]:
    """Return the quarantine's record of a unit: the ops that are not held, less any erased content."""
    culprit, (hold, reason) = next(iter(unit.faults.items()))
    shared = Hold.WAITING, reason if hold is Hold.WAITING else f"its batch has op {culprit.hex()}: {reason}"
    held = store.positions([op.id for op in unit.ops])
    ops = _without_erased(store, [op for op in unit.ops if op.id not in held])
    return [Held(op, *unit.faults.get(op.id, shared), peer) for op in ops]


def _without_erased(store: Backend, ops: list[Op]) -> list[Op]:
    covered: dict[bytes, set[tuple[str | None, bytes]]] = {}
    for op in ops:
        try:
            header = decode_header(op.header)
        except DECODE_ERRORS:
            continue
        covered[op.id] = {(header.namespace, each) for each in (op.id, *header.targets(Role.QUOTES))}
    erasures = Snapshot(store).linking(
        {op.id for op in ops}.union(t for each in covered.values() for _, t in each), [ERASURE]
    )
    erased = {
        (each.header.namespace, target) for each in erasures for target in each.header.targets(Role.ERASES)
    }
    named = {target for _, target in erased}
    return [
        msgspec.structs.replace(op, body=None)
        if (covered[op.id] & erased if op.id in covered else op.id in named)
        else op
        for op in ops
    ]


def _best_copies(batch: list[Held]) -> list[Held]:
    """Keep one copy of each op: an intact one over a damaged one, one with its body, and then the latest."""

    def merit(op: Op) -> tuple[bool, bool]:
        return not verified([op]).faults, op.body is not None

    best: dict[bytes, Held] = {}
    for each in batch:
        if each.op.id not in best or merit(each.op) >= merit(best[each.op.id].op):
            best[each.op.id] = each
    return list(best.values())
