"""The sending end. It keeps nothing between requests and writes nothing."""

from collections.abc import Iterator

from statefuse._collections import chunks
from statefuse.errors import SyncError
from statefuse.log import Backend, Outline, digest_at, windows
from statefuse.ops import DECODE_ERRORS, SEPARATOR, Op, decode_header
from statefuse.sync._delivery import deliver
from statefuse.sync._filtering import filtered_units
from statefuse.sync._messages import (
    RUN,
    UNIT,
    Browse,
    Cursor,
    Fetch,
    Hello,
    Locate,
    Message,
    Offer,
    Split,
    Stale,
    from_frame,
    pack,
    tag_of,
    to_frame,
    unpack_ids,
    unpack_ranges,
)
from statefuse.sync._reconciliation import locate, split
from statefuse.values import MAX_BATCH_BYTES, MAX_BATCH_OPS

_OUTLINES_PER_READ = 1_001  # One past a round batch, to see where it ends.
_OPS_PER_READ = 250


def respond(store: Backend, frame: bytes) -> bytes:
    """Answer one request frame from `store`."""
    return to_frame(answer(store, from_frame(frame)), tag_of(frame))


def answer(store: Backend, request: Message) -> Message:
    """Answer one request from `store`."""
    match request:
        case Hello():
            position = store.head().position
            return Cursor(store.log_id, position, digest_at(store, position) or b"")
        case Browse():
            return offer(store, request)
        case Fetch():
            return deliver(fetch(store, unpack_ids(request.ids)))
        case Split():
            return split(store, request)
        case Locate():
            return locate(store, request)
    raise SyncError(f"the peer sent {type(request).__name__}, which is not a request")


def offer(store: Backend, request: Browse) -> Offer | Stale:
    """Return one page of ids."""
    head = store.head().position
    if digest_at(store, request.position) != request.digest:
        return Stale()
    namespaces = None if request.namespaces is None else frozenset(request.namespaces.split(SEPARATOR))
    runs = [(min(after, head), min(upto, head)) for after, upto in unpack_ranges(RUN, request.runs)]
    if not runs:
        raise SyncError("the peer asked for no run of positions")

    max_ops, max_bytes = min(request.max_ops, MAX_BATCH_OPS), min(request.max_bytes, MAX_BATCH_BYTES)
    ids: dict[bytes, None] = {}
    units: list[tuple[int, int]] = []
    position, total = runs[-1][1], 0
    for batch in _batches(store, runs):
        chosen = [batch] if namespaces is None else filtered_units(store, batch, namespaces)
        chosen = [fresh for unit in chosen if (fresh := [each for each in unit if each.id not in ids])]
        sizes = [sum(each.size for each in unit) for unit in chosen]
        if chosen and ids and (len(ids) >= max_ops or total + sum(sizes) > max_bytes):
            position = batch[0].position - 1
            break
        ids |= {each.id: None for unit in chosen for each in unit}
        units += zip(map(len, chosen), sizes, strict=True)
        total += sum(sizes)
        if len(ids) >= max_ops and namespaces is None:
            position = batch[-1].position
            break
    return Offer(b"".join(ids), pack(UNIT, units), position, digest_at(store, position) or b"", head)


def _batches(store: Backend, runs: list[tuple[int, int]]) -> Iterator[list[Outline]]:
    """Yield the ops in `runs`, cut where the batch changes. A batch's ops lie together in every log."""
    batch: list[Outline] = []
    current = b""
    for after, upto in runs:
        for start, end in windows(after, upto, _OUTLINES_PER_READ):
            for outline in store.outline(start, end):
                try:
                    batch_id = decode_header(outline.header).batch
                except (*DECODE_ERRORS, TypeError):
                    batch_id = b""  # The receiver will see the damage. Later ops must still reach it.
                if batch and (not batch_id or batch_id != current or len(batch) == MAX_BATCH_OPS):
                    yield batch
                    batch = []
                batch.append(outline)
                current = batch_id
    if batch:
        yield batch


def fetch(store: Backend, ids: list[bytes]) -> list[Op | None]:
    """Return the ops with the first of `ids`, as many as fit in a delivery."""
    ops: list[Op | None] = []
    total = 0
    for some in chunks(ids, _OPS_PER_READ):
        found = {op.id: op for op in store.ops(some)}
        for op in map(found.get, some):
            ops.append(op)
            total += len(op.header) + len(op.body or b"") if op else 0
            if total > MAX_BATCH_BYTES:
                return ops
    return ops
