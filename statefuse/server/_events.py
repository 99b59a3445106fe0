"""The stream of server-sent events."""

import asyncio
from collections.abc import Awaitable, Callable

from fastapi import Response
from starlette.types import Receive, Scope, Send

from statefuse.errors import StateFuseError
from statefuse.server._problems import report
from statefuse.server._tails import HEARTBEAT, Tail
from statefuse.server._watcher import Watcher

HEARTBEAT_SECONDS = 10.0
_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}

_Emit = Callable[[bytes], Awaitable[None]]


class EventStream(Response):
    """Sends a tail until the client leaves, its token is revoked, the store fails or the server stops."""

    def __init__(self, watcher: Watcher, tail: Tail) -> None:
        super().__init__(headers=_HEADERS)
        del self.headers["Content-Length"]
        self._watcher, self._tail = watcher, tail

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        def emit(chunk: bytes) -> Awaitable[None]:
            return send({"type": "http.response.body", "body": chunk, "more_body": True})

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await emit(self._tail.opening)
        tasks = list(map(asyncio.create_task, (self._stream(emit), _beat(emit), _disconnection(receive))))
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                task.result()
        except StateFuseError as error:  # The client resumes, and is then told of the outage.
            report(error)
        finally:
            for task in tasks:
                task.cancel()
        await send({"type": "http.response.body"})

    async def _stream(self, emit: _Emit) -> None:
        with self._watcher.following(self._tail) as next_events:
            while (events := await next_events()) is not None:
                for event in events:
                    await emit(event)


async def _beat(emit: _Emit) -> None:
    while True:  # Its time is fixed, so that it does not show when others write.
        await asyncio.sleep(HEARTBEAT_SECONDS)
        await emit(HEARTBEAT)


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
