"""A client's end of an exchange, which is a whole sync in one request, and of a stream of ops."""

from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from statefuse.errors import PeerUnavailableError, SyncError
from statefuse.log import EMPTY_DIGEST, NEVER, Backend, Commit, Notes, delivered_units
from statefuse.ops import DECODE_ERRORS, digest, encode
from statefuse.stores import receive_together
from statefuse.sync._channel import Channel
from statefuse.sync._delivery import open_push, parcel_of
from statefuse.sync._filtering import cites_unshared, joined, names_in, sparing
from statefuse.sync._messages import Cursor, Exchange, Granted, News, Rights, from_frame
from statefuse.sync._news import PARCEL_BYTES, few_ops
from statefuse.sync._receiver import Bookmark, Transfer, bookmark_key, read_bookmark
from statefuse.sync._store_sink import StoreSink

_VERSION = 1


class _State(msgspec.Struct, frozen=True, array_like=True):
    """Where the last sync with a server ended. It only saves requests, so it may be lost or out of date.

    Attributes:
        pulled: A cursor in the server's log.
        pushed: A cursor in this log. The server has been sent, or has itself sent, all before it.
        bookmark: The server's own record of the last push, which it drops if it needs ops again.
    """

    granted: Granted
    pulled: Cursor
    pushed: Cursor
    bookmark: bytes | None


class Exchanger:
    """One sync with a server. Where a method returns False, a `Transfer` in each direction must follow.

    Args:
        namespaces: The caller's filter, or None for the token's.
        status: Returns more notes to commit, given the filter in force and how far this log is pushed.
    """

    def __init__(
        self,
        store: Backend,
        channel: Channel,
        token_id: str,
        namespaces: list[str] | None,
        now: Callable[[], int],
        status: Callable[[list[str] | None, int], Notes],
    ) -> None:
        self._store, self._channel, self._now, self._status = store, channel, now, status
        self._key = digest(encode([_VERSION, channel.peer, token_id, store.location, joined(namespaces)]))
        self._asked = self.namespaces = namespaces
        self._granted: Granted | None = None
        self.identity: str | None = None
        self.sink = StoreSink(store, now)
        self.duplicates = self.sent = self.sent_quarantined = 0

    @property
    def granted(self) -> Granted:
        """What the server says now of the token."""
        self._granted = self._granted or self._under(self._channel.ask(Rights(), Granted))
        return self._granted

    def exchange(self, *, push: bool) -> bool:
        """Pull, and perhaps push, in one request. Return whether that left nothing to do."""
        state = (saved := self._saved()) or self._first()
        if state is None or not (state.granted.push if push else state.granted.pull):
            return False
        names = joined(self.namespaces)
        few = few_ops(self._store, state.pushed, NEVER, names) if push else ([], state.pushed)
        if few is None:
            return False
        units, pushed = few
        key = bookmark_key(self._store.log_id, self._store.location, names) if push else b""
        bookmark = encode(Bookmark.at(pushed)) if units else state.bookmark
        cursor = state.pulled.log_id, state.pulled.position, state.pulled.digest
        try:
            request = Exchange(*parcel_of(units), key, bookmark, state.bookmark, names, *cursor)
            news = self._channel.ask(request, News)
        except PeerUnavailableError:
            raise
        except SyncError:  # Its log, its trust file or its release is another now.
            return False
        self.sent, self.sent_quarantined = news.applied, news.quarantined
        moved = replace(state, pushed=pushed, bookmark=bookmark)
        return news.is_whole and self._take(news, saved, moved, is_reply=True)

    def take(self, frame: bytes | None) -> bool:
        """Take a frame from a stream that has missed nothing, or note that there was none."""
        if (state := self._saved()) is None:
            return False
        if frame is None:
            self._write(self._status(self.namespaces, state.pushed.position))
            return not self.sink.settle([])
        news = from_frame(frame)
        if not isinstance(news, News) or not news.is_whole or news.log_id != state.pulled.log_id:
            return False
        return self._take(news, state, state, is_reply=False)

    def remembering(self, pulls: list[Transfer], pushes: list[Transfer]) -> Notes:
        """Return the note that lets an exchange follow the transfers of a sync."""
        state, pull, push = None, pulls[-1] if pulls else None, pushes[-1] if pushes else None
        if self.granted.log_id is not None and not (pull and pull.has_more):
            pulled = pull.cursor if pull else Cursor(self.granted.log_id, 0, EMPTY_DIGEST)
            pushed = push.cursor if push else Cursor(self._store.log_id, 0, EMPTY_DIGEST)
            state = encode(_State(self.granted, pulled, pushed, push.bookmark if push else None))
        return {} if state == self.sink.bookmark(self._key) else self.sink.bookmarking(self._key, state)

    def _under(self, granted: Granted) -> Granted:
        self.namespaces = names_in(granted.namespaces) if self._asked is None else self._asked
        self.identity = granted.identity
        return granted

    def _saved(self) -> _State | None:
        with suppress(*DECODE_ERRORS):
            state = msgspec.msgpack.decode(self.sink.bookmark(self._key) or b"", type=_State)
            self._under(state.granted)
            return state
        return None

    def _first(self) -> _State | None:
        if (log_id := self.granted.log_id) is None:
            return None
        pulled = Cursor(log_id, 0, EMPTY_DIGEST)
        if mark := read_bookmark(self.sink.bookmark(self._pull_key(log_id))):
            if mark != Bookmark.at(mark.cursor):  # A reconciliation is under way.
                return None
            pulled = mark.cursor
        return _State(self.granted, pulled, Cursor(self._store.log_id, 0, EMPTY_DIGEST), None)

    def _pull_key(self, log_id: bytes) -> bytes:
        return bookmark_key(log_id, self._channel.peer, joined(self.namespaces))

    def _take(self, news: News, before: _State | None, state: _State, *, is_reply: bool) -> bool:
        """Commit the ops that came together with the cursors and the status."""
        store, sent = self._store, open_push(news, PARCEL_BYTES)
        ops = [op for unit in sent for op in unit]
        held = self.sink.held([op.id for op in ops]) if ops else set()
        self.duplicates = len(held)
        new = [rest for unit in sent if (rest := [op for op in unit if op.id not in held])]
        if not new and not is_reply:
            return True
        is_level = self.namespaces is None or not cites_unshared(store, ops)
        # A sealed cursor has no position, so it gets one that counts the ops that came.
        position = news.position or state.pulled.position + len(ops)
        mark = Bookmark.at(Cursor(news.log_id, position, news.digest))

        def notes(commit: Commit) -> Notes:
            rows, pushed, found = commit.rows, state.pushed, {}
            if rows and is_level and rows[0].position == pushed.position + 1:
                pushed = Cursor(store.log_id, rows[-1].position, rows[-1].digest)
            now = replace(state, pushed=pushed)
            # An exchange may have overtaken the stream. One that brings a new op is ahead again.
            if (rows or is_reply) and (now != before or mark.is_worth_saving(Bookmark.at(state.pulled))):
                now = replace(now, pulled=mark.cursor)
                if mark.cursor.digest != EMPTY_DIGEST:
                    found = self.sink.bookmarking(self._pull_key(news.log_id), encode(mark))
            if now != before:
                found |= self.sink.bookmarking(self._key, encode(now))
            return found | self._status(self.namespaces, pushed.position)

        if units := delivered_units(sparing(store, new, self.namespaces)):
            self.sink.count(*receive_together(store, [(units, self._channel.peer)], self._now(), notes))
        else:
            self._write(notes(Commit()))
        return not self.sink.settle([]) and is_level

    def _write(self, notes: Notes) -> None:
        if notes:
            with self._store.transaction():
                self._store.write(Commit(notes=notes))
