"""Calling an async adapter from the thread in which the core runs."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import CancelledError
from inspect import isawaitable
from threading import Event
from typing import Any, cast

from statefuse.integrations._adapter import Adapter, AsyncAdapter, Item


class Bridge(Adapter):
    """Stands in for an adapter during one call of the async service."""

    def __init__(self, adapter: Adapter | AsyncAdapter, loop: asyncio.AbstractEventLoop | None) -> None:
        self.target = adapter.target
        self.batch_size = adapter.batch_size
        self.stop = Event()
        self._adapter = adapter
        self._cancelled = False
        self._loop = loop

    def __str__(self) -> str:
        return str(self._adapter)

    def cancel(self) -> None:
        """Refuse all later calls. One that is under way ends first, or its item could land unrecorded."""
        self._cancelled = True
        self.stop.set()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Call a function, and wait while the loop awaits its result."""
        if self._cancelled:
            raise asyncio.CancelledError
        result = function(*arguments)
        if not isawaitable(result):
            return result
        assert self._loop
        future = asyncio.run_coroutine_threadsafe(_awaited(result), self._loop)
        try:
            return future.result()
        except CancelledError:
            # That one is an `Exception`, which the core would report as the adapter's failure.
            raise asyncio.CancelledError from None

    def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        return list(self.call(self._adapter.put, namespace, items))

    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        self.call(self._adapter.delete, namespace, external_ids)

    def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        return list(self.call(self._adapter.search, namespace, query, limit))

    def search_subject(self, namespace: str, subject: str, query: str, limit: int) -> Sequence[str | None]:
        return list(self.call(self._adapter.search_subject, namespace, subject, query, limit))

    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        return dict(self.call(self._adapter.stored, namespace, item_ids))

    def purge(self, namespace: str) -> list[str]:
        return cast(list[str], self.call(self._adapter.purge, namespace))


async def _awaited(result: Any) -> Any:
    return await result
