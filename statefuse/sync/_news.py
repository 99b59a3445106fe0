"""A few ops that travel whole, with no offer of their ids first: in an exchange, or on a stream."""

from collections.abc import Collection
from itertools import islice

from statefuse.log import EMPTY_DIGEST, Backend
from statefuse.ops import Op
from statefuse.sync._cursor_cipher import CursorCipher
from statefuse.sync._delivery import parcel_of
from statefuse.sync._filtering import names_in, visible
from statefuse.sync._messages import RUN, UNIT, Browse, Cursor, News, Offer, pack, unpack, unpack_ids
from statefuse.sync._sender import offer

FEW_OPS = 500
FEW_BYTES = 256 * 1024
PARCEL_BYTES = 2 * FEW_BYTES  # With their signatures.

# There is more to say than fits, so the receiver must sync in steps.
NO_NEWS = News(*parcel_of([]), b"", 0, EMPTY_DIGEST, is_whole=False)


def few_ops(
    store: Backend, after: Cursor, upto: int, namespaces: str | None, skipped: Collection[bytes] = ()
) -> tuple[list[list[Op]], Cursor] | None:
    """Return the units that follow a cursor, and the cursor after them.

    Return None if they are more than a few, or if the cursor is not from this log.
    """
    runs = pack(RUN, [(after.position, upto)])
    page = offer(store, Browse(after.position, after.digest, runs, namespaces, FEW_OPS, FEW_BYTES))
    if not isinstance(page, Offer) or page.position < min(upto, page.head):
        return None
    ids, sizes = unpack_ids(page.ids), unpack(UNIT, page.units)
    if len(ids) > FEW_OPS or sum(size for _, size in sizes) > FEW_BYTES:
        return None
    wanted = [each for each in ids if each not in skipped]
    found = {op.id: op for op in store.ops(wanted)} if wanted else {}
    if len(found) < len(wanted):
        return None
    rest = iter(ids)
    units = ([found[each] for each in islice(rest, count) if each in found] for count, _ in sizes)
    return list(filter(None, units)), Cursor(store.log_id, page.position, page.digest)


def news_of(
    store: Backend,
    after: Cursor,
    upto: int,
    namespaces: str | None,
    cipher: CursorCipher | None,
    skipped: Collection[bytes] = (),
) -> News:
    """Pack what follows a cursor. `cipher` is for a token that is limited to some namespaces."""
    if (few := few_ops(store, after, upto, namespaces, skipped)) is None:
        return NO_NEWS
    units, reached = few
    if cipher is None:
        return News(*parcel_of(units), store.log_id, reached.position, reached.digest)
    ids = {op.id for unit in units for op in unit}
    if ids and ids - visible(store, ids, names_in(namespaces) or ()):
        return NO_NEWS
    return News(*parcel_of(units), store.log_id, 0, cipher.seal(reached.position))
