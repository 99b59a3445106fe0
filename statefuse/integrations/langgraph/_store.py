"""`StateFuseStore`: LangGraph's long-term memory, as claims."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    PutOp,
    SearchItem,
    SearchOp,
    ensure_embeddings,
    get_text_at_path,
    validate_op_namespace,
)

from statefuse.access import PolicySource
from statefuse.errors import ConflictError, ValidationError
from statefuse.formats import claimed_value, labels_of, name_for, subject_of
from statefuse.integrations._keyed import MARK, Delete, Held, KeyedMemory, Put, text_of
from statefuse.integrations.langgraph._matching import matches, meets
from statefuse.integrations.langgraph._ranking import Embed, Ranker
from statefuse.memory import Memory
from statefuse.ops import ClaimKey
from statefuse.reads import check_page
from statefuse.review import Resolver
from statefuse.values import parse_iso

# In a claim's metadata: the `index` that its `put` gave, and when the item that it overwrote was made.
_INDEX, _CREATED_AT = "langgraph_index", "langgraph_created_at"


class StateFuseStore(BaseStore):
    """A store whose items are claims: the labels are the subject, and the key is the predicate.

    Args:
        namespace: The statefuse namespace that holds them all.
        on_conflict: What an item in dispute reads as. `mark` gives it a value that has `statefuse_disputed`
            and all the `candidates`, `raise` raises `ConflictError`, and a resolver or its name picks.
        index: As for LangGraph's stores, `embed` and `fields` with which to rank a search by its query.
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica. A denied
            item is absent, a redacted one reads as `[redacted]`, and changing either raises `AccessError`.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = "memories",
        on_conflict: str | Resolver = MARK,
        index: Mapping[str, Any] | None = None,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self._claims = KeyedMemory(memory, namespace, on_conflict, policy=policy, caller=caller)
        if index is not None and not (isinstance(index, Mapping) and index.get("embed")):
            raise ValidationError("index", "must be a dict with `embed`, and perhaps `fields`")
        self.index_config = index
        self.embeddings = index and ensure_embeddings(index["embed"])
        self._ranker = Ranker() if index else None

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        """Do the reads, and then all the writes as one batch."""
        return self._batch(list(ops), lambda method, texts: getattr(self.embeddings, method)(texts))

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        """As `batch`."""
        loop = asyncio.get_running_loop()

        def embed(method: str, texts: Any) -> Any:  # On the loop, as the embedder may be async only.
            return asyncio.run_coroutine_threadsafe(
                getattr(self.embeddings, f"a{method}")(texts), loop
            ).result()

        return await asyncio.to_thread(self._batch, list(ops), embed)

    def _batch(self, ops: list[Any], embed: Embed) -> list[Any]:
        results: list[Any] = []
        for op in ops:
            validate_op_namespace(op)
            if isinstance(op, GetOp):
                held = self._claims.read(*_key_of(op))
                results.append(held and Item(**_fields(held)))
            elif isinstance(op, SearchOp):
                results.append(self._search(op, embed))
            elif isinstance(op, ListNamespacesOp):
                results.append(self._namespaces(op))
            elif isinstance(op, PutOp):
                results.append(None)
            else:
                raise ValidationError("ops", f"{type(op).__name__} is not an operation of a store")
        self._claims.write(self._change_of(op) for op in ops if isinstance(op, PutOp))
        return results

    def _change_of(self, op: Any) -> Put | Delete:
        key = _key_of(op)
        if op.value is None:
            return Delete(*key)
        if op.ttl is not None:
            raise ValidationError("ttl", "is not supported, as items do not expire")
        if not isinstance(op.value, Mapping):
            raise ValidationError("value", f"must be a dict, not {type(op.value).__name__}")
        metadata = {} if op.index is None else {_INDEX: op.index}
        if held := self._claims.peek(*key):  # Carried along, so that no read has to walk the history.
            metadata[_CREATED_AT] = _created_at(held).isoformat()
        return Put(*key, claimed_value(op.value), metadata)

    def _search(self, op: Any, embed: Embed) -> list[Any]:
        check_page(op.offset, op.limit)
        prefix, end = tuple(op.namespace_prefix), op.offset + op.limit
        under = self._claims.scan(
            wanted=lambda key: bool(labels := labels_of(key.subject)) and labels[: len(prefix)] == prefix
        )
        # An item in dispute is found by any of its sides.
        found = (
            held
            for held in map(self._settled, sorted(under, key=_last_write, reverse=True))
            if any(matches(_as_dict(claim.value), op.filter or {}) for claim in held.claims)
        )
        scored: Iterable[tuple[float | None, Held]] = ((None, held) for held in found)
        if op.query and self._ranker:
            scored = self._ranker.rank(op.query, [(self._texts(held), held) for held in found], embed)
        page = islice(scored, op.offset, end)
        return [SearchItem(**_fields(self._claims.handed(held)), score=score) for score, held in page]

    def _settled(self, held: Held) -> Held:
        with suppress(ConflictError):  # Only an item that is returned raises.
            return self._claims.handed(held)
        return held

    def _texts(self, held: Held) -> list[str]:
        texts: list[str] = []
        for claim in held.claims:
            paths = claim.metadata.get(_INDEX, (self.index_config or {}).get("fields") or ["$"])
            for path in paths if isinstance(paths, list | tuple) else ():
                texts += get_text_at_path(_as_dict(claim.value), path) if isinstance(path, str) else []
        return texts

    def _namespaces(self, op: Any) -> list[tuple[str, ...]]:
        check_page(op.offset, op.limit)
        found: set[tuple[str, ...]] = set()

        def is_new(key: ClaimKey) -> bool:
            labels = labels_of(key.subject)
            is_wanted = labels and all(meets(labels, each) for each in op.match_conditions or ())
            return bool(is_wanted) and labels[: op.max_depth] not in found

        for held in self._claims.scan(wanted=is_new):
            found.add(labels_of(held.key.subject)[: op.max_depth])
        return sorted(found)[op.offset : op.offset + op.limit]


def _key_of(op: Any) -> tuple[str, str]:
    return subject_of(tuple(op.namespace)), name_for(op.key, "key")


def _as_dict(value: object) -> dict[str, Any]:
    """An item is a dict, and a claim from elsewhere may be any JSON. `content` is where LangMem looks."""
    return value if isinstance(value, dict) else {"content": value}


def _created_at(held: Held) -> datetime:
    return min(
        parse_iso(str(each.metadata.get(_CREATED_AT) or each.metadata.get("created_at"))) or each.recorded_at
        for each in held.claims  # An import keeps the time as `created_at`.
    )


def _last_write(held: Held) -> tuple[datetime, str]:
    return max((claim.recorded_at, claim.claim_id) for claim in held.claims)


def _fields(held: Held) -> dict[str, Any]:
    return {
        "namespace": labels_of(held.key.subject),
        "key": text_of(held.key.predicate),
        "value": _as_dict(held.value),
        "created_at": _created_at(held),
        "updated_at": _last_write(held)[0],
    }
