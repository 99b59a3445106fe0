"""A server's end of the protocol: pulls and pushes, within the rights of a token."""

from collections.abc import Callable

from statefuse.errors import AccessError, SyncError
from statefuse.log import EMPTY_DIGEST, NEVER, Backend, digest_at
from statefuse.ops import ID_BYTES, SEPARATOR, digest
from statefuse.sync import _sender
from statefuse.sync._access import Access
from statefuse.sync._delivery import deliver, filter_of, open_push
from statefuse.sync._filtering import sparing, visible
from statefuse.sync._gate import Gate
from statefuse.sync._messages import (
    PART,
    RUN,
    Browse,
    Compare,
    Cursor,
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
    from_frame,
    pack,
    tag_of,
    to_frame,
    unpack_ids,
    unpack_ranges,
)
from statefuse.sync._store_sink import StoreSink
from statefuse.sync._veil import Veil


def serve_frame(store: Backend, access: Access, frame: bytes, now: Callable[[], int]) -> bytes:
    """Answer one frame from the bearer of a token.

    Raises:
        AccessError: The token has no right to what is asked.
        TooLargeError, SyncError, FormatError: The frame is at fault.
    """
    request = from_frame(frame)
    may_push = bool(access.rights - {"read"})
    reply: Message
    if isinstance(request, Rights):
        names = None if access.namespaces is None else SEPARATOR.join(sorted(access.namespaces))
        reply = Granted(names, "read" in access.rights, may_push, None if access.relay else access.identity)
    elif isinstance(request, PullRequest):
        access.require("read")
        limited = access.namespaces
        reply = (
            _sender.answer(store, request)
            if limited is None
            else _limited_pull(store, access, limited, request)
        )
    elif isinstance(request, PushRequest):
        if not may_push:
            access.require("write")
        reply = _push(store, access, request, StoreSink(store, now))
    else:
        raise SyncError(f"the peer sent {type(request).__name__}, which is not a request")
    return to_frame(reply, tag_of(frame))


def _limited_pull(
    store: Backend, access: Access, namespaces: frozenset[str], request: PullRequest
) -> Message:
    match request:
        case Hello():  # A log that seems empty is read from its start, and not reconciled.
            return Cursor(store.log_id, 0, EMPTY_DIGEST)
        case Browse():
            return _veiled_offer(store, access, namespaces, request)
        case Fetch():
            ids = unpack_ids(request.ids)
            allowed = visible(store, ids, namespaces)
            return deliver(
                _sender.fetch(store, [each if each in allowed else bytes(ID_BYTES) for each in ids])
            )
    raise AccessError("this token may not compare whole logs")


def _veiled_offer(
    store: Backend, access: Access, namespaces: frozenset[str], request: Browse
) -> Offer | Stale:
    """The bearer is given positions that count just its own ops, and the true one sealed as the hash."""
    asked = namespaces if request.namespaces is None else request.namespaces.split(SEPARATOR)
    for namespace in filter(None, asked):
        access.require("read", namespace)
    veil = Veil(store)
    after = 0 if request.digest == EMPTY_DIGEST else veil.open(request.digest)
    if after is None:
        return Stale()
    fields = after, digest_at(store, after) or b"", pack(RUN, [(after, NEVER)]), SEPARATOR.join(asked)
    page = _sender.offer(store, Browse(*fields, request.max_ops, request.max_bytes))
    if isinstance(page, Stale):
        return page
    shown = min(request.position + len(page.ids) // ID_BYTES, NEVER - 2)
    return Offer(page.ids, page.units, shown, veil.seal(page.position), shown + (page.position < page.head))


def _push(store: Backend, access: Access, request: PushRequest, sink: StoreSink) -> Message:
    def own(key: bytes) -> bytes:
        return digest(access.token_id.encode() + b"\0" + key)

    match request:
        case Recall():
            bookmark, size = sink.recall(own(request.key))
            return Recalled(bookmark, size if access.namespaces is None else 0)
        case Holds():
            ids = unpack_ids(request.ids)
            known = access.known(store, ids)
            return Flags(bytes(each in known for each in ids))
        case Compare() if access.namespaces is None:
            return Flags(bytes(sink.matches(unpack_ranges(PART, request.parts))))
        case Push():
            return _take(store, access, request, own(request.key), sink)
    raise AccessError("this token may not compare whole logs")


def _take(store: Backend, access: Access, request: Push, key: bytes, sink: StoreSink) -> Receipt:
    gate, peer = Gate(store, access), f"token {access.token_id} ({access.identity})"
    units = sparing(store, open_push(request), filter_of(request) or access.namespaces)
    checked = [(unit, gate.refusal(unit)) for unit in units]
    allowed = [unit for unit, refusal in checked if refusal is None]
    refused = [(len(unit), refusal) for unit, refusal in checked if refusal is not None]
    wanted: list[bytes] = []
    if isinstance(request, Settle):
        wanted = sink.settle([op for unit in allowed for op in unit], source=peer)
    else:
        # A bookmark past a refused op would hide that it never came.
        bookmark = (key, request.bookmark) if request.bookmark and not refused else None
        sink.accept(allowed, peer, bookmark, access.supplying(gate.supplied))
    applied, quarantined = sink.finish(complete=False)
    if access.namespaces is not None and isinstance(request, Settle):
        applied = 0  # What left the quarantine may be anyone's.
    reason = f"this token {refused[0][1]}" if refused else ""
    return Receipt(applied, quarantined, sum(count for count, _ in refused), reason, b"".join(wanted))
