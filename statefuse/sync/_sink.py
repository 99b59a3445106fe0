"""What a transfer needs of the end that receives."""

from collections.abc import Sequence, Set
from typing import Protocol

from statefuse.ops import Op

# The first id of a range, the one just past its last, and the fingerprint of those between.
Part = tuple[bytes, bytes, bytes]


class Sink(Protocol):
    """A store at hand, a server, or a bundle that is being written."""

    def recall(self, key: bytes) -> tuple[bytes | None, int]:
        """Return the bookmark saved under `key`, and how many ops the sink holds."""

    def held(self, ids: Sequence[bytes]) -> Set[bytes]:
        """Return those of `ids` that it does not need."""

    def matches(self, parts: Sequence[Part]) -> list[bool]:
        """Tell for each part whether the sink holds just the same ids there."""

    def accept(self, units: list[list[Op]], peer: str, bookmark: tuple[bytes, bytes] | None) -> None:
        """Take units of ops from `open_delivery`, each whole or not at all, with a (key, bookmark)."""

    def settle(self, copies: Sequence[Op]) -> list[bytes]:
        """Try the quarantine again with other copies, and return the ids of which it still wants one."""

    def finish(self, *, complete: bool) -> tuple[int, int]:
        """End the transfer, and return how many ops it applied and how many it quarantined."""
