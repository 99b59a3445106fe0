"""Deciding which arriving batches may join a log. It reads the store and changes nothing."""

from collections import Counter
from collections.abc import Container, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

import msgspec

from statefuse._collections import chunks
from statefuse.errors import CorruptionError, FormatError, ValidationError
from statefuse.log._backend import WINDOW, Backend
from statefuse.log._planning import silencings
from statefuse.log._quarantine import Hold
from statefuse.log._snapshot import Snapshot
from statefuse.log._trusting import homes_of
from statefuse.materialize import by_id
from statefuse.ops import Entry, Op, id_time, time_bytes, verify
from statefuse.ops.kinds import kind_of
from statefuse.trust import Trust, check_signature, surely_signed
from statefuse.values import MAX_BATCH_BYTES, MAX_BATCH_OPS

_membership = attrgetter("header.batch", "header.namespace", "batch_size")


class Unit(msgspec.Struct, eq=False):
    """Ops that came as one batch, and so are admitted together or not at all.

    `entries` are those that verified, and `faults` say by op id what keeps the unit out.
    """

    ops: list[Op]
    entries: list[Entry]
    faults: dict[bytes, tuple[Hold, str]]


def delivered_units(units: Sequence[list[Op]]) -> list[Unit]:
    """Check the ops of a delivery, with all its signatures at once."""
    signed = surely_signed([op for unit in units for op in unit if op.signature])
    return [verified(unit, delivered=True, signed=signed) for unit in units]


def verified(ops: list[Op], *, delivered: bool = False, signed: Container[Op] = ()) -> Unit:
    """Check each op on its own. This needs no store, so it runs outside the transaction."""
    unit = Unit(ops, [], {})
    size = 0
    for op in ops:
        try:
            if not op.header:
                raise CorruptionError("no intact copy of the op has come")
            entry = verify(op.id, op.header, op.body, op.batch_size, op.signature, delivered)
            if op.signature is not None and op not in signed:
                check_signature(entry)
            size += len(op.header) + len(op.body or b"")
            if size > MAX_BATCH_BYTES or len(unit.entries) == MAX_BATCH_OPS:
                raise ValidationError("batch", "is larger than 100,000 ops or 64 MiB")
            unit.entries.append(entry)
        except CorruptionError as error:
            unit.faults[op.id] = Hold.MISSING, str(error)
        except (FormatError, ValidationError) as error:
            unit.faults[op.id] = Hold.INVALID, str(error)
    return unit


def screen(store: Backend, units: Sequence[Unit], trust: Trust | None) -> list[Entry]:
    """Return the new ops of the units that can be admitted, and note the faults of the others."""
    held = store.positions([op.id for unit in units for op in unit.ops])
    homes = partial(
        homes_of, store, arriving=[entry for unit in units for entry in unit.entries] if trust else ()
    )
    for unit in units:
        unit.faults = {op_id: fault for op_id, fault in unit.faults.items() if op_id not in held}
        if trust:
            refusals = {each.id: trust.refusal(each, homes) for each in unit.entries if each.id not in held}
            unit.faults |= {op_id: (Hold.UNTRUSTED, reason) for op_id, reason in refusals.items() if reason}
        if not unit.faults and any(entry.id not in held for entry in unit.entries):
            _check_whole(store, unit)
        if held:
            unit.entries = [entry for entry in unit.entries if entry.id not in held]
    _check_bodies(store, [unit for unit in units if not unit.faults])
    return list({entry.id: entry for unit in units if not unit.faults for entry in unit.entries}.values())


def _check_whole(store: Backend, unit: Unit) -> None:
    """A batch is whole per namespace. Sources and evidence have none, and travel with what cites them."""
    members: dict[tuple[bytes, str, int], set[bytes]] = {}
    for (batch, namespace, size), run in groupby(unit.entries, _membership):
        if size > 1 and namespace is not None:
            members.setdefault((batch, namespace, size), set()).update(map(by_id, run))
    for (batch, namespace, size), ids in members.items():
        if len(ids) < size and (count := len(ids | held_members(store, batch, namespace))) < size:
            fault = Hold.WAITING, f"only {count} of the {size} ops of its batch are here"
            unit.faults.update(dict.fromkeys(ids, fault))


def held_members(store: Backend, batch: bytes, namespace: str) -> set[bytes]:
    """Return the ids of a batch's ops in one namespace that are in the log."""
    # Some are held only if a peer once understated the size. That must not keep the rest out for ever.
    start = id_time(batch)
    nearby = store.ids(time_bytes(start), time_bytes(start + MAX_BATCH_OPS), 2 * MAX_BATCH_OPS)
    members = Snapshot(store).entries(nearby)
    return {each.id for each in members if (each.header.batch, each.header.namespace) == (batch, namespace)}


def unsilenced(store: Backend, ids: Sequence[bytes]) -> set[bytes]:
    """Return those of some held ops that nothing replaces, retracts or erases."""
    left = set(ids)
    for some in chunks(ids, WINDOW):
        entries = Snapshot(store).entries(some)
        left -= {target.id for _, target, _ in silencings(store, entries)}
    return left


def _check_bodies(store: Backend, units: list[Unit]) -> None:
    """An op without its body needs an op that silences it, or a relay could silence any claim."""
    bare = [(unit, entry.id) for unit in units for entry in unit.entries if entry.body is None]
    if not bare:
        return
    owners = {entry.id: unit for unit in units for entry in unit.entries}
    support: Counter[bytes] = Counter()
    supported_by: dict[Unit, list[bytes]] = {}
    for op, target, erased in silencings(store, [entry for unit in units for entry in unit.entries]):
        if kind_of(target.header.kind).chained and not erased:
            continue  # A later one builds on it, and does not make it needless.
        support[target.id] += 1
        if op.id in owners:
            supported_by.setdefault(owners[op.id], []).append(target.id)
    needing: dict[bytes, list[Unit]] = {}
    for unit, op_id in bare:
        needing.setdefault(op_id, []).append(unit)

    # A unit that stays out takes its silencers with it, which may keep further units out.
    unsupported = [op_id for op_id in needing if not support[op_id]]
    while unsupported:
        op_id = unsupported.pop()
        for unit in needing.get(op_id, ()):
            unit.faults[op_id] = (
                Hold.MISSING,
                "it has no body, and nothing here replaces, retracts or erases it",
            )
            for target_id in supported_by.pop(unit, ()):
                support[target_id] -= 1
                if not support[target_id]:
                    unsupported.append(target_id)
