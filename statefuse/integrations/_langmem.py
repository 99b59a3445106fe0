"""A LangGraph store as an external index, with items in the shape that LangMem's tools read."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from statefuse._extras import require
from statefuse.errors import AdapterError, ValidationError
from statefuse.integrations._adapter import Adapter, AsyncAdapter, Item
from statefuse.values import clean_name

# No key is a UUID, so LangMem's tool for managing memories cannot change an item.
_KEY = "statefuse-"
_POINTER = "statefuse_pointer"
_FIRST_LISTING = 1_000

# The SQLite stores leave foreign keys off, so an entry's embedding outlives it.
_DROP_VECTORS = f"""
    DELETE FROM store_vectors
    WHERE key GLOB '{_KEY}*' AND (prefix, key) NOT IN (SELECT prefix, key FROM store);
"""
_EMPTY_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"


class _LangMem:
    """What the two adapters share: the store's ops for each call, and what their results mean."""

    def __init__(
        self, store: Any, *, prefix: tuple[str, ...] = ("memories",), target: str | None = None
    ) -> None:
        self._sdk = require("langgraph.store.base", "langmem")
        if not isinstance(store, self._sdk.BaseStore):
            raise ValidationError("store", "must be a LangGraph store, such as InMemoryStore")
        if not isinstance(prefix, tuple) or not prefix or prefix[0] == "langgraph":
            raise ValidationError("prefix", "must be a tuple of labels, the first of them not 'langgraph'")
        if not all(isinstance(label, str) and re.fullmatch(r"[^.{][^.]*", label) for label in prefix):
            raise ValidationError("prefix", "must have labels that are text, with no dot and no {template}")
        self._store = store
        self._prefix = prefix
        self._check_kind()
        self.target = self._address() if target is None else clean_name(target, "target")
        if not getattr(store, "index_config", True):
            warnings.warn("the store has no index, so its search ignores the query", stacklevel=2)

    def scope(self, namespace: str) -> tuple[str, ...]:
        """Return the store namespace of the items: `prefix`, then the name with `%.*{` percent-encoded."""
        # A dot divides labels, `*` matches any, and LangMem takes `{x}` for a template.
        name = clean_name(namespace, "namespace")
        return *self._prefix, re.sub(r"[%.*{]", lambda found: f"%{ord(found[0]):02X}", name)

    def _check_kind(self) -> None:
        raise NotImplementedError

    def _address(self) -> str | None:
        return None

    def _is(self, name: str) -> bool:
        """Tell a store's kind without importing its package, which may not be installed."""
        return any(kind.__name__ == name for kind in type(self._store).__mro__)

    def _puts(self, namespace: str, items: Sequence[Item]) -> Iterable[list[Any]]:
        """Return batches in which no text comes twice, as `InMemoryStore` fails on one that does."""
        scope = self.scope(namespace)
        batches: dict[int, list[Any]] = defaultdict(list)
        seen: Counter[str] = Counter()
        for item in items:
            seen[item.text] += 1
            value = {"content": item.text, _POINTER: item.pointer}
            batches[seen[item.text]].append(self._sdk.PutOp(scope, _KEY + item.item_id, value, ["content"]))
        return batches.values()

    def _deletes(self, namespace: str, keys: Sequence[str]) -> list[Any]:
        return [self._sdk.PutOp(self.scope(namespace), key, None) for key in keys if key.startswith(_KEY)]

    def _gets(self, namespace: str, item_ids: Collection[str]) -> list[Any]:
        return [self._sdk.GetOp(self.scope(namespace), _KEY + item_id) for item_id in item_ids]

    def _search(self, namespace: str, query: str | None, limit: int) -> list[Any]:
        return [self._sdk.SearchOp(self.scope(namespace), limit=limit, query=query, refresh_ttl=False)]

    def _items(self, namespace: str, entries: Sequence[Any]) -> dict[str, Item]:
        """Return the entries that were written here, by key. A search also finds child namespaces."""
        scope = self.scope(namespace)
        return {each.key: item for each in entries if (item := _item(scope, each))}

    def _pointers(self, namespace: str, entries: Sequence[Any]) -> list[str | None]:
        scope = self.scope(namespace)
        return [item.pointer if (item := _item(scope, each)) else None for each in entries]

    def _scrubbing(self) -> str:
        """Return SQL that drops what is left of deleted entries, free pages included."""
        return (_DROP_VECTORS if self._store.index_config else "") + "VACUUM;"

    def _left_behind(self) -> list[str]:
        kind = type(self._store)
        if kind is require("langgraph.store.memory", "langmem").InMemoryStore:  # A subclass may keep files.
            return []
        return [f"{kind.__name__} may keep deleted text in its logs or files"]


class LangMemAdapter(_LangMem, Adapter):
    """Projects into any LangGraph store, where LangMem's search tool finds the items.

    Args:
        prefix: The labels that come before the namespace's own.
        target: Names the index across restarts. By default it is the file of a `SqliteStore`, with the
            prefix. Other stores have none.
        store: A LangGraph `BaseStore`.
    """

    def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """Store items, over their earlier copies."""
        for batch in self._puts(namespace, items):
            self._store.batch(batch)
        return [_KEY + item.item_id for item in items]

    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """Delete items by key."""
        self._store.batch(self._deletes(namespace, external_ids))

    def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """Search the namespace's scope."""
        return self._pointers(namespace, self._store.batch(self._search(namespace, query, limit))[0])

    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """Get some of the namespace's items, or list all."""
        if item_ids is not None:
            return self._items(namespace, self._store.batch(self._gets(namespace, item_ids)))
        limit = _FIRST_LISTING  # Pages could skip entries: they are ordered by a time that many share.
        while len(entries := self._store.batch(self._search(namespace, None, limit))[0]) >= limit:
            limit *= 10
        return self._items(namespace, entries)

    def purge(self, namespace: str) -> list[str]:
        """In a SQLite store, drop the embeddings of deleted items and rewrite the file."""
        if not self._is("SqliteStore"):
            return self._left_behind()
        self._store.setup()
        with self._store.lock:
            self._store.conn.executescript(self._scrubbing())
            return _checked(self._store.conn.execute(_EMPTY_LOG).fetchall())

    def _check_kind(self) -> None:
        if self._is("AsyncBatchedBaseStore"):
            raise ValidationError("store", "is an async store; AsyncLangMemAdapter takes those")

    def _address(self) -> str | None:
        if not self._is("SqliteStore"):
            return None
        with self._store.lock:
            _, _, file = self._store.conn.execute("PRAGMA database_list").fetchall()[0]
        return f"langgraph:{file}#{'.'.join(self._prefix)}" if file else None


class AsyncLangMemAdapter(_LangMem, AsyncAdapter):
    """`LangMemAdapter` for a store that is awaited. It has no default `target`.

    The arguments are those of `LangMemAdapter`.
    """

    async def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """As `LangMemAdapter.put`."""
        for batch in self._puts(namespace, items):
            await self._store.abatch(batch)
        return [_KEY + item.item_id for item in items]

    async def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """As `LangMemAdapter.delete`."""
        await self._store.abatch(self._deletes(namespace, external_ids))

    async def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """As `LangMemAdapter.search`."""
        return self._pointers(namespace, (await self._store.abatch(self._search(namespace, query, limit)))[0])

    async def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """As `LangMemAdapter.stored`."""
        if item_ids is not None:
            return self._items(namespace, await self._store.abatch(self._gets(namespace, item_ids)))
        limit = _FIRST_LISTING
        while len(entries := (await self._store.abatch(self._search(namespace, None, limit)))[0]) >= limit:
            limit *= 10
        return self._items(namespace, entries)

    async def purge(self, namespace: str) -> list[str]:
        """As `LangMemAdapter.purge`."""
        if not self._is("AsyncSqliteStore"):
            return self._left_behind()
        await self._store.setup()
        async with self._store.lock:
            await self._store.conn.executescript(self._scrubbing())
            return _checked(await self._store.conn.execute_fetchall(_EMPTY_LOG))

    def _check_kind(self) -> None:
        if self._is("SqliteStore"):
            raise ValidationError("store", "cannot be awaited; use AsyncSqliteStore, or LangMemAdapter")


def _item(scope: tuple[str, ...], entry: Any) -> Item | None:
    """Return the item in an entry, if it is ours. One that was overwritten comes back as drifted."""
    if entry is None or tuple(entry.namespace) != scope or not entry.key.startswith(_KEY):
        return None
    pointer, text = (str(entry.value.get(field, "")) for field in (_POINTER, "content"))
    return Item(entry.key.removeprefix(_KEY), pointer, text)


def _checked(checkpoint: Sequence[Sequence[int]]) -> list[str]:
    """Fail if the write-ahead log was not emptied, so that the next run purges again."""
    if checkpoint[0][0]:
        raise AdapterError("another connection is reading, so the write-ahead log still holds deleted text")
    return []
