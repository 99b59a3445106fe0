"""One served log."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from threading import Lock
from typing import ParamSpec, TypeVar

from statefuse.errors import StateFuseError, StoreError
from statefuse.log import Head
from statefuse.memory import Memory
from statefuse.recall import Recall
from statefuse.runs import PriceList
from statefuse.server._recalling import Recalling
from statefuse.server._syncing import Syncs
from statefuse.server._tenants import Tenant
from statefuse.server._watcher import Watcher
from statefuse.session import session_of, with_session
from statefuse.sync import Access
from statefuse.trust import SigningKey

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 8


class ServedLog:
    """A tenant's memory, with threads of its own so that a store that hangs holds up no other."""

    def __init__(
        self,
        name: str | None,
        tenant: Tenant,
        signing_key: SigningKey | None,
        recalling: Recalling,
        prices: PriceList | None = None,
    ) -> None:
        self.name = name
        self.region = tenant.region
        self.watcher = Watcher(self.run, lambda: self.memory)
        self.syncs = Syncs(self.run, self.watcher.poke)
        self.recalling = recalling
        self.prices = prices or PriceList()
        self.recall = lru_cache(maxsize=1_000)(self._new_recall)  # Each probes the embedder once.
        self._source = tenant.memory
        self._signing_key = signing_key
        self._memory = tenant.memory if isinstance(tenant.memory, Memory) else None
        self._opening = Lock()
        self._threads = ThreadPoolExecutor(_THREADS, "statefuse-server")

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Do blocking work off the event loop."""
        return await asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))

    async def head(self) -> Head:
        """Return the end of the log."""
        return await self.run(lambda: self.memory.store.head())

    @property
    def is_open(self) -> bool:
        """Whether `memory` can be had without blocking."""
        return self._memory is not None

    @property
    def memory(self) -> Memory:
        """The owner's memory, which all callers' sessions share. It is opened on first use."""
        with self._opening:
            if self._memory is None:
                assert not isinstance(self._source, Memory)
                try:
                    self._memory = self._source()
                except (StateFuseError, OSError) as error:  # Whatever its kind, it is no client's fault.
                    raise StoreError(f"tenant {self.name}: {error}") from error
            return self._memory

    def memory_for(self, access: Access, name: str) -> Memory:
        """Return the memory as it is held to some rights and namespaces, and to the policy for a name."""
        session = session_of(self.memory).acting(
            access, policy=self.recalling.policy, name=name, signing_key=self._signing_key
        )
        return with_session(self.memory, session)

    def _new_recall(self, access: Access, name: str) -> Recall:
        policy, embedder, _ = self.recalling
        return Recall(self.memory_for(access, name), embedder=embedder, policy=policy, caller=name)

    def close(self) -> None:
        """Finish the work under way, and close the memory if it was opened here."""
        self._threads.shutdown(cancel_futures=True)
        if self._memory is not None and self._memory is not self._source:
            self._memory.close()
