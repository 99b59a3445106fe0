"""Items as the passages of Letta archives."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from itertools import chain, zip_longest
from typing import Any

import msgspec

from statefuse._extras import require
from statefuse.errors import AdapterError, ValidationError
from statefuse.integrations._adapter import Adapter, Item

_PAGE = 100  # The most that a search returns.
_ITEM_ID, _POINTER = "statefuse_item", "statefuse_pointer"

# Letta can page only by creation time, and gives a whole batch the same one. So we date each passage
# ourselves, always at this microsecond of a millisecond: any other instant holds nothing of ours.
_OUR_MICROSECOND = 573


class _Passage(msgspec.Struct):
    """What we need of a passage. The SDK's own model is slow to build, as it holds 4,096 floats."""

    id: str
    archive_id: str
    text: str
    created_at: datetime
    metadata: dict[str, Any] | None = None

    def external_id(self) -> str:
        return f"{self.archive_id}/{self.id}"

    def item(self) -> Item | None:
        item_id, pointer = map((self.metadata or {}).get, (_ITEM_ID, _POINTER))
        if isinstance(item_id, str) and isinstance(pointer, str):
            return Item(item_id, pointer, self.text)
        return None


class _Hit(msgspec.Struct):
    passage: _Passage


class LettaAdapter(Adapter):
    """Keeps a namespace's items as passages of an archive, which it creates on the first write.

    Args:
        client: A `letta_client.Letta`.
        embedding: For new archives: a model's handle, or a mapping that is Letta's `embedding_config`.
            If it is left out, the server must have a default.
        target: See `Adapter.target`. The default is the server's URL, or None if the client has an
            API key or a `user_id` header, as these may select one of many accounts at that URL.
    """

    def __init__(
        self, client: Any, *, embedding: str | Mapping[str, Any] | None = None, target: str | None = None
    ) -> None:
        self._sdk = require("letta_client", "letta")
        if not isinstance(client, self._sdk.Letta):
            raise ValidationError("client", f"must be a letta_client.Letta, not {type(client).__name__}")
        if not isinstance(embedding, str | Mapping | None):
            raise ValidationError("embedding", "must be a model's handle or an embedding_config mapping")
        if not isinstance(target, str | None):
            raise ValidationError("target", "must be text")
        self.target = target or _address(client)
        self._client = client
        # A create whose reply is lost would be made twice. The service looks before it tries again.
        self._once = client.with_options(max_retries=0)
        option = "embedding" if isinstance(embedding, str) else "embedding_config"
        self._embedding = {option: embedding} if embedding else {}

    def scope(self, namespace: str) -> str:
        """Return the name of the archive that holds a namespace."""
        return f"statefuse:{namespace}"

    def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """Add passages in one transaction. Each id is an archive's and a passage's, joined by a slash."""
        if not items:
            return []
        now = datetime.now(timezone.utc)
        now += timedelta(microseconds=_OUR_MICROSECOND - now.microsecond % 1_000)
        passages = [
            {
                "text": item.text,
                "metadata": {_ITEM_ID: item.item_id, _POINTER: item.pointer},
                "created_at": (now + timedelta(milliseconds=at - len(items))).isoformat(),
            }
            for at, item in enumerate(items)
        ]
        create = self._once.archives.passages.with_raw_response.create_many
        reply = create(self._archive_to_write(namespace), passages=passages).read()
        created = msgspec.json.decode(reply, type=list[_Passage])
        external_ids = {item.item_id: each.external_id() for each in created if (item := each.item())}
        return [external_ids[item.item_id] for item in items]  # The reply is in an order of its own.

    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """Delete passages, with a request for each, as Letta has no other way."""
        for external_id in external_ids:
            archive_id, _, passage_id = external_id.partition("/")
            with suppress(self._sdk.NotFoundError):
                self._client.archives.passages.delete(passage_id, archive_id=archive_id)

    def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """Search by meaning. Letta gives at most 100 hits."""
        rankings = [
            self._passages(archive.id, query=query, limit=min(limit, _PAGE))
            for archive in self._archives(namespace)
        ]
        # Letta gives no scores, so archives of one name take turns.
        items = [hit.item() for hit in chain.from_iterable(zip_longest(*rankings)) if hit]
        return [item.pointer if item else None for item in items[:limit]]

    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """List all of a namespace's items, or raise `AdapterError` if some might be missed."""
        passages = chain.from_iterable(self._all_passages(each.id) for each in self._archives(namespace))
        return {each.external_id(): item for each in passages if (item := each.item())}

    def purge(self, namespace: str) -> list[str]:
        """Say what remains. Letta deletes rows for good, but its API cannot reach its database's files."""
        return [
            "Letta has deleted the passages, but PostgreSQL keeps their text and vectors in its files until "
            "VACUUM FULL archival_passages, and in its write-ahead log until that is overwritten. Letta's "
            "log may quote a passage that failed to embed, and agents' messages those that they retrieved. "
            "The archive remains, and its name holds the namespace's."
        ]

    def _archives(self, namespace: str) -> list[Any]:
        """Return a namespace's archives, oldest first. Two first writers at once may each have made one."""
        page = self._client.archives.list(name=self.scope(namespace), order="asc", limit=_PAGE)
        return list(page.items if len(page.items) < _PAGE else page)  # Iterating asks for a further page.

    def _archive_to_write(self, namespace: str) -> str:
        name, found = self.scope(namespace), self._archives(namespace)
        archive = found[0] if found else self._once.archives.create(name=name, **self._embedding)
        if archive.embedding_config is None:
            if found:
                raise AdapterError(f"the archive {archive.id} has no embedding model; rename or delete it")
            self._client.archives.delete(archive.id)  # It could never be given one.
            raise AdapterError("the server has no default embedding model; give LettaAdapter `embedding`")
        return str(archive.id)

    def _passages(self, archive_id: str, **options: object) -> list[_Passage]:
        reply = self._client.passages.with_raw_response.search(archive_id=archive_id, **options).read()
        return [hit.passage for hit in msgspec.json.decode(reply, type=list[_Hit])]

    def _all_passages(self, archive_id: str) -> Iterator[_Passage]:
        """Page by time: a search without a query gives the oldest first. Some passages come twice."""
        start = None
        while len(page := self._passages(archive_id, limit=_PAGE, start_date=start)) >= _PAGE:
            yield from page
            times = [each.created_at for each in page]
            if times != sorted(times) or (start and times[0] < start):
                raise AdapterError(f"cannot list all of {archive_id}: the server does not page by time")
            start = times[-1]  # Inclusive, as the page may have ended among passages of one instant.
            if times[0] == start:
                if start.microsecond % 1_000 == _OUR_MICROSECOND or any(each.item() for each in page):
                    raise AdapterError(
                        f"cannot list all of {archive_id}: {_PAGE} or more passages are dated {start}; "
                        "delete them or the archive, then verify"
                    )
                start += timedelta(microseconds=1)
        yield from page


def _address(client: Any) -> str | None:
    if client.api_key or "user_id" in client.default_headers:
        return None
    url = client.base_url
    return f"letta {url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"
