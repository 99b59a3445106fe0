"""Copying the body of an HTTP response as its caller reads it."""

import sys
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from statefuse.runs._clients._answers import DONE, decoded
from statefuse.runs._clients._call import Call


def follow(response: Any, call: Call, new_decoder: Callable[[], Any], is_async: bool) -> bool:
    """Let a call read a response. Tell whether more is to come: then closing the response ends the call."""
    httpx = sys.modules[type(response).__mro__[-2].__module__.partition(".")[0]]  # Or httpx2.

    def parts_of(body: bytes) -> list[Any]:
        if not call.is_stream:
            return [decoded(body)]
        parts = []
        with suppress(Exception):  # A broken stream gives the events before the break.
            for event in new_decoder().iter_bytes(iter([body])):
                parts.append(DONE if event.data.startswith(DONE) else decoded(event.data))
        return parts

    call.touch()
    with suppress(httpx.ResponseNotRead):
        whole = response.content
        call.received = lambda: parts_of(whole)
        return False

    # Nothing here may hold the response, or one that is dropped would stay open.
    pieces: list[bytes] = []
    encoding = {"content-encoding": response.headers.get("content-encoding", "identity")}
    call.received = lambda: parts_of(httpx.Response(200, headers=encoding, content=b"".join(pieces)).content)
    kind = _joined(_AsyncTap, httpx.AsyncByteStream) if is_async else _joined(_SyncTap, httpx.SyncByteStream)
    response.stream = kind(response.stream, call, pieces)
    weakref.finalize(response.stream, call.end_soon if is_async else call.end)
    return True


@cache
def _joined(tap: type, base: type) -> type:
    return type(tap.__name__, (tap, base), {})


class _Tap:
    def __init__(self, body: Any, call: Call, pieces: list[bytes]) -> None:
        self._body, self._call, self._pieces = body, call, pieces
        self._is_opened = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    def _keep(self, piece: bytes) -> bytes:
        self._pieces.append(piece)
        self._call.touch(chunk=True)
        return piece

    def _open(self) -> bool:
        """Tell whether errors count. A second pass is the SDK emptying the connection after the answer."""
        is_first, self._is_opened = not self._is_opened, True
        return is_first


class _SyncTap(_Tap):
    def __iter__(self) -> Iterator[bytes]:
        errors_count = self._open()
        try:
            for piece in self._body:
                yield self._keep(piece)
        except BaseException as error:
            if errors_count and not isinstance(error, GeneratorExit):
                self._call.end(error)
            raise

    def close(self) -> None:
        try:
            self._body.close()
        finally:
            self._call.end()


class _AsyncTap(_Tap):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        errors_count, pieces = self._open(), aiter(self._body)
        try:
            async for piece in pieces:
                yield self._keep(piece)
        except BaseException as error:
            if errors_count and not isinstance(error, GeneratorExit):
                await self._call.end_async(error)
            raise
        finally:
            if hasattr(pieces, "asend"):  # As httpx would close it.
                await pieces.aclose()

    async def aclose(self) -> None:
        try:
            await self._body.aclose()
        finally:
            await self._call.end_async()
