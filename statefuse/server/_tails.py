"""Each stream's place in the log, and the events that move it on. All that is here blocks."""

from base64 import b64encode
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple

import msgspec

from statefuse.formats import plain
from statefuse.log import digest_at
from statefuse.memory import Memory
from statefuse.server._changes import ChangeEvents
from statefuse.sync import Access, Cursor, CursorCipher, joined, names_in, news_of, to_frame

HEARTBEAT = b":\n\n"

# What a client is sent: the keys that changed, the ops themselves, or only that there is something.
Kind = Literal["keys", "ops", "signal"]


class _Audience(NamedTuple):
    """Tails that agree in this, and in their place, are sent the same bytes."""

    kind: Kind
    namespaces: str | None
    is_limited: bool


class Tail:
    """One client's place in the log. `head` is the log's end when it was last seen."""

    def __init__(
        self,
        memory: Memory,
        access: Access,
        is_revoked: Callable[[], bool],
        kind: Kind,
        namespaces: Collection[str] | None,
        after: str | None,
    ) -> None:
        store = memory.store
        self.audience = _Audience(kind, joined(access.readable(namespaces)), access.namespaces is not None)
        self.is_revoked = is_revoked
        cipher = CursorCipher(store) if kind == "keys" else None
        resumed = _open(cipher, after) if cipher and after else None
        self.head = store.head().position
        self.position = self.head if resumed is None else resumed
        self.digest = digest_at(store, self.position)
        mark = _mark(cipher, self.position)
        self.opening = mark + (_event("reset") if after and resumed is None else HEARTBEAT)
        self.opening += _event("following") if kind == "ops" else b""


def advance(
    memory: Memory, changes: ChangeEvents, tails: Sequence[Tail], *, recheck: bool
) -> tuple[int, list[list[bytes] | None]]:
    """Move some tails to the log's end. Return that, and each one's events, or None if its token is revoked.

    A token is looked up only if there is something to send, or to `recheck` it.
    """
    store = memory.store
    upto, digest = store.head().position, cache(partial(digest_at, store))
    cipher = cache(partial(CursorCipher, store))

    @cache
    def events(audience: _Audience, after: int, known: bytes | None) -> list[bytes]:
        kind, namespaces, is_limited = audience
        mark = partial(_mark, cipher() if kind == "keys" else None, upto)
        if known is None or digest(after) != known:
            return [mark() + _event("reset")]
        if after == upto:
            return []
        if kind == "ops" or namespaces is not None:
            start = Cursor(store.log_id, after, known)
            news = news_of(store, start, upto, namespaces, cipher() if is_limited else None)
            if news.ids and kind == "ops":
                return [b"event: ops\ndata: %s\n\n" % b64encode(to_frame(news))]
            if news.is_whole and not news.ids:  # It is all in other namespaces.
                return []
        if kind != "keys":
            return [_event("change")]
        found = [
            _event("change", each) for each in changes.between(memory, names_in(namespaces), after, upto)
        ]
        # Only the last has an id, so a client that is cut off misses none.
        return [*found[:-1], mark() + found[-1]] if found else []

    found = [events(tail.audience, tail.position, tail.digest) for tail in tails]
    for tail in tails:
        tail.head, tail.position, tail.digest = upto, upto, digest(upto)
    # Asked last, so that nothing that follows a revocation is sent.
    return upto, [
        None if (some or recheck) and tail.is_revoked() else some
        for tail, some in zip(tails, found, strict=True)
    ]


def _open(cipher: CursorCipher, event_id: str) -> int | None:
    try:
        return cipher.open(bytes.fromhex(event_id))
    except ValueError:
        return None


def _mark(cipher: CursorCipher | None, position: int) -> bytes:
    return f"id: {cipher.seal(position).hex()}\n".encode() if cipher else b""


def _event(name: str, data: object = None) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (
        name.encode(),
        msgspec.json.encode({} if data is None else plain(data)),
    )
