"""`AsyncMemory`: a `Memory` whose calls run in threads, so that the event loop never waits.

`asyncio` is imported where it is used, as it is slow to load and most programs do not need it.
"""

import logging
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar
from functools import wraps
from inspect import isawaitable
from itertools import islice
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from statefuse.errors import UsageError, ValidationError
from statefuse.history import Step, open_document
from statefuse.live import BackgroundSync, Subscription
from statefuse.materialize import Answer, Conflict
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, Op
from statefuse.ops.kinds import Claim
from statefuse.reads import Change, State
from statefuse.session import Point, session_of
from statefuse.stores import OpStore, StorePath
from statefuse.writes import Batch, Draft

if TYPE_CHECKING:
    import asyncio

    from pycrdt import Doc

logger = logging.getLogger("statefuse")

P = ParamSpec("P")
T = TypeVar("T")


async def _in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    import asyncio

    return await asyncio.to_thread(work, *args, **kwargs)


async def _paged(start: Callable[[], Iterator[T]]) -> AsyncIterator[T]:
    items = await _in_thread(start)
    while page := await _in_thread(lambda: list(islice(items, 500))):
        for item in page:
            yield item


async def _to_the_end(work: Coroutine[Any, Any, T]) -> T:
    """Await work in a thread, which cannot be stopped, so that a cancellation waits for it."""
    import asyncio

    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


# Tasks that are started inside a batch share its draft, so they take turns at each open one.
_turns: ContextVar[Mapping[Draft, "asyncio.Lock"]] = ContextVar(
    "statefuse_turns", default=MappingProxyType({})
)


@asynccontextmanager
async def _turn(draft: Draft) -> AsyncIterator[None]:
    async with _turns.get().get(draft) or nullcontext():
        if not draft.is_open:
            raise UsageError("the batch that this call was made in has ended; await it inside the block")
        yield


@asynccontextmanager
async def _taking_turns(draft: Draft) -> AsyncIterator[None]:
    """Give the block's tasks turns of their own, and end only after those that wait have had theirs."""
    import asyncio

    token = _turns.set({**_turns.get(), draft: (lock := asyncio.Lock())})
    try:
        yield
    finally:
        _turns.reset(token)
        async with lock:
            pass


def _awaitable(
    method: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        if (draft := session_of(self.memory).writer.draft()) is None:
            return await _in_thread(method, self.memory, *args, **kwargs)
        async with _turn(draft):
            return await _to_the_end(_in_thread(method, self.memory, *args, **kwargs))

    return call


class AsyncState:
    """A `State` for async code. Its lazy collections are async iterators."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.position = state.position
        self.digest = state.digest
        self.disputed_rules = state.disputed_rules

    async def get(self, namespace: str, subject: str, predicate: str) -> Answer:
        """Read a key at the state's own time and context."""
        return await _in_thread(self._state.get, namespace, subject, predicate)

    @property
    def active_claims_by_key(self) -> AsyncIterator[tuple[ClaimKey, list[Claim]]]:
        """Each key that has active claims, with them."""
        return _paged(lambda: iter(self._state.active_claims_by_key.items()))

    @property
    def conflicts(self) -> AsyncIterator[Conflict]:
        """All conflicts, resolved ones too."""
        return _paged(lambda: iter(self._state.conflicts))


class AsyncMemory:
    """`Memory` with the same calls, to await. A call whose task is cancelled still runs to its end.

    Args:
        store: A store, or a `Memory` to share with code that is not async.
        options: The keywords of `Memory`.
    """

    def __init__(self, store: OpStore | Memory | None = None, **options: Any) -> None:
        if isinstance(store, Memory) and options:
            raise ValidationError("options", "cannot go with a Memory, which has its own")
        self.memory = store if isinstance(store, Memory) else Memory(store, **options)

    @classmethod
    async def open(cls, path: StorePath, **options: Any) -> "AsyncMemory":
        """As `Memory.open`."""
        return cls(await _in_thread(Memory.open, path, **options))

    async def __aenter__(self) -> "AsyncMemory":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def store(self) -> OpStore:
        """The store that holds the log."""
        return self.memory.store

    @property
    def replica_id(self) -> str:
        """The author of this replica's ops."""
        return self.memory.replica_id

    @property
    def materialization_config_token(self) -> str | None:
        """The name of this version of the registry. Setting it drops the caches."""
        return self.memory.materialization_config_token

    @materialization_config_token.setter
    def materialization_config_token(self, token: str | None) -> None:
        self.memory.materialization_config_token = token

    close = _awaitable(Memory.close)
    add_source = _awaitable(Memory.add_source)
    add_evidence = _awaitable(Memory.add_evidence)
    add_claim = _awaitable(Memory.add_claim)
    update_claim = _awaitable(Memory.update_claim)
    retract_claim = _awaitable(Memory.retract_claim)
    retract_value = _awaitable(Memory.retract_value)
    add_derivation = _awaitable(Memory.add_derivation)
    declare_predicate = _awaitable(Memory.declare_predicate)
    declare_namespace = _awaitable(Memory.declare_namespace)
    alias = _awaitable(Memory.alias)
    unalias = _awaitable(Memory.unalias)
    aliases = _awaitable(Memory.aliases)
    dispute = _awaitable(Memory.dispute)
    resolve = _awaitable(Memory.resolve)
    commit_batch = _awaitable(Memory.commit_batch)
    get = _awaitable(Memory.get)
    find = _awaitable(Memory.find)
    namespaces = _awaitable(Memory.namespaces)
    subjects = _awaitable(Memory.subjects)
    predicates = _awaitable(Memory.predicates)
    rules = _awaitable(Memory.rules)
    conflicts = _awaitable(Memory.conflicts)
    conflict = _awaitable(Memory.conflict)
    history = _awaitable(Memory.history)
    evidence = _awaitable(Memory.evidence)
    op = _awaitable(Memory.op)
    written = _awaitable(Memory.written)
    status = _awaitable(Memory.status)
    quarantine = _awaitable(Memory.quarantine)
    retry_quarantine = _awaitable(Memory.retry_quarantine)
    drop_quarantine = _awaitable(Memory.drop_quarantine)
    sync_from = _awaitable(Memory.sync_from)
    sync = _awaitable(Memory.sync)
    create_bundle = _awaitable(Memory.create_bundle)
    apply_bundle = _awaitable(Memory.apply_bundle)
    set_trust = _awaitable(Memory.set_trust)
    signed_by = _awaitable(Memory.signed_by)
    undo_signed_by = _awaitable(Memory.undo_signed_by)
    erase = _awaitable(Memory.erase)
    purge = _awaitable(Memory.purge)
    compact = _awaitable(Memory.compact)
    verify = _awaitable(Memory.verify)
    backup = _awaitable(Memory.backup)
    tag = _awaitable(Memory.tag)
    tags = _awaitable(Memory.tags)
    drop_tag = _awaitable(Memory.drop_tag)
    log = _awaitable(Memory.log)
    diff = _awaitable(Memory.diff)
    branches = _awaitable(Memory.branches)
    drop_branch = _awaitable(Memory.drop_branch)
    rollback = _awaitable(Memory.rollback)
    documents = _awaitable(Memory.documents)
    cite_document = _awaitable(Memory.cite_document)

    async def branch(self, name: str, **options: Any) -> "AsyncMemory":
        """As `Memory.branch`."""
        return AsyncMemory(await _in_thread(self.memory.branch, name, **options))

    def step(self, name: str | None = None, **options: Any) -> Step:
        """As `Memory.step`, for `async with` or as a decorator."""
        return self.memory.step(name, **options)

    @asynccontextmanager
    async def document(
        self, namespace: str, name: str, *, as_of: Point | None = None, version: str | None = None
    ) -> AsyncIterator["Doc[Any]"]:
        """As `Memory.document`, for `async with`."""
        editing = await _awaitable(open_document)(self, namespace, name, as_of, version)
        with editing.recording() as doc:
            yield doc
        await _awaitable(lambda _: editing.save())(self)

    async def materialize(self, **options: Any) -> AsyncState:
        """As `Memory.materialize`."""
        return await _in_thread(lambda: AsyncState(self.memory.materialize(**options)))

    def ops(self) -> AsyncIterator[Op]:
        """As `Memory.ops`, for `async for`."""
        return _paged(self.memory.ops)

    @asynccontextmanager
    async def batch(self, *, commit: bool = True) -> AsyncIterator[Batch]:
        """As `Memory.batch`, for `async with`. It takes this task's writes, and those of tasks it starts."""
        writer = session_of(self.memory).writer
        if commit and (outer := writer.draft()):
            async with _turn(outer):  # Or a failure here would drop other tasks' writes too.
                with outer.savepoint():
                    async with _taking_turns(outer):
                        yield Batch(outer)
            return
        draft = writer.new_batch()
        try:
            with writer.collecting(draft):
                async with _taking_turns(draft):
                    yield Batch(draft)
            if commit:
                await _in_thread(writer.commit_collected, draft)
        finally:
            if draft.waiting:
                await _to_the_end(_in_thread(draft.finish))
            draft.finish()

    def background_sync(
        self, peers: Mapping[str, Any], **options: Any
    ) -> AbstractAsyncContextManager[BackgroundSync]:
        """As `Memory.background_sync`, for `async with`."""
        return _running(lambda: self.memory.background_sync(peers, **options))

    @asynccontextmanager
    async def subscribe(self, callback: Callable[[Change], object]) -> AsyncIterator[Subscription]:
        """As `Memory.subscribe`, for `async with`. The callback, which may be async, runs in the loop."""
        import asyncio

        loop = asyncio.get_running_loop()
        changes: asyncio.Queue[Change | None] = asyncio.Queue()

        async def deliver() -> None:
            while change := await changes.get():
                try:
                    if isawaitable(result := callback(change)):
                        await result
                except Exception:
                    logger.exception("a subscriber raised")

        def start() -> Subscription:
            return self.memory.subscribe(lambda change: loop.call_soon_threadsafe(changes.put_nowait, change))

        delivering = asyncio.create_task(deliver())
        try:
            async with _running(start) as subscription:
                yield subscription
        finally:
            changes.put_nowait(None)
            await delivering


Worker = TypeVar("Worker", BackgroundSync, Subscription)


@asynccontextmanager
async def _running(start: Callable[[], Worker]) -> AsyncIterator[Worker]:
    worker = await _in_thread(start)
    try:
        yield worker
    finally:
        await _in_thread(worker.close)
