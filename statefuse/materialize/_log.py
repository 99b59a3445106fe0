"""What the fold needs to know about a set of ops."""

from collections.abc import Collection
from typing import Protocol

from statefuse.ops import Entry


class Log(Protocol):
    """A fixed set of ops. Results come in no particular order."""

    def live(self, topics: Collection[str], kind: str | None = None) -> list[Entry]:
        """Return the ops on `topics` that have a body and that nothing replaces or retracts."""

    def linking(self, ids: Collection[bytes], kinds: Collection[str] | None = None) -> list[Entry]:
        """Return the ops of `kinds` that link to any of `ids`."""

    def live_linking(self, ids: Collection[bytes], kinds: Collection[str]) -> list[Entry]:
        """Return those of `linking` that nothing replaces or retracts."""

    def entries(self, ids: Collection[bytes]) -> list[Entry]:
        """Return those of `ids` that are in the set."""
