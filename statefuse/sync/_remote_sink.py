"""The sink that is a server."""

from collections.abc import Sequence, Set

from statefuse.errors import SyncError
from statefuse.ops import Op
from statefuse.sync._channel import Channel
from statefuse.sync._delivery import push_of
from statefuse.sync._messages import (
    PART,
    Compare,
    Flags,
    Holds,
    Message,
    Push,
    Recall,
    Recalled,
    Receipt,
    Settle,
    pack,
    unpack_ids,
)
from statefuse.sync._sink import Part


class RemoteSink:
    """A `Sink` for one push. `refused` counts the ops past the token's rights, and `reason` says why."""

    def __init__(self, channel: Channel, namespaces: list[str] | None = None) -> None:
        self._namespaces = namespaces
        self._channel = channel
        self._applied = self._quarantined = 0
        self.refused = 0
        self.reason = ""

    def recall(self, key: bytes) -> tuple[bytes | None, int]:
        reply = self._channel.ask(Recall(key), Recalled)
        return reply.bookmark, reply.size

    def held(self, ids: Sequence[bytes]) -> Set[bytes]:
        flags = self._flags(Holds(b"".join(ids)), len(ids))
        return {op_id for op_id, flag in zip(ids, flags, strict=True) if flag}

    def matches(self, parts: Sequence[Part]) -> list[bool]:
        return self._flags(Compare(pack(PART, parts)), len(parts))

    def accept(self, units: list[list[Op]], peer: str, bookmark: tuple[bytes, bytes] | None) -> None:
        # After a refusal the bookmark stays where it is, so that every later sync reports it again.
        self._send(push_of(Push, units, None if self.refused else bookmark, self._namespaces))

    def settle(self, copies: Sequence[Op]) -> list[bytes]:
        return unpack_ids(self._send(push_of(Settle, [[op] for op in copies], None)).wanted)

    def finish(self, *, complete: bool) -> tuple[int, int]:
        return self._applied, self._quarantined

    def _flags(self, request: Message, count: int) -> list[bool]:
        flags = self._channel.ask(request, Flags).flags
        if len(flags) != count:
            raise SyncError(f"{self._channel.peer} answered for {len(flags)} items of {count}")
        return list(map(bool, flags))

    def _send(self, push: Push) -> Receipt:
        receipt = self._channel.ask(push, Receipt)
        self._applied += receipt.applied
        self._quarantined += receipt.quarantined
        self.refused += receipt.refused
        self.reason = self.reason or receipt.reason
        return receipt
