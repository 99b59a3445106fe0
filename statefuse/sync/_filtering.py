"""What a sync of only some namespaces sends, and what it may change."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from statefuse.log import Backend, Outline, Snapshot, header_of, homes_of
from statefuse.ops import DECODE_ERRORS, SEPARATOR, Entry, Header, Op, Role, decode_header
from statefuse.ops.kinds import ERASURE

# A claim cites evidence, which cites a source.
_CITATION_DEPTH = 2


def joined(namespaces: Iterable[str] | None) -> str | None:
    """Return a filter as it travels."""
    return None if namespaces is None else SEPARATOR.join(sorted(set(namespaces)))


def names_in(namespaces: str | None) -> list[str] | None:
    """Return the namespaces of a filter that has travelled."""
    return None if namespaces is None else namespaces.split(SEPARATOR)


def filtered_units(store: Backend, batch: list[Outline], namespaces: Collection[str]) -> list[list[Outline]]:
    """Return the part of a batch in `namespaces`, after the ops from elsewhere in the log that it needs."""
    headers = {outline.id: header_of(store, outline) for outline in batch}
    followed = {op_id for op_id, header in headers.items() if header.namespace in namespaces}
    shared = {op_id: header for op_id, header in headers.items() if header.namespace is None}

    if not followed and not shared:
        return []

    # Evidence can reach a log after a claim that cites it, and an erasure after the evidence.
    chosen = followed | _shared_in_use(Snapshot(store, batch[-1].position), headers, namespaces)

    log = Snapshot(store)
    needed: dict[bytes, Entry] = {}
    frontier = {target for op_id in chosen for target in headers[op_id].targets(Role.CITES)} - chosen
    for _ in range(_CITATION_DEPTH):
        found = [entry for entry in log.entries(frontier) if entry.header.namespace is None]
        needed |= {entry.id: entry for entry in found}
        frontier = {target for entry in found for target in entry.header.targets(Role.CITES)} - chosen
    bare = [op_id for op_id, entry in needed.items() if entry.body is None]
    bare += [
        each.id for each in batch if each.id in shared and each.id in chosen and each.size == len(each.header)
    ]
    needed |= {entry.id: entry for entry in log.linking(bare, [ERASURE]) if entry.header.namespace is None}

    extras = sorted(
        (each for each in needed.values() if each.id not in headers), key=lambda each: each.position
    )
    units = [[Outline(each.position, each.id, None, each.header_bytes, each.size)] for each in extras]
    units.append([outline for outline in batch if outline.id in chosen or outline.id in needed])
    # Erasures of evidence go last, as a limited token may erase only what it has shown. They go alone,
    # as a server of the first release may refuse one, and must still take the erasure of the claims.
    known = shared | {op_id: entry.header for op_id, entry in needed.items()}
    last = {op_id for op_id, header in known.items() if header.kind == ERASURE}
    first = [[outline for outline in unit if outline.id not in last] for unit in units]
    return first + [[outline] for unit in units for outline in unit if outline.id in last]


def sparing(store: Backend, units: list[list[Op]], namespaces: Collection[str] | None) -> list[list[Op]]:
    """Leave out of a filtered sync the erasures of evidence that other namespaces cite in `store`.

    Their author may follow only these namespaces, and so not know of the others.
    """
    if namespaces is None:
        return units
    followed = set(namespaces)

    def stays_inside(op: Op) -> bool:
        try:
            header = decode_header(op.header)
        except DECODE_ERRORS:
            return True  # Admission deals with it.
        return header.namespace is not None or homes_of(store, header.targets(Role.ERASES)) <= followed

    return [rest for unit in units if (rest := list(filter(stays_inside, unit)))]


def cites_unshared(store: Backend, ops: Collection[Op]) -> bool:
    """Tell whether some ops cite evidence that `store` holds or has erased, and that their sender may not.

    A filtered sender includes all that it has of that, so the rest is owed to it.
    """
    cited: set[bytes] = set()
    for op in ops:
        with suppress(*DECODE_ERRORS):
            cited.update(decode_header(op.header).targets(Role.CITES))
    if not cited:
        return False
    erasures = {entry.id for entry in Snapshot(store).linking(cited, [ERASURE])}
    return bool((store.positions(cited).keys() | erasures) - {op.id for op in ops})


def visible(store: Backend, ids: Collection[bytes], namespaces: Collection[str]) -> set[bytes]:
    """Return those of `ids` that are held and that a follower of `namespaces` is sent."""
    log = Snapshot(store)
    return _followed(log, {entry.id: entry.header for entry in log.entries(ids)}, namespaces)


def taken_by(store: Backend, ops: Iterable[Op], namespaces: Collection[str]) -> set[bytes]:
    """Return the ids of those `ops`, held or not, that a follower of `namespaces` with this log takes."""
    return _followed(Snapshot(store), headers_of(ops), namespaces)


def headers_of(ops: Iterable[Op | Outline]) -> dict[bytes, Header]:
    """Return by op id the headers that can be decoded."""
    headers = {}
    for op in ops:
        with suppress(*DECODE_ERRORS):
            headers[op.id] = decode_header(op.header)
    return headers


def _followed(log: Snapshot, headers: dict[bytes, Header], namespaces: Collection[str]) -> set[bytes]:
    followed = {op_id for op_id, header in headers.items() if header.namespace in namespaces}
    return followed | _shared_in_use(log, headers, namespaces)


def _shared_in_use(log: Snapshot, headers: dict[bytes, Header], namespaces: Collection[str]) -> set[bytes]:
    """Return the ops without a namespace that `namespaces` cite, and the erasures of such ops."""
    shared = {op_id: header for op_id, header in headers.items() if header.namespace is None}
    erased = {op_id: set(each.targets(Role.ERASES)) for op_id, each in shared.items() if each.kind == ERASURE}
    cited = _cited(log, set(shared).union(*erased.values()), namespaces, _CITATION_DEPTH)
    return (cited & shared.keys()) | {op_id for op_id, ids in erased.items() if ids & cited}


def _cited(log: Snapshot, ids: set[bytes], namespaces: Collection[str], depth: int) -> set[bytes]:
    """Return those of `ids` that an op in `namespaces` cites, directly or through shared ops."""
    citing = log.linking(ids) if depth else []
    shared = {entry.id for entry in citing if entry.header.namespace is None}
    through = _cited(log, shared, namespaces, depth - 1) if shared else set()
    followed = (entry for entry in citing if entry.header.namespace in namespaces or entry.id in through)
    return ids & {target for entry in followed for target in entry.header.targets(Role.CITES)}
