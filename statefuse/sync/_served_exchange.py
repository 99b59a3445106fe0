"""A server's end of an exchange. Those that come at the same time share one commit."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from statefuse.log import (
    EMPTY_DIGEST,
    NEVER,
    QUARANTINE,
    Backend,
    Notes,
    Unit,
    delivered_units,
    digest_at,
)
from statefuse.ops import SEPARATOR
from statefuse.stores import finish_erasures, receive_together
from statefuse.sync._access import Access
from statefuse.sync._cursor_cipher import CursorCipher
from statefuse.sync._delivery import open_push
from statefuse.sync._filtering import names_in, sparing
from statefuse.sync._messages import Cursor, Exchange, News, Stale, unpack_ids
from statefuse.sync._news import NO_NEWS, PARCEL_BYTES, news_of
from statefuse.sync._push_check import PushCheck
from statefuse.sync._store_sink import StoreSink


class ServedExchange:
    """One request. Pass it to `take_pushes`, and then ask for its `reply`."""

    def __init__(self, store: Backend, access: Access, request: Exchange, now: Callable[[], int]) -> None:
        self._store, self.access, self.request = store, access, request
        self.sink = StoreSink(store, now)
        self._cipher: CursorCipher | None = None
        self._namespaces = request.namespaces
        self.after: Cursor | None = None
        self.is_whole = True
        self.error: Exception | None = None

    def reply(self) -> News | Stale:
        """Return the reply, or raise what was wrong with the request."""
        if self.error:
            raise self.error
        if self.after is None:
            return Stale()
        if not self.is_whole:
            news = NO_NEWS
        elif "read" in self.access.rights:
            pushed = set(unpack_ids(self.request.ids))
            news = news_of(self._store, self.after, NEVER, self._namespaces, self._cipher, pushed)
        else:
            news = replace(NO_NEWS, log_id=self._store.log_id, is_whole=True)
        return replace(news, applied=self.sink.applied, quarantined=self.sink.quarantined(complete=False))

    def checked(self) -> tuple[list[Unit], Notes]:
        """Return what there is to commit: nothing if a cursor is not this server's, or an op is refused."""
        store, access, request = self._store, self.access, self.request
        after = self._start()
        if not request.key or after is None:
            self.after = after
            return [], {}
        access.require_push()
        saved = self.sink.bookmark(key := access.own_key(request.key))
        if saved not in (request.expected, request.bookmark):  # The second, if the request is a repeat.
            return [], {}
        self.after = after
        check = PushCheck(store, access)
        units = sparing(
            store, open_push(request, PARCEL_BYTES), names_in(self._namespaces) or access.namespaces
        )
        if any(map(check.refusal, units)):
            self.is_whole = False
            return [], {}
        notes = access.supplying(check.supplied)
        if request.bookmark and request.bookmark != saved:
            notes |= self.sink.bookmarking(key, request.bookmark)
        return delivered_units(units), notes

    def _start(self) -> Cursor | None:
        """Return the true place of the request's cursor, or None if it is not in this log."""
        store, access, request = self._store, self.access, self.request
        if request.log_id != store.log_id:
            return None
        if request.key and "read" not in access.rights:
            return Cursor(store.log_id, 0, EMPTY_DIGEST)
        if (names := access.readable(names_in(request.namespaces))) is not None:
            self._namespaces = SEPARATOR.join(names)
        if access.namespaces is not None:
            self._cipher = CursorCipher(store)
            position = 0 if request.digest == EMPTY_DIGEST else self._cipher.open(request.digest)
            return (
                None
                if position is None
                else Cursor(store.log_id, position, digest_at(store, position) or b"")
            )
        is_ours = digest_at(store, request.position) == request.digest
        return Cursor(store.log_id, request.position, request.digest) if is_ours else None


def take_pushes(store: Backend, exchanges: Sequence[ServedExchange], now: int) -> None:
    """Commit the ops of some exchanges at once. One that is at fault holds up no other."""
    taken: list[tuple[ServedExchange, list[Unit]]] = []
    notes: Notes = {}
    for each in exchanges:
        try:
            units, own = each.checked()
        except Exception as error:
            each.error = error
            continue
        notes |= own
        if each.request.key and each.after:
            taken.append((each, units))
    if notes or any(units for _, units in taken):
        sent = [(units, each.access.label) for each, units in taken]
        for (each, _), intake in zip(taken, receive_together(store, sent, now, lambda _: notes), strict=True):
            each.sink.count(intake)
    if taken and store.notes(QUARANTINE, b"", 1):
        for each, _ in taken:
            # What leaves the quarantine may be anyone's, so a limited token is not told how much.
            sink = each.sink if each.access.namespaces is None else StoreSink(store, lambda: now)
            each.is_whole &= not sink.settle([], source=each.access.label)
    elif taken:
        finish_erasures(store)
