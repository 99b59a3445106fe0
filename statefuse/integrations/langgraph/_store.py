"""`StateFuseStore`: LangGraph's long-term memory, as claims."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Any, Literal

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
from statefuse.integrations._keyed import MARK, Delete, KeyedMemory, Put
from statefuse.integrations.langgraph._items import (
    CREATED_AT,
    INDEX,
    TTL,
    UPDATED_AT,
    FieldItems,
    StoredItem,
    WholeItems,
)
from statefuse.integrations.langgraph._matching import matches, meets
from statefuse.integrations.langgraph._ranking import Embed, Ranker
from statefuse.integrations.langgraph._renewing import lifetime, renew
from statefuse.memory import Memory
from statefuse.ops.kinds import Claim
from statefuse.reads import check_page
from statefuse.review import Resolver
from statefuse.suspects import Doubt, Judge, distinct, doubts, is_sentence
from statefuse.values import parse_iso

_DOUBTED = "statefuse_doubted"
_MAX_DOUBTS = 5


class StateFuseStore(BaseStore):
    """A store whose items are claims: the labels are the subject, and the key is the predicate.

    Args:
        namespace: The statefuse namespace that holds them all.
        on_conflict: What an item in dispute reads as. `mark` gives it a value that has `statefuse_disputed`
            and all the `candidates`, `raise` raises `ConflictError`, and a resolver or its name picks.
        index: As for LangGraph's stores, `embed` and `fields` with which to rank a search by its query.
        fields: Keep each field of an item as a claim, so that edits to different fields merge. All that
            use the namespace must set this alike.
        overwrite: False makes a `put` over another replica's value its rival, and so opens a dispute.
        doubts: Which items get `statefuse_doubted` if another under the same labels is likely to contradict
            them: those that are a `text`, `all`, or `none`.
        judge: Reads texts for that, as for `review.suspects`. Its failure is a `ModelError`.
        ttl: As for LangGraph's stores, `default_ttl` in minutes and `refresh_on_read`.
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica. A denied
            item is absent, a redacted one reads as `[redacted]`, and changing either raises `AccessError`.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = "memories",
        on_conflict: str | Resolver = MARK,
        index: Mapping[str, Any] | None = None,
        fields: bool = False,
        overwrite: bool = True,
        doubts: Literal["text", "all", "none"] = "text",
        judge: Judge | None = None,
        ttl: Mapping[str, Any] | None = None,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self._claims = KeyedMemory(
            memory, namespace, on_conflict, overwrite=overwrite, policy=policy, caller=caller
        )
        self._items = (FieldItems if fields else WholeItems)(self._claims)
        if doubts not in ("text", "all", "none"):
            raise ValidationError("doubts", "must be text, all or none")
        if judge is not None and not callable(judge):
            raise ValidationError("judge", "must be a function, such as review.LocalJudge()")
        if not isinstance(ttl, Mapping | None):
            raise ValidationError("ttl", "must be a dict, with `default_ttl` or `refresh_on_read`")
        self._doubts, self._judge, self.ttl_config = doubts, judge, ttl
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
        read: list[StoredItem] = []
        for op in ops:
            validate_op_namespace(op)
            if isinstance(op, GetOp):
                found = [
                    self._handed(each)
                    for each in filter(None, [self._items.read(tuple(op.namespace), op.key)])
                ]
                results.append(next((Item(**each) for each in self._shown(found)), None))
            elif isinstance(op, SearchOp):
                page = self._search(op, embed)
                shown = self._shown(found := [item for _, item in page])
                results.append([SearchItem(**e, score=s) for e, (s, _) in zip(shown, page, strict=True)])
            elif isinstance(op, ListNamespacesOp):
                results.append(self._namespaces(op))
            elif isinstance(op, PutOp):
                results.append(None)
            else:
                raise ValidationError("ops", f"{type(op).__name__} is not an operation of a store")
            read += found if getattr(op, "refresh_ttl", False) else []
        # Of several writes to one item the last counts, as in LangGraph's stores.
        changes = {(tuple(op.namespace), op.key): self._changes(op) for op in ops if isinstance(op, PutOp)}
        self._claims.write(chain.from_iterable(changes.values()))
        renew(self._claims.memory, (part for item in read for part in item.parts))
        return results

    def _changes(self, op: Any) -> list[Put | Delete]:
        place = tuple(op.namespace), op.key
        if op.value is None:
            return self._items.changes(*place, None)
        if not isinstance(op.value, Mapping):
            raise ValidationError("value", f"must be a dict, not {type(op.value).__name__}")
        ttl = None if op.ttl is None else timedelta(microseconds=lifetime(op.ttl))
        metadata = {name: each for name, each in ((INDEX, op.index), (TTL, op.ttl)) if each is not None}
        if held := self._items.read(*place):  # Carried along, so that no read has to walk the history.
            metadata[CREATED_AT] = _created_at(held).isoformat()
        value = {name: each for name, each in op.value.items() if name != _DOUBTED}
        return self._items.changes(*place, Put("", "", value, metadata, ttl=ttl))

    def _search(self, op: Any, embed: Embed) -> list[tuple[float | None, StoredItem]]:
        check_page(op.offset, op.limit)
        prefix, wanted = tuple(op.namespace_prefix), op.filter or {}
        under = self._items.scan(lambda labels: bool(labels) and labels[: len(prefix)] == prefix, wanted)
        # An item in dispute is found by any of its sides.
        found = (
            item
            for item in map(self._settled, sorted(under, key=_last_write, reverse=True))
            if any(matches(side, wanted) for side, _ in self._items.sides(item))
        )
        scored: Iterable[tuple[float | None, StoredItem]] = ((None, item) for item in found)
        if op.query and self._ranker:
            scored = self._ranker.rank(op.query, [(self._texts(item), item) for item in found], embed)
        return [
            (score, self._handed(item)) for score, item in islice(scored, op.offset, op.offset + op.limit)
        ]

    def _handed(self, item: StoredItem) -> StoredItem:
        return item._replace(parts=list(map(self._claims.handed, item.parts)))

    def _settled(self, item: StoredItem) -> StoredItem:
        with suppress(ConflictError):  # Only an item that is returned raises.
            return self._handed(item)
        return item

    def _texts(self, item: StoredItem) -> list[str]:
        texts: list[str] = []
        for side, claim in self._items.sides(item):
            paths = claim.metadata.get(INDEX, (self.index_config or {}).get("fields") or ["$"])
            for path in paths if isinstance(paths, list | tuple) else ():
                texts += get_text_at_path(side, path) if isinstance(path, str) else []
        return texts

    def _namespaces(self, op: Any) -> list[tuple[str, ...]]:
        check_page(op.offset, op.limit)
        found: set[tuple[str, ...]] = set()

        def is_new(labels: tuple[str, ...]) -> bool:
            is_wanted = labels and all(meets(labels, each) for each in op.match_conditions or ())
            return bool(is_wanted) and labels[: op.max_depth] not in found

        for item in self._items.scan(is_new, {}):
            found.add(item.labels[: op.max_depth])
        return sorted(found)[op.offset : op.offset + op.limit]

    def _shown(self, items: list[StoredItem]) -> Iterator[dict[str, Any]]:
        """Yield the arguments of each `Item`."""
        claims = [
            claim for item in items for part in item.parts if not part.disputed for claim in part.claims
        ]
        asked = [c for c in claims if self._doubts == "all" or (self._doubts == "text" and is_sentence(c))]
        doubted = doubts(self._claims.memory, asked, judge=self._judge) if asked else {}
        for item in items:
            own = {claim.claim_id: doubted.get(claim.claim_id, []) for claim in item.claims}
            marks = [mark for _, each in distinct(own) if (mark := self._mark(item, each))][:_MAX_DOUBTS]
            yield {
                "namespace": item.labels,
                "key": item.key,
                "value": self._items.value(item) | ({_DOUBTED: marks} if marks else {}),
                "created_at": _created_at(item),
                "updated_at": _last_write(item)[0],
            }

    def _mark(self, item: StoredItem, doubt: Doubt) -> dict[str, Any] | None:
        mark = {"reason": doubt.suspect.reason, "score": doubt.suspect.score}
        if (rival := doubt.rival) is None:
            return mark
        labels, key = self._items.place(rival.key)
        # Labels are how an application keeps its users apart, however alike their names are.
        return (
            mark | {"key": key, "value": rival.value, "claim_id": rival.claim_id}
            if labels == item.labels
            else None
        )


def _created_at(item: StoredItem) -> datetime:
    # An import keeps the time as `created_at`.
    return min(_time(claim, CREATED_AT, "created_at") for claim in item.claims)


def _last_write(item: StoredItem) -> tuple[datetime, str]:
    return max((_time(claim, UPDATED_AT), claim.claim_id) for claim in item.claims)


def _time(claim: Claim, *names: str) -> datetime:
    noted = (parse_iso(str(claim.metadata[name])) for name in names if name in claim.metadata)
    return next(noted, None) or claim.recorded_at
