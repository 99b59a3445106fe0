"""Mem0 as an external index: a memory for each item, stored as it is, under its namespace or its subject."""

import asyncio
import json
import re
import sqlite3
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, urlsplit
from weakref import WeakValueDictionary

from statefuse._extras import require
from statefuse.errors import ValidationError
from statefuse.integrations._adapter import Adapter, AsyncAdapter, Item
from statefuse.integrations._items import target_of
from statefuse.ops import topic_key
from statefuse.values import clean_name

_ITEM_ID = "statefuse_item_id"
_POINTER = "statefuse_pointer"
_DEFAULT_FOLDER = "/tmp/qdrant"
_FIRST_LISTING = 1_000

# On these, Mem0 answers "not there" when the store is down, so no reading back could prove a deletion.
_HIDE_ERRORS = (
    "cassandra",
    "databricks",
    "elasticsearch",
    "langchain",
    "mongodb",
    "opensearch",
    "pinecone",
    "turbopuffer",
    "valkey",
    "vertex_ai_vector_search",
)
_UNFIT = dict.fromkeys(_HIDE_ERRORS, "hides the store's errors") | {"weaviate": "returns no metadata"}

# Embedded Qdrant and FAISS fail when calls overlap, so all adapters on one client take turns.
_thread_turns: WeakValueDictionary[int, Any] = WeakValueDictionary()
_task_turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


class _Mem0:
    """What the two adapters share: the arguments of each call, and what its result means."""

    batch_size = 20  # Mem0 stores one memory at a time, so a larger batch would only keep searches waiting.
    _takes: str

    def __init__(
        self, mem0: Any, *, target: str | None = None, user_id: Literal["namespace", "subject"] = "namespace"
    ) -> None:
        if user_id not in ("namespace", "subject"):
            raise ValidationError("user_id", "must be namespace or subject")
        self._by_subject = user_id == "subject"
        if not isinstance(mem0, getattr(require("mem0", "mem0"), self._takes)):
            takers = "Mem0Adapter takes a Memory, and AsyncMem0Adapter an AsyncMemory"
            raise ValidationError("mem0", f"must be a mem0.{self._takes}; {takers}")
        self._mem0 = mem0
        self._provider = mem0.config.vector_store.provider
        if fault := _UNFIT.get(self._provider):
            problem = f"on {self._provider}, Mem0 {fault}, so erased text could stay there unnoticed"
            raise ValidationError("mem0", f"{problem}; use qdrant, chroma, pgvector or faiss")
        self._faiss = mem0.vector_store if self._provider == "faiss" else None
        self._unsaved = False
        qdrant = mem0.vector_store.client.init_options if self._provider == "qdrant" else {}
        path = qdrant.get("path")
        in_memory = ":memory:" in (path, qdrant.get("location"))
        self._embedded = in_memory or bool(path)
        self._takes_turns = self._embedded or self._faiss is not None
        self._folder = Path(path).resolve() if path and not in_memory else None
        self.target = self._address(qdrant) if target is None else clean_name(target, "target")
        self._turn = _thread_turns.setdefault(id(mem0.vector_store), threading.Lock())

    def scope(self, namespace: str) -> str:
        """Return the `user_id` of a namespace or subject: its name, with odd characters percent-encoded."""
        # Mem0 refuses whitespace, and takes `*` for every user.
        return re.sub(r"[^\w.@:/-]", lambda found: quote(found[0]), clean_name(namespace, "namespace"))

    def _address(self, qdrant: Mapping[str, Any]) -> str | None:
        if self._folder and qdrant["path"] != _DEFAULT_FOLDER:  # A reboot may empty that one.
            return f"mem0:{self._folder}#{self._mem0.collection_name}"
        if self._embedded or not (server := qdrant.get("url") or qdrant.get("host")):
            return None
        url = urlsplit(server if "//" in server else f"//{server}")
        return f"mem0:{url.hostname}:{url.port or qdrant['port']}{url.path}#{self._mem0.collection_name}"

    def _author(self, namespace: str) -> str:
        """Return the `actor_id` of a namespace's items. Only that marks their rows in Mem0's history."""
        return f"statefuse:{self.scope(namespace)}"

    def _owner(self, namespace: str, subject: str | None) -> dict[str, str]:
        """Return the ids that a namespace's items, or one subject's, are stored under."""
        if not self._by_subject:
            return {"user_id": self.scope(namespace)}
        return {"agent_id": self._author(namespace)} | ({"user_id": self.scope(subject)} if subject else {})

    def _adding(self, namespace: str, item: Item) -> dict[str, Any]:
        target = target_of(namespace, item.pointer)
        return {
            "messages": [{"role": "user", "name": self._author(namespace), "content": item.text}],
            **self._owner(namespace, topic_key(target[0]).subject if target else None),
            "metadata": {_ITEM_ID: item.item_id, _POINTER: item.pointer},
            "infer": False,
        }

    def _searching(self, namespace: str, subject: str | None, query: str, limit: int) -> dict[str, Any]:
        if self._faiss:  # It picks the nearest of all users' memories first, and filters them after.
            limit = max(limit, len(self._faiss.docstore))
        return {"query": query, "filters": self._owner(namespace, subject), "top_k": limit, "threshold": 0}

    def _listings(self, namespace: str) -> list[dict[str, Any]]:
        """List by both kinds of owner, or a change of `user_id` would put items out of an erasure's reach."""
        owners = {"user_id": self.scope(namespace)}, {"agent_id": self._author(namespace)}
        return [{"filters": each, "show_expired": True} for each in owners]

    def _items(self, namespace: str, rows: Sequence[Any]) -> dict[str, Item]:
        """Return those of Mem0's results that were written here, by id."""
        author = self._author(namespace)
        return {
            row["id"]: Item(metadata[_ITEM_ID], metadata.get(_POINTER, ""), row["memory"])
            for row in rows
            if row and row.get("actor_id") == author and _ITEM_ID in (metadata := row.get("metadata") or {})
        }

    def _pointers(self, namespace: str, rows: Sequence[Any]) -> list[str | None]:
        ours = self._items(namespace, rows)
        return [ours[row["id"]].pointer if row["id"] in ours else None for row in rows]

    def _confirm_saved(self) -> None:
        """Read FAISS's file back, as Mem0 hides a failure to write it. After one, write it again."""
        if store := self._faiss:
            if self._unsaved:
                store._save()
            self._unsaved = True
            file = Path(store.path, f"{store.collection_name}.json")
            if json.loads(file.read_bytes())["docstore"].keys() != store.docstore.keys():
                raise OSError(f"Mem0 could not write {file}")
            self._unsaved = False

    def _scrub(self, namespace: str) -> list[str]:
        # Mem0 has no call that removes history. VACUUM drops the free pages that still hold the text.
        history = self._mem0.db
        with history._lock:
            with history.connection:
                history.connection.execute(
                    "DELETE FROM history WHERE actor_id = ?", [self._author(namespace)]
                )
            history.connection.execute("VACUUM")
        if self._folder:
            points = self._folder / "collection" / self._mem0.collection_name / "storage.sqlite"
            with closing(sqlite3.connect(f"{points.as_uri()}?mode=rw", uri=True)) as connection:
                connection.execute("VACUUM")
        if self._embedded:
            return []
        return [
            f"Mem0's history is cleared, but its {self._provider} store may keep deleted text in its files"
        ]


class Mem0Adapter(_Mem0, Adapter):
    """Projects into a `mem0.Memory`. No language model sees or rewrites the text.

    Args:
        target: Names the index across restarts. By default it is Qdrant's folder or server, with the
            collection. Other vector stores, and Mem0's default folder in /tmp, have none.
        user_id: Whether an item's `user_id` is its `namespace` or its `subject`. After a change, `rebuild`.
        mem0: The `mem0.Memory`.

    Raises:
        ValidationError: Mem0 uses a vector store on which a deletion cannot be confirmed.
    """

    _takes = "Memory"

    def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """Add a memory for each item."""
        added = [self._call("add", **self._adding(namespace, item)) for item in items]
        self._confirm()
        return [each["results"][0]["id"] for each in added]

    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """Delete those of the memories that are there and are the namespace's items."""
        for memory_id in external_ids:
            if self._items(namespace, [self._call("get", memory_id=memory_id)]):
                self._call("delete", memory_id=memory_id)
        self._confirm()

    def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """Search the namespace, weak hits included."""
        return self.search_subject(namespace, None, query, limit)

    def search_subject(
        self, namespace: str, subject: str | None, query: str, limit: int
    ) -> Sequence[str | None]:
        """Search one subject's user for `query`, if subjects are users."""
        rows = self._call("search", **self._searching(namespace, subject, query, limit))["results"]
        return self._pointers(namespace, rows[:limit])

    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """List all of the namespace's items."""
        if self._unsaved:
            self._confirm()
        items, limit = dict[str, Item](), _FIRST_LISTING  # Mem0 has no paging.
        for listing in self._listings(namespace):
            while len(rows := self._call("get_all", **listing, top_k=limit)["results"]) >= limit:
                limit *= 10
            items |= self._items(namespace, rows)
        return items

    def purge(self, namespace: str) -> list[str]:
        """Remove the history of the namespace's items, and rewrite its file and embedded Qdrant's."""
        with self._turn:
            return self._scrub(namespace)

    def _confirm(self) -> None:
        with self._turn:
            self._confirm_saved()

    def _call(self, method: str, **arguments: object) -> Any:
        with self._turn if self._takes_turns else nullcontext():
            return getattr(self._mem0, method)(**arguments)


class AsyncMem0Adapter(_Mem0, AsyncAdapter):
    """`Mem0Adapter` for a `mem0.AsyncMemory`. The arguments are those of that class."""

    _takes = "AsyncMemory"

    async def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """As `Mem0Adapter.put`."""
        added = [await self._call("add", **self._adding(namespace, item)) for item in items]
        await self._confirm()
        return [each["results"][0]["id"] for each in added]

    async def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """As `Mem0Adapter.delete`."""
        for memory_id in external_ids:
            if self._items(namespace, [await self._call("get", memory_id=memory_id)]):
                await self._call("delete", memory_id=memory_id)
        await self._confirm()

    async def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """As `Mem0Adapter.search`."""
        return await self.search_subject(namespace, None, query, limit)

    async def search_subject(
        self, namespace: str, subject: str | None, query: str, limit: int
    ) -> Sequence[str | None]:
        """As `Mem0Adapter.search_subject`."""
        found = await self._call("search", **self._searching(namespace, subject, query, limit))
        return self._pointers(namespace, found["results"][:limit])

    async def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """As `Mem0Adapter.stored`."""
        if self._unsaved:
            await self._confirm()
        items, limit = dict[str, Item](), _FIRST_LISTING
        for listing in self._listings(namespace):
            while len(rows := (await self._call("get_all", **listing, top_k=limit))["results"]) >= limit:
                limit *= 10
            items |= self._items(namespace, rows)
        return items

    async def purge(self, namespace: str) -> list[str]:
        """As `Mem0Adapter.purge`."""
        async with self._task_turn():
            return await asyncio.to_thread(self._scrub, namespace)

    async def _confirm(self) -> None:
        async with self._task_turn():
            await asyncio.to_thread(self._confirm_saved)

    async def _call(self, method: str, **arguments: object) -> Any:
        async with self._task_turn() if self._takes_turns else nullcontext():
            return await getattr(self._mem0, method)(**arguments)

    def _task_turn(self) -> asyncio.Lock:
        # The lock lasts only while it is in use, so it does not tie the adapter to one event loop.
        return _task_turns.setdefault(id(self._mem0.vector_store), asyncio.Lock())
