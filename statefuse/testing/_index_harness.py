"""The fixtures of the adapter contract, and a way to inject faults between a service and a real index."""

import asyncio
import secrets
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from inspect import isawaitable
from pathlib import Path
from typing import Any

import pytest

from statefuse.integrations import Adapter, AsyncAdapter, Item, ProjectionService
from statefuse.memory import Memory

Run = Callable[[Any], Any]


class Crash(BaseException):
    """Stands for the end of the process: nothing catches it."""


class Index(Adapter):
    """The adapter under test, called without `await`, and with switches for faults."""

    def __init__(self, adapter: Adapter | AsyncAdapter, run: Run) -> None:
        self.target = adapter.target or "under test"
        self.batch_size = adapter.batch_size
        self.calls: list[str] = []
        self.drops_writes = False
        self.crashes_after_put = False
        self._adapter = adapter
        self._run = run

    def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        external_ids = list(self._call("put", namespace, items))
        if self.drops_writes:
            self._call("delete", namespace, external_ids)
        if self.crashes_after_put:
            raise Crash
        return external_ids

    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        self._call("delete", namespace, external_ids)

    def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        return list(self._call("search", namespace, query, limit))

    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        return dict(self._call("stored", namespace, item_ids))

    def purge(self, namespace: str) -> list[str]:
        return list(self._call("purge", namespace))

    def texts(self, namespace: str) -> list[str]:
        """Return the text of all that the index holds, in order."""
        return sorted(item.text for item in self.stored(namespace).values())

    def wipe(self, namespace: str) -> None:
        """Delete everything, behind the service's back."""
        held = list(self.stored(namespace))
        for start in range(0, len(held), self.batch_size):
            self.delete(namespace, held[start : start + self.batch_size])

    def _call(self, method: str, *arguments: object) -> Any:
        self.calls.append(method)
        return self._run(getattr(self._adapter, method)(*arguments))


class IndexHarness:
    """What the checks of an adapter share."""

    @pytest.fixture
    def adapter(self, run: Run) -> Adapter | AsyncAdapter:
        """Override this fixture to give the adapter. One index may serve all tests."""
        raise NotImplementedError("override the adapter fixture")

    @pytest.fixture
    def run(self) -> Iterator[Run]:
        """A function that awaits its argument if it can be, on one event loop for the whole test."""
        loop = asyncio.new_event_loop()
        yield lambda result: loop.run_until_complete(result) if isawaitable(result) else result
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.run_until_complete(loop.shutdown_default_executor())
        loop.close()

    @pytest.fixture
    def index(self, adapter: Adapter | AsyncAdapter, run: Run) -> Index:
        return Index(adapter, run)

    @pytest.fixture
    def namespace(self) -> str:
        return f"n{secrets.token_hex(6)}"

    @pytest.fixture
    def memory(self, tmp_path: Path) -> Iterator[Memory]:
        with Memory.open(tmp_path / "contract.db", replica_id="contract") as memory:
            yield memory

    @pytest.fixture
    def service(self, memory: Memory, index: Index) -> Iterator[ProjectionService]:
        with ProjectionService(memory, index) as service:
            yield service
