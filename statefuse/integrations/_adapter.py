"""What an external index must do. It keeps text and finds it; all the rules are the service's."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence

import msgspec


class Item(msgspec.Struct, frozen=True):
    """One entry of an external index. All three fields must come back as they were given.

    Attributes:
        item_id: Up to 64 hexadecimal digits, unique in the namespace.
        pointer: Leads from a hit to its key. It is printable ASCII.
        text: What to index: one line of up to 2,000 characters. Two items may have the same.
    """

    item_id: str
    pointer: str
    text: str


class _Settings:
    target: str | None = None
    batch_size: int = 100

    def __str__(self) -> str:
        return type(self).__name__

    def _may_keep_text(self) -> list[str]:
        return [f"{self} cannot tell whether its system keeps deleted text in logs or files"]


class Adapter(_Settings, ABC):
    """An external index. To write one, implement these and pass `statefuse.testing.AdapterContract`.

    A namespace is any text without control characters, and none may see another's items. Entries
    that the adapter did not write are never listed or deleted. Any method may raise.

    Attributes:
        target: Names the index across restarts, with no secret in it. None if the index may not
            outlive the process or has no known address; then references are not kept on disk.
        batch_size: The most items that one `put` or `delete` is given.
    """

    @abstractmethod
    def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """Store `items`, and return the system's own id for each, in order.

        It may overwrite an item's earlier copy or add another. The service deletes a copy whose id is not the
        one returned.
        """

    @abstractmethod
    def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """Remove the entries with `external_ids`, which `put` returned. A missing one is no error."""

    @abstractmethod
    def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """Return the pointers of the best hits for `query`, best first, with None for an entry not ours.

        Fewer than `limit` means that no more can be had. No query is a syntax error.
        """

    @abstractmethod
    def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """Return what the index really holds, by the system's own ids, every copy included.

        `item_ids` says that only those items are needed. It is fine to return others too.
        """

    def search_subject(self, namespace: str, subject: str, query: str, limit: int) -> Sequence[str | None]:
        """As `search`, for an index that can narrow it to a subject. The service drops others' hits."""
        return self.search(namespace, query, limit)

    def purge(self, namespace: str) -> list[str]:
        """After an erasure's deletes, remove what is left of deleted text. Describe what still is."""
        return self._may_keep_text()


class AsyncAdapter(_Settings, ABC):
    """An `Adapter` whose methods are awaited."""

    @abstractmethod
    async def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """As `Adapter.put`."""

    @abstractmethod
    async def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """As `Adapter.delete`."""

    @abstractmethod
    async def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """As `Adapter.search`."""

    @abstractmethod
    async def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """As `Adapter.stored`."""

    async def search_subject(
        self, namespace: str, subject: str, query: str, limit: int
    ) -> Sequence[str | None]:
        """As `Adapter.search_subject`."""
        return await self.search(namespace, query, limit)

    async def purge(self, namespace: str) -> list[str]:
        """As `Adapter.purge`."""
        return self._may_keep_text()
