"""`StateFuseCheckpointer`: LangGraph's interface over threads."""

import asyncio
import builtins
import logging
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from itertools import islice
from threading import Lock
from typing import Any

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)

from statefuse.errors import ConflictError, CorruptionError, DataError, ValidationError
from statefuse.formats import name_for
from statefuse.integrations._keyed import text_of
from statefuse.integrations.langgraph._layout import Key, Write, Writes
from statefuse.integrations.langgraph._lines import Line
from statefuse.integrations.langgraph._rewriting import copy_line, drop, needed_by
from statefuse.integrations.langgraph._serde import Serde
from statefuse.integrations.langgraph._thread import Thread
from statefuse.memory import Memory
from statefuse.runs import Runs, Stream
from statefuse.values import clean_name

logger = logging.getLogger("statefuse")

Config = Mapping[str, Any]

_THREADS_AT_HAND = 128


class StateFuseCheckpointer(BaseCheckpointSaver):
    """Keeps each thread of a graph as a run stream. It serves sync and async graphs alike.

    A thread that went on in two places raises `ConflictError` when it is read, until one line is kept.

    Args:
        namespace, agent: Those of the streams.
        allowed_types: Your own classes that the state holds. No others are built from stored bytes.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = "runs",
        agent: str = "langgraph",
        allowed_types: Iterable[type] = (),
    ) -> None:
        classes = list(allowed_types) if isinstance(allowed_types, Iterable) else [None]
        if not all(isinstance(each, type) for each in classes):
            raise ValidationError("allowed_types", "must be a list of classes")
        super().__init__(serde=Serde((each.__module__, each.__name__) for each in classes if each))
        self._runs = runs = Runs(memory)
        self._names = names = clean_name(namespace, "namespace"), clean_name(agent, "agent")
        self._threads = lru_cache(_THREADS_AT_HAND)(lambda thread: Thread(runs.stream(*names, thread)))
        self._lock = Lock()
        self._pinned: Line | None = None

    def stream(self, thread_id: object) -> Stream:
        """Return a thread's stream: to resolve its fork, or to record model calls beside its steps."""
        return self._runs.stream(*self._names, name_for(str(thread_id), "thread_id"))

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> "StateFuseCheckpointer":
        """Return a twin that also builds these types. In its strict mode, LangGraph passes the graph's."""
        twin = copy(self)
        twin.serde = Serde({*self.serde.allowed, *extra_allowlist})
        return twin

    def get_tuple(self, config: Config) -> Any:
        """Return a checkpoint, by default the thread's latest."""
        thread_id, namespace = _place_of(config)
        with (thread := self._thread(thread_id)).lock:
            if self._pinned is None:
                found = thread.find(namespace, get_checkpoint_id(config))
            else:
                key = namespace, get_checkpoint_id(config) or self._pinned.latest[namespace][1]
                found = (self._pinned, key) if key in self._pinned.checkpoints else None
            return found and self._tuple(thread_id, *found)

    def get_delta_channel_history(self, *, config: Config, channels: Sequence[str]) -> Any:
        """Gather the writes that led to a checkpoint, all from its own line."""
        thread_id, namespace = _place_of(config)
        with (thread := self._thread(thread_id)).lock:
            twin = copy(self)
            twin._pinned = (found := thread.peek(namespace, get_checkpoint_id(config))) and found[0]
        return BaseCheckpointSaver.get_delta_channel_history(twin, config=config, channels=channels)

    def list(
        self,
        config: Config | None,
        *,
        filter: Mapping[str, Any] | None = None,
        before: Config | None = None,
        limit: int | None = None,
    ) -> Iterator[Any]:
        """Yield checkpoints, newest first."""
        wanted = (config or {}).get("configurable", {})
        if "thread_id" in wanted:
            found = self._listed(wanted["thread_id"], one_line=not wanted.get("checkpoint_id"))
        else:
            found = sorted(self._listed_in_all(), key=lambda each: each[2][1], reverse=True)
        if before and (last := get_checkpoint_id(before)):
            ids = [key[1] for *_, key in found]
            found = found[ids.index(last) + 1 :] if last in ids else [e for e in found if e[2][1] < last]
        matching = (
            (thread_id, line, key)
            for thread_id, line, key in found
            if wanted.get("checkpoint_ns") in (None, key[0])
            and wanted.get("checkpoint_id") in (None, key[1])
            and (not filter or _has_all(self._frame(line, key)[1], filter))
        )
        for thread_id, line, key in islice(matching, limit):
            with self._thread(thread_id).lock:
                listed = self._tuple(thread_id, line, key)
            yield listed

    def put(self, config: Config, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """Store a checkpoint. It is durable when this returns."""
        thread_id, namespace = _place_of(config)
        rest = {name: value for name, value in checkpoint.items() if name not in ("id", "channel_values")}
        _, frame = self.serde.dumps_typed([rest, get_checkpoint_metadata(config, metadata)])
        values = {name: self.serde.dumps_typed(value) for name, value in checkpoint["channel_values"].items()}
        with (thread := self._thread(thread_id)).lock:
            thread.put((namespace, checkpoint["id"]), get_checkpoint_id(config), frame, values, metadata)
        return _config(thread_id, namespace, checkpoint["id"])

    def put_writes(
        self, config: Config, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """Store what a task wrote."""
        thread_id, namespace = _place_of(config)
        encoded = [
            Write(WRITES_IDX_MAP.get(channel, index), channel, *self.serde.dumps_typed(value))
            for index, (channel, value) in enumerate(writes)
        ]
        with (thread := self._thread(thread_id)).lock:
            thread.put_writes(Writes(namespace, str(get_checkpoint_id(config)), task_id, task_path, encoded))

    def delete_thread(self, thread_id: str) -> None:
        """Erase a thread, here and on peers as they sync."""
        self.stream(thread_id).erase(reason="the thread was deleted")

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copy a thread's checkpoints and writes to a new one, all or none.

        Raises:
            ValidationError: The target exists.
            ConflictError: The source has forked.
        """
        copy_line(self.stream(source_thread_id), self.stream(target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Erase the old checkpoints of threads, one thread at a time, here and on peers as they sync.

        Args:
            strategy: `keep_latest` keeps the last of the graph and of each subgraph, and those that a
                `DeltaChannel` needs. `delete` is `delete_thread`.

        Raises:
            ConflictError: A thread has forked, or another was forked from it.
        """
        if strategy not in ("keep_latest", "delete"):
            raise ValidationError("strategy", "must be keep_latest or delete")

        def outdated(line: Line) -> set[Key]:
            return line.checkpoints.keys() - self._needed_by(line, line.latest.values())

        for thread_id in _ids(thread_ids, "thread_ids"):
            if strategy == "delete":
                self.delete_thread(thread_id)
            else:
                drop(self.stream(thread_id), outdated)

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Erase the checkpoints whose metadata has one of these as its `run_id`. It reads every thread.

        Raises:
            ConflictError: A later checkpoint's `DeltaChannel` needs one of them, or as for `prune`.
        """
        runs = set(_ids(run_ids, "run_ids"))

        def of_runs(line: Line) -> set[Key]:
            return {key for key in line.checkpoints if str(self._frame(line, key)[1].get("run_id")) in runs}

        def unwanted(line: Line) -> set[Key]:
            if (keys := of_runs(line)) & self._needed_by(line, line.checkpoints.keys() - keys):
                raise ConflictError(
                    "a later run rebuilds a DeltaChannel from these runs; delete that one too"
                )
            return keys

        streams = []
        for thread_id in self._thread_ids() if runs else ():
            with (thread := self._thread(thread_id)).lock, _skipping_damaged(thread_id):
                lines = thread.lines()
                if any(map(of_runs, lines.current)) or any(map(of_runs, lines.aside)):
                    unwanted(lines.only())  # Any refusal comes before the first erasure.
                    thread.stream.erase(dry_run=True)
                    streams.append(thread.stream)
        for stream in streams:
            drop(stream, unwanted)

    async def aget_tuple(self, config: Config) -> Any:
        """As `get_tuple`."""
        return await asyncio.to_thread(self.get_tuple, config)

    async def aget_delta_channel_history(self, **arguments: Any) -> Any:
        """As `get_delta_channel_history`."""
        return await asyncio.to_thread(self.get_delta_channel_history, **arguments)

    async def alist(self, config: Config | None, **options: Any) -> AsyncIterator[Any]:
        """As `list`."""
        listed = self.list(config, **options)
        while each := await asyncio.to_thread(next, listed, None):
            yield each

    async def aput(self, config: Config, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        """As `put`."""
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self, config: Config, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """As `put_writes`."""
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        """As `delete_thread`."""
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """As `copy_thread`."""
        await asyncio.to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """As `prune`."""
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        """As `delete_for_runs`."""
        await asyncio.to_thread(self.delete_for_runs, run_ids)

    def _needed_by(self, line: Line, keys: Iterable[Key]) -> set[Key]:
        return needed_by(line, keys, lambda key: self._frame(line, key)[1])

    def _thread_ids(self) -> Iterator[str]:
        streams = self._runs.streams(namespace=self._names[0], agent=self._names[1])
        return (text_of(each.thread) for each in streams)

    def _thread(self, thread_id: object) -> Thread:
        with self._lock:
            return self._threads(name_for(str(thread_id), "thread_id"))

    def _listed(
        self, thread_id: object, *, one_line: bool = False
    ) -> builtins.list[tuple[object, Line, Key]]:
        with (thread := self._thread(thread_id)).lock:
            if one_line:
                thread.lines().only()  # Or the first to be listed would pass for the latest.
            return [(thread_id, line, key) for line, key in thread.lines().newest_first()]

    def _listed_in_all(self) -> Iterator[tuple[object, Line, Key]]:
        for thread_id in self._thread_ids():
            with _skipping_damaged(thread_id):
                yield from self._listed(thread_id)

    def _frame(self, line: Line, key: Key) -> tuple[dict[str, Any], dict[str, Any]]:
        match self.serde.loads_typed(("msgpack", line.checkpoints[key].saved.frame)):
            case [dict() as rest, dict() as metadata]:
                return rest, metadata
        raise CorruptionError(f"the checkpoint {key[1]!r:.60} is not LangGraph's")

    def _tuple(self, thread_id: object, line: Line, key: Key) -> Any:
        load, saved = self.serde.loads_typed, line.checkpoints[key].saved
        rest, metadata = self._frame(line, key)
        values = {name: load(typed) for name, typed in line.values(key).items()}
        return CheckpointTuple(
            _config(thread_id, *key),
            rest | {"id": saved.id, "channel_values": values},
            metadata,
            _config(thread_id, key[0], saved.parent_id) if saved.parent_id else None,
            [(task, each.channel, load((each.encoding, each.data))) for task, each in line.writes(key)],
        )


@contextmanager
def _skipping_damaged(thread_id: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        logger.warning("the thread %r is left out: %s", thread_id, error)


def _ids(given: object, field: str) -> list[str]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise ValidationError(field, "must be a list of ids")
    return list(map(str, given))


def _place_of(config: Config) -> tuple[object, str]:
    given = config.get("configurable", {})
    if given.get("thread_id") is None:
        raise ValidationError(
            "thread_id", 'is missing; pass {"configurable": {"thread_id": ...}} as the config'
        )
    return given["thread_id"], given.get("checkpoint_ns") or ""


def _config(thread_id: object, namespace: str, checkpoint_id: str) -> dict[str, Any]:
    return {
        "configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    }


def _has_all(metadata: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(metadata.get(name) == value for name, value in wanted.items())
