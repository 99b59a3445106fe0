"""The plain data that crosses the store contract."""

from typing import NamedTuple

import msgspec

from statefuse.ops import HASH_BYTES

NEVER = 2**62
EMPTY_DIGEST = bytes(HASH_BYTES)


class Head(NamedTuple):
    """The end of a log. `generation` changes when anything but an append happens to it."""

    position: int
    generation: int


class Row(NamedTuple):
    """An op in a log, with what indexes it. A store keeps the fields as given.

    Attributes:
        position: Its place in the log, from 1 and without gaps.
        topic: The key or predicate that it is about. None without a body.
        ended_at: The position from which it is replaced or retracted, or `NEVER`.
        plain: Its own links change no answer.
        digest: The running hash of the log up to here.
        arrived: When it was committed here, in microseconds. It grows with each commit.
    """

    position: int
    id: bytes
    kind: str
    topic: str | None
    ended_at: int
    plain: bool
    idempotency: bytes | None
    digest: bytes
    arrived: int
    batch_size: int
    signature: bytes | None
    header: bytes
    body: bytes | None


class Outline(NamedTuple):
    """A row without its body. `size` is the bytes of header and body."""

    position: int
    id: bytes
    topic: str | None
    header: bytes
    size: int


def outline_of(row: Row) -> Outline:
    """Return a row without its body."""
    return Outline(row.position, row.id, row.topic, row.header, len(row.header) + len(row.body or b""))


class Commit(msgspec.Struct):
    """Changes that a store makes all together or not at all.

    Attributes:
        rows: To append.
        links: (target id, the linking row's kind, its position), each once.
        ended: The new `ended_at` of rows that are already held, by id.
        stripped: Ids of held rows that lose their body and topic.
        scrub: Begin a new generation, drop all checkpoints, and owe a `scrub()`. (The SQL stores mend the
            conflict index instead, where they can.)
        notes: Values to set, by (space, key). None deletes one.
    """

    rows: list[Row] = []
    links: list[tuple[bytes, str, int]] = []
    ended: dict[bytes, int] = {}
    stripped: list[bytes] = []
    scrub: bool = False
    notes: dict[tuple[str, bytes], bytes | None] = {}
