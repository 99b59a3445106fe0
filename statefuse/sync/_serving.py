"""A server's end of the protocol: pulls and pushes, within the rights of a token."""

from collections.abc import Callable

from statefuse.errors import AccessError, SyncError
from statefuse.log import EMPTY_DIGEST, NEVER, Backend, digest_at
from statefuse.ops import ID_BYTES
from statefuse.sync import _sender
from statefuse.sync._access import Access
from statefuse.sync._cursor_cipher import CursorCipher
from statefuse.sync._delivery import deliver, open_push
from statefuse.sync._filtering import joined, names_in, sparing, visible
from statefuse.sync._messages import (
    PART,
    RUN,
    Browse,
    Compare,
    Cursor,
    Exchange,
    Fetch,
    Flags,
    Granted,
    Hello,
    Holds,
    Message,
    Offer,
    PullRequest,
    Push,
    PushRequest,
    Recall,
    Recalled,
    Receipt,
    Rights,
    Settle,
    Stale,
    pack,
    unpack_ids,
    unpack_ranges,
)
from statefuse.sync._push_check import PushCheck
from statefuse.sync._served_exchange import ServedExchange, take_pushes
from statefuse.sync._store_sink import StoreSink


def serve(store: Backend, access: Access, request: Message, now: Callable[[], int]) -> Message:
    """Answer one request from the bearer of a token.

    Raises:
        AccessError: The token has no right to what is asked.
        TooLargeError, SyncError: The request is at fault.
    """
    if isinstance(request, Rights):
        identity = None if access.relay else access.identity
        return Granted(
            joined(access.namespaces), "read" in access.rights, access.may_push, identity, store.log_id
        )
    if isinstance(request, Exchange):
        take_pushes(store, [exchange := ServedExchange(store, access, request, now)], now())
        return exchange.reply()
    if isinstance(request, PullRequest):
        access.require("read")
        if access.namespaces is None:
            return _sender.answer(store, request)
        return _limited_pull(store, access, access.namespaces, request)
    if isinstance(request, PushRequest):
        access.require_push()
        return _push(store, access, request, StoreSink(store, now))
    raise SyncError(f"the peer sent {type(request).__name__}, which is not a request")


def _limited_pull(
    store: Backend, access: Access, namespaces: frozenset[str], request: PullRequest
) -> Message:
    match request:
        case Hello():  # A log that seems empty is read from its start, and not reconciled.
            return Cursor(store.log_id, 0, EMPTY_DIGEST)
        case Browse():
            return _sealed_offer(store, access, request)
        case Fetch():
            ids = unpack_ids(request.ids)
            allowed = visible(store, ids, namespaces)
            return deliver(
                _sender.fetch(store, [each if each in allowed else bytes(ID_BYTES) for each in ids])
            )
    raise AccessError("this token may not compare whole logs")


def _sealed_offer(store: Backend, access: Access, request: Browse) -> Offer | Stale:
    """The bearer is given positions that count just its own ops, and the true one sealed as the hash."""
    asked = joined(access.readable(names_in(request.namespaces)))
    cipher = CursorCipher(store)
    after = 0 if request.digest == EMPTY_DIGEST else cipher.open(request.digest)
    if after is None:
        return Stale()
    fields = after, digest_at(store, after) or b"", pack(RUN, [(after, NEVER)]), asked
    page = _sender.offer(store, Browse(*fields, request.max_ops, request.max_bytes))
    if isinstance(page, Stale):
        return page
    shown = min(request.position + len(page.ids) // ID_BYTES, NEVER - 2)
    return Offer(page.ids, page.units, shown, cipher.seal(page.position), shown + (page.position < page.head))


def _push(store: Backend, access: Access, request: PushRequest, sink: StoreSink) -> Message:
    match request:
        case Recall():
            bookmark, size = sink.recall(access.own_key(request.key))
            return Recalled(bookmark, size if access.namespaces is None else 0)
        case Holds():
            ids = unpack_ids(request.ids)
            known = access.known(store, ids)
            return Flags(bytes(each in known for each in ids))
        case Compare() if access.namespaces is None:
            return Flags(bytes(sink.matches(unpack_ranges(PART, request.parts))))
        case Push():
            return _take(store, access, request, access.own_key(request.key), sink)
    raise AccessError("this token may not compare whole logs")


def _take(store: Backend, access: Access, request: Push, key: bytes, sink: StoreSink) -> Receipt:
    check, peer = PushCheck(store, access), access.label
    units = sparing(store, open_push(request), names_in(request.namespaces) or access.namespaces)
    checked = [(unit, check.refusal(unit)) for unit in units]
    allowed = [unit for unit, refusal in checked if refusal is None]
    refused = [(len(unit), refusal) for unit, refusal in checked if refusal is not None]
    wanted: list[bytes] = []
    if isinstance(request, Settle):
        wanted = sink.settle([op for unit in allowed for op in unit], source=peer)
    else:
        # A bookmark past a refused op would hide that it never came.
        bookmark = (key, request.bookmark) if request.bookmark and not refused else None
        sink.accept(allowed, peer, bookmark, access.supplying(check.supplied))
    applied, quarantined = sink.finish(complete=False)
    if access.namespaces is not None and isinstance(request, Settle):
        applied = 0  # What left the quarantine may be anyone's.
    reason = f"this token {refused[0][1]}" if refused else ""
    return Receipt(applied, quarantined, sum(count for count, _ in refused), reason, b"".join(wanted))
