"""Working out what accepted ops do to a log: their rows, what they end and what they erase.

Replacing, retracting and erasing are for good and depend on headers alone, so they are
settled once, here, whichever of the two ops comes first.
"""

from collections.abc import Iterator, Sequence

from statefuse.log._backend import OP_FORMAT, Backend, last_row
from statefuse.log._notes import REFUSED_UNDER
from statefuse.log._rows import EMPTY_DIGEST, NEVER, Commit, Row
from statefuse.log._snapshot import Snapshot
from statefuse.ops import FORMAT, HASH_BYTES, Entry, Role, ends, erases
from statefuse.ops.kinds import (
    ERASURE,
    kinds_where,
)

_DIGEST_MASK = (1 << 8 * HASH_BYTES) - 1  # It also cuts the time off an id.
_NEVER_PLAIN = frozenset(kinds_where(lambda kind: not kind.plain))
_SHARED = kinds_where(lambda kind: kind.namespace == "none")
_SILENCING = frozenset({Role.REPLACES, Role.RETRACTS, Role.ERASES})
_PLAIN_ROLES = frozenset({Role.CITES, Role.SAW, Role.QUOTES})


def extend_digest(digest: bytes, op_id: bytes) -> bytes:
    """Add an op to a running hash. It is a sum, so logs with the same ops in any order agree."""
    total = int.from_bytes(digest, "big") + int.from_bytes(op_id, "big")
    return (total & _DIGEST_MASK).to_bytes(HASH_BYTES, "big")


def is_plain(entry: Entry) -> bool:
    """Tell whether an op's own links change no answer."""
    header = entry.header
    if header.kind in _NEVER_PLAIN:
        return False
    return not header.links or all(role in _PLAIN_ROLES for role, _ in header.links)


def silencings(
    store: Backend, entries: Sequence[Entry], *, fresh: bool = False
) -> Iterator[tuple[Entry, Entry, bool]]:
    """Yield (silencer, target, erased) for each effective link with one of `entries` at either end.

    `fresh` entries were written just now, so no held op can link to them.
    """
    log = Snapshot(store)
    linkers = [entry for entry in entries if entry.header.links]
    if fresh and not linkers:
        return
    arriving = {entry.id: entry for entry in entries}
    quoted = {target for entry in linkers for role, target in entry.header.links if role == Role.QUOTES}
    # Only an erasure can silence a source or evidence, and a great many other ops may cite them.
    cited = set() if fresh else {entry.id for entry in entries if entry.header.kind in _SHARED}
    earlier = log.linking(quoted | cited, [ERASURE])
    earlier += [] if fresh else log.linking([op_id for op_id in arriving if op_id not in cited])
    links = [(op, role, target) for op in linkers for role, target in op.header.links if role in _SILENCING]
    targets = {entry.id: entry for entry in log.entries({target for *_, target in links} - arriving.keys())}
    erased = {target for op, role, target in links if role == Role.ERASES and op.header.kind == ERASURE}
    links += [(op, role, target) for op in earlier for role, target in op.header.links if role in _SILENCING]
    if not links:
        return

    quoting: dict[bytes, list[Entry]] = {}
    for entry in linkers + log.linking(erased):
        for target in entry.header.targets(Role.QUOTES):
            quoting.setdefault(target, []).append(entry)
    for op, role, target_id in links:
        linked = arriving.get(target_id) or targets.get(target_id)
        if linked and ends(op.header, role, linked.header):
            yield op, linked, False
        if role == Role.ERASES:
            for each in filter(None, [linked, *quoting.get(target_id, ())]):
                if erases(op.header, role, each.header):
                    yield op, each, True


def plan(
    store: Backend, entries: Sequence[Entry], now: int, *, fresh: bool = False, last: Row | None = None
) -> Commit:
    """Return the commit that appends `entries`, none of which is held. Call it in a transaction.

    `last` is the log's last row, if that was already read in the transaction.
    """
    last = last or last_row(store)
    start = last.position if last else 0
    digest, arrived = (last.digest, max(now, last.arrived + 1)) if last else (EMPTY_DIGEST, now)
    for position, entry in enumerate(entries, start + 1):
        entry.position = position

    commit = Commit()
    ended: dict[bytes, int] = {}
    erased: set[bytes] = set()
    for op, target, erasing in silencings(store, entries, fresh=fresh):
        held = target.position <= start
        if erasing and not held:
            erased.add(target.id)
        elif erasing and target.body is not None:
            commit.stripped.append(target.id)
        elif not erasing and target.live:
            changes = commit.ended if held else ended
            changes[target.id] = min(max(op.position, target.position), changes.get(target.id, NEVER))

    total, rows = int.from_bytes(digest, "big"), commit.rows
    for entry in entries:  # Once for every op that is ever stored, so `extend_digest` is spelled out.
        header, op_id = entry.header, entry.id
        total = (total + int.from_bytes(op_id, "big")) & _DIGEST_MASK
        gone = erased and op_id in erased
        fields = (
            entry.position,
            op_id,
            header.kind,
            None if gone else entry.topic,
            ended.get(op_id, NEVER) if ended else NEVER,
            is_plain(entry) if header.links else header.kind not in _NEVER_PLAIN,
            header.idempotency,
            total.to_bytes(HASH_BYTES, "big"),
            arrived,
            entry.batch_size,
            entry.signature,
            entry.header_bytes,
            None if gone else entry.body,
        )
        rows.append(tuple.__new__(Row, fields))
        if header.format > 1:
            commit.notes[OP_FORMAT] = bytes([FORMAT])
        if header.links:
            targets = dict.fromkeys(target for _, target in header.links)
            commit.links += [(target, header.kind, entry.position) for target in targets]
            # Even if no row loses its body, the files may hold a copy that was in the quarantine.
            commit.scrub |= header.kind == ERASURE
    commit.scrub |= bool(commit.stripped)
    if commit.scrub:
        commit.notes[REFUSED_UNDER] = None  # So that all of the quarantine is looked through.
    return commit
