"""The server-sent event tail."""

import asyncio
from collections.abc import Iterator
from time import monotonic

import msgspec
from fastapi import Response
from starlette.types import Receive, Scope, Send

from statefuse.errors import StateFuseError
from statefuse.formats import plain
from statefuse.log import digest_at
from statefuse.server._caller import Caller
from statefuse.server._changes import concerns
from statefuse.server._problems import report
from statefuse.server._watcher import wait
from statefuse.sync import Veil

HEARTBEAT_SECONDS = 10.0
_RECHECK_SECONDS = 1.0
_HEARTBEAT = b":\n\n"
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class Tail:
    """One client's place in the log. Its methods block."""

    def __init__(self, caller: Caller, after: str | None, detail: bool) -> None:
        self._caller = caller
        self._store = caller.memory.store
        self._veil = Veil(self._store) if detail else None
        resumed = self._open(after) if after else None
        self._move_to(self._store.head().position if resumed is None else resumed)
        is_lost = bool(after) and resumed is None
        self.opening = self._event("reset", {}) if is_lost else self._mark() + _HEARTBEAT

    def advance(self) -> list[bytes] | None:
        """Return the events since the last call, or None once the token is revoked."""
        after, upto = self._position, self._store.head().position
        if self._caller.is_revoked():  # Asked second, so nothing that follows a revocation is sent.
            return None
        was_replaced = digest_at(self._store, after) != self._digest
        if upto == after and not was_replaced:
            return []
        self._move_to(upto)
        return [self._event("reset", {})] if was_replaced else list(self._events(after, upto))

    def _events(self, after: int, upto: int) -> Iterator[bytes]:
        caller, namespaces = self._caller, self._caller.access.namespaces
        if not concerns(self._store, namespaces, after, upto):
            return
        if self._veil is None:
            yield self._event("change", {})
            return
        events = list(caller.log.changes.events(caller.memory, namespaces, after, upto))
        for event in events:  # Only the last has an id, so a client that is cut off misses none.
            yield self._event("change", event, marked=event is events[-1])

    def _move_to(self, position: int) -> None:
        self._position, self._digest = position, digest_at(self._store, position)

    def _open(self, event_id: str) -> int | None:
        try:
            sealed = bytes.fromhex(event_id)
        except ValueError:
            return None
        return self._veil.open(sealed) if self._veil else None

    def _mark(self) -> bytes:
        return f"id: {self._veil.seal(self._position).hex()}\n".encode() if self._veil else b""

    def _event(self, name: str, data: object, *, marked: bool = True) -> bytes:
        mark = self._mark() if marked else b""
        return b"%sevent: %s\ndata: %s\n\n" % (mark, name.encode(), msgspec.json.encode(plain(data)))


class EventStream(Response):
    """Sends a tail until the client leaves, its token is revoked, the store fails or the server stops."""

    def __init__(self, caller: Caller, tail: Tail) -> None:
        super().__init__(headers=_HEADERS)
        del self.headers["Content-Length"]
        self._log = caller.log
        self._tail = tail

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        leaving = asyncio.create_task(_disconnection(receive))
        try:
            await self._stream(send, leaving)
        except StateFuseError as error:  # The client resumes, and is then told of the outage.
            report(error)
        finally:
            leaving.cancel()
        await send({"type": "http.response.body"})

    async def _stream(self, send: Send, leaving: "asyncio.Task[None]") -> None:
        async def emit(chunk: bytes) -> float:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            return monotonic() + HEARTBEAT_SECONDS

        loop, watcher = asyncio.get_running_loop(), self._log.watcher
        heartbeat_at = await emit(self._tail.opening)
        with watcher.listening() as changed:
            while not leaving.done() and not watcher.is_stopped:
                advancing = loop.create_task(self._log.run(self._tail.advance))
                # The heartbeat goes on while a long write holds the store.
                while not (await asyncio.wait([advancing], timeout=max(0, heartbeat_at - monotonic())))[0]:
                    heartbeat_at = await emit(_HEARTBEAT)
                if (events := advancing.result()) is None:
                    return
                for event in events:
                    heartbeat_at = await emit(event)
                # Its time is fixed, so that it does not show when others write.
                await wait(changed, min(_RECHECK_SECONDS, heartbeat_at - monotonic()))
                if monotonic() >= heartbeat_at:
                    heartbeat_at = await emit(_HEARTBEAT)


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
