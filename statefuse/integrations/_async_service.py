"""`AsyncProjectionService`: the same core, in threads, with the adapter's calls on the event loop."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from statefuse.access import PolicySource
from statefuse.async_memory import AsyncMemory
from statefuse.errors import UsageError, ValidationError
from statefuse.integrations._adapter import Adapter, AsyncAdapter
from statefuse.integrations._bridge import Bridge
from statefuse.integrations._following import OnReport
from statefuse.integrations._references import ExternalReferenceStore
from statefuse.integrations._report import ProjectionReport
from statefuse.integrations._results import SearchContext, SearchRequest
from statefuse.integrations._service import ProjectionService
from statefuse.memory import Memory
from statefuse.values import Progress

T = TypeVar("T")

_THREADS = 64


class AsyncProjectionService:
    """`ProjectionService` with the same calls, to await. It takes either kind of memory and of adapter.

    A run that is cancelled stops after the adapter's current call, and the next one goes on from there.

    The arguments are those of `ProjectionService`.
    """

    def __init__(
        self,
        memory: Memory | AsyncMemory,
        adapter: AsyncAdapter | Adapter,
        references: ExternalReferenceStore | None = None,
        *,
        policy: PolicySource = None,
        caller: str | None = None,
        include_credentials: bool = False,
    ) -> None:
        if not isinstance(adapter, AsyncAdapter | Adapter):
            raise ValidationError("adapter", "must be an AsyncAdapter or an Adapter")
        self._adapter = adapter
        plain = memory.memory if isinstance(memory, AsyncMemory) else memory
        self._service = ProjectionService(
            plain,
            Bridge(adapter, None),
            references,
            policy=policy,
            caller=caller,
            include_credentials=include_credentials,
        )
        # Not the loop's own pool: our threads wait for adapters, which may be waiting for that pool.
        self._threads = ThreadPoolExecutor(_THREADS, "statefuse-projection")
        self._running: dict[asyncio.Future[Any], Bridge] = {}
        self._closed = False

    async def synchronize(self, namespace: str, *, progress: Progress | None = None) -> ProjectionReport:
        """As `ProjectionService.synchronize`."""
        return await self._run(lambda service, _: service.synchronize(namespace, progress=progress))

    async def verify(
        self, namespace: str, *, dry_run: bool = False, progress: Progress | None = None
    ) -> ProjectionReport:
        """As `ProjectionService.verify`."""
        return await self._run(
            lambda service, _: service.verify(namespace, dry_run=dry_run, progress=progress)
        )

    async def rebuild(self, namespace: str, *, progress: Progress | None = None) -> ProjectionReport:
        """As `ProjectionService.rebuild`."""
        return await self._run(lambda service, _: service.rebuild(namespace, progress=progress))

    async def search(self, request: SearchRequest) -> SearchContext:
        """As `ProjectionService.search`."""
        return await self._run(lambda service, _: service.search(request))

    async def follow(self, namespaces: str | Iterable[str], *, on_report: OnReport | None = None) -> None:
        """Synchronize `namespaces` after every commit, until cancelled or closed. Run it as a task.

        `on_report` may be async.
        """

        def work(service: ProjectionService, bridge: Bridge) -> None:
            told = partial(bridge.call, on_report) if callable(on_report) else on_report
            service._following(namespaces, told)(bridge.stop)

        await self._run(work)

    async def close(self) -> None:
        """Let running calls end, and close the reference store if the service made it."""
        self._closed = True
        for bridge in self._running.values():
            bridge.stop.set()
        if self._running:
            await asyncio.wait(list(self._running))
        self._threads.shutdown(wait=False)
        self._service.close()

    async def __aenter__(self) -> "AsyncProjectionService":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, work: Callable[[ProjectionService, Bridge], T]) -> T:
        if self._closed:
            raise UsageError("the projection service is closed")
        loop = asyncio.get_running_loop()
        bridge = Bridge(self._adapter, loop)
        job = partial(copy_context().run, work, self._service._through(bridge), bridge)
        self._running[future := loop.run_in_executor(self._threads, job)] = bridge
        future.add_done_callback(self._forget)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            bridge.cancel()
            await asyncio.wait([future])
            raise

    def _forget(self, future: "asyncio.Future[Any]") -> None:
        del self._running[future]
        if not future.cancelled():
            future.exception()  # After a cancellation nobody reads it, and asyncio would log that.
