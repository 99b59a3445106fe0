"""The one way into a log for ops that were written elsewhere."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from statefuse._version import __version__
from statefuse.errors import (
    CorruptionError,
    OpCollisionError,
    StateFuseError,
    StoreLockedError,
    ValidationError,
)
from statefuse.log import (
    BRANCHES,
    QUARANTINE,
    REFUSED,
    REFUSED_UNDER,
    Backend,
    Commit,
    Notes,
    Shelves,
    Snapshot,
    Unit,
    best_copies,
    by_weight,
    held_members,
    plan,
    quarantined_batch,
    quarantined_batches,
    screen,
    trust_of,
    trust_or_nobody,
    verified,
)
from statefuse.ops import Op, entry_of
from statefuse.stores._branch_store import BranchStore, branch_record, branch_records
from statefuse.stores._losses import losses_of
from statefuse.trust import check_signature
from statefuse.values import MAX_BATCH_BYTES, MAX_BATCH_OPS, glimpse

_SETTLE_BYTES = 1024 * 1024


class Intake(msgspec.Struct):
    """What came of receiving some ops. `quarantined` are the ids that were not there before."""

    applied: int = 0
    quarantined: set[bytes] = set()


def receive(store: Backend, units: Sequence[Unit], peer: str, now: int, notes: Notes) -> Intake:
    """Admit what can be admitted and quarantine the rest, in one commit with `notes`."""
    return receive_together(store, [(units, peer)], now, lambda _: notes)[0]


def receive_together(
    store: Backend, sent: Sequence[tuple[Sequence[Unit], str]], now: int, notes: Callable[[Commit], Notes]
) -> list[Intake]:
    """Receive the units of several peers in one commit, with notes that may depend on its rows."""
    with store.transaction():
        entries = screen(store, [unit for units, _ in sent for unit in units], trust_of(store))
        commit = plan(store, entries, now) if entries else Commit()
        commit.notes.update(notes(commit))
        intakes, uncounted = [], {entry.id for entry in entries}
        for units, _ in sent:
            own = uncounted.intersection(
                each.id for unit in units if not unit.faults for each in unit.entries
            )
            uncounted -= own
            intakes.append(Intake(len(own)))
        if any(unit.faults for units, _ in sent for unit in units):
            shelves = Shelves(store, entries)
            for intake, (units, peer) in zip(intakes, sent, strict=True):
                for unit in units:
                    intake.quarantined |= shelves.put(unit, peer)
            commit.notes |= shelves.notes()
        if commit.rows or commit.notes:
            store.write(commit)
    return intakes


def settle(store: Backend, now: int, copies: Iterable[Op] = (), *, thorough: bool = False) -> int:
    """Try the quarantine again, with other `copies` of its ops, and return how many were admitted.

    Erased content is taken out of the quarantine, and last of all out of the store's files.
    """
    total, by_id = 0, {op.id: op for op in copies}
    while store.notes(QUARANTINE, b"", 1):
        trust = trust_of(store) if thorough else trust_or_nobody(store)
        # What was refused stays so until the version or the trust file changes, or an erasure clears this.
        terms = __version__.encode() + (trust.fingerprint if trust else b"")
        refused = thorough or store.note(*REFUSED_UNDER) != terms
        if refused and store.notes(QUARANTINE, REFUSED, 1):
            generation = store.head().generation
            results = [_retry(store, keys, now, by_id) for keys in _chunks(store, refused=True)]
            with store.transaction():
                if store.head().generation == generation and store.note(*REFUSED_UNDER) != terms:
                    store.write(Commit(notes={REFUSED_UNDER: terms}))
        else:
            results = [_retry(store, keys, now, by_id) for keys in _chunks(store, refused=False)]
        total += sum(applied for applied, _ in results)
        if not any(applied or moved for applied, moved in results):
            break
        by_id = {}
    finish_erasures(store)
    return total


def finish_erasures(store: Backend) -> None:
    """Pass erasures on to the store's branches, and rid its files of what they erased."""
    if store.notes(BRANCHES, b"", 1):
        pass_erasures_on(store)
    store.scrub()


def pass_erasures_on(parent: Backend) -> None:
    """Give each branch the erasures that its parent has had since, each with the rest of its batch."""
    erasures = losses_of(parent).erasures
    for record in branch_records(parent):
        if not (due := [position for position in erasures if position > record.erasures_seen]):
            continue
        log, branch = Snapshot(parent), BranchStore(parent, record.name)
        found = log.decode(filter(None, map(parent.row_at, due)))
        ids = {entry.id for entry in found}
        for batch, namespace in {(each.header.batch, each.header.namespace) for each in found}:
            ids |= held_members(parent, batch, namespace) if batch and namespace else set()
        try:
            with branch.transaction():
                entries = sorted(log.entries(ids - branch.positions(ids).keys()), key=lambda e: e.position)
                for entry in entries:
                    entry.live = True
                if entries:
                    branch.write(plan(branch, entries, 0))
        except StoreLockedError:  # This process only reads. The one that writes passes them on.
            return
        settle(branch, 0)
        with parent.transaction():
            if (latest := branch_record(parent, record.name)) and latest.log_id == record.log_id:
                parent.write(Commit(notes=replace(latest, erasures_seen=due[-1]).note()))


def _chunks(store: Backend, *, refused: bool) -> Iterator[list[bytes]]:
    # Newest first, as an op without its body waits for a later one.
    sized = (
        (key, sum(len(each.op.header) + len(each.op.body or b"") + 100 for each in batch))
        for key, batch in quarantined_batches(store, refused=refused)
    )
    return by_weight(sized, _SETTLE_BYTES)


def _retry(store: Backend, keys: list[bytes], now: int, copies: Mapping[bytes, Op]) -> tuple[int, bool]:
    """Return how many ops were admitted, and whether any moved to where it may meet the rest of its batch."""
    with store.transaction():
        saved = {key: batch for key in keys if (batch := quarantined_batch(store, key))}
        units = {}
        for key, batch in saved.items():
            ops = [each.op for each in batch]
            units[key] = verified(best_copies(ops + [copies[op.id] for op in ops if op.id in copies]))
            # Where the bytes were not kept, the first reason still holds.
            empty = {op.id for op in units[key].ops if not op.header}
            units[key].faults |= {
                each.op.id: (each.hold, each.reason) for each in batch if each.op.id in empty
            }
        entries = screen(store, list(units.values()), trust_or_nobody(store))
        commit = plan(store, entries, now) if entries else Commit()
        shelves = Shelves(store, entries, cleared=saved)
        for key, unit in units.items():
            shelves.put(unit, saved[key][0].peer)
        changes = shelves.notes()
        commit.notes |= changes
        commit.scrub |= shelves.dropped_a_body
        if commit.rows or commit.notes:
            store.write(commit)
    return len(entries), any(key not in saved or not value for (_, key), value in changes.items())


def commit_ops(store: Backend, ops: Iterable[Op], now: int) -> int:
    """Add ready-made ops, all or none, and return how many were new."""
    units = _checked(store, ops)
    with store.transaction():
        entries = screen(store, units, trust_of(store))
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
                "ops", f"must be ops, as `draft.ops` and `memory.ops()` give, not {glimpse(given)}"
            )
        try:
            op = msgspec.convert(msgspec.structs.asdict(given), Op, builtin_types=[bytes])
            check_signature(entry := entry_of(op))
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
