"""Saving the conflict index in its store, and knowing when a saved one cannot be trusted."""

from collections.abc import Collection, Mapping
from zlib import crc32

import msgspec

from statefuse.errors import CorruptionError
from statefuse.log._backend import Backend
from statefuse.log._snapshot import digest_at
from statefuse.materialize import ConflictClass, ConflictStatus, KeyFold
from statefuse.ops import DECODE_ERRORS, HASH_BYTES, digest, encode

# Raise this whenever the fold or the rows change, and every store rebuilds its checkpoint.
FOLD_VERSION = 1
DEFAULT_SLOT = "default"

# The id, status and class of each of a key's conflicts.
Summary = tuple[tuple[str, ConflictStatus, ConflictClass], ...]


class LogCounts(msgspec.Struct, frozen=True):
    """The counts of a log up to `position`."""

    position: int = 0
    ops_by_kind: dict[str, int] = {}
    active_claims: int = 0


class _Head(msgspec.Struct, frozen=True):
    version: int
    config: bytes
    digest: bytes
    totals: LogCounts
    rows_checksum: int


_decode_summary = msgspec.msgpack.Decoder(Summary).decode


def summarise(topic: str, fold: KeyFold) -> Summary:
    """Return what the index keeps of a key. Each conflict is kept once, under its home."""
    return tuple((g.conflict_id, g.status, g.conflict_class) for g in fold.groups if g.topic == topic)


def row_checksum(topic: str, summary: Summary) -> int:
    """Return a row's share of the sum that shows a lost, added or changed row."""
    return crc32(encode(summary), crc32(topic.encode())) if summary else 0


class Checkpoint:
    """The saved index of one configuration. `config` is empty for the rules that every peer has."""

    def __init__(self, store: Backend, config: bytes) -> None:
        self._store = store
        self._config = config
        # Two slots, so that an application with its own rules and the command line do not take turns.
        self._slot = "custom" if config else DEFAULT_SLOT

    def load(self) -> tuple[LogCounts, dict[str, Summary]] | None:
        """Return what is saved, or None if it is absent, damaged or not of this log and configuration."""
        try:
            saved = self._store.checkpoint(self._slot)
            if (head := self._checked(saved.pop("", b""))) is None:
                return None
            rows = {topic: _decode_summary(value) for topic, value in saved.items()}
            checksum = sum(row_checksum(topic, summary) for topic, summary in rows.items())
        except (CorruptionError, TypeError, AttributeError, *DECODE_ERRORS):
            return None
        return (head.totals, rows) if checksum == head.rows_checksum else None

    def save(
        self,
        totals: LogCounts,
        rows: Mapping[str, Summary],
        checksum: int,
        generation: int,
        since: int | None,
        refolded: Collection[str],
    ) -> bool:
        """Save an index, and return whether that was done.

        Only the keys `refolded` after position `since` are written, if the saved one is from there on.
        """
        over = self._store.checkpoint(self._slot, head_only=True).get("")
        saved = None if since is None or over is None else self._checked(over)
        if saved is not None and saved.totals.position > totals.position:
            return False  # Another process is ahead.
        if saved is None or since is None or saved.totals.position < since:
            over, refolded = None, rows
        changes = {topic: encode(rows[topic]) if topic in rows else None for topic in refolded}
        changes[""] = self.head_row(totals, checksum)
        return self._store.save_checkpoint(self._slot, changes, generation, over)

    def head(self) -> tuple[LogCounts, int] | None:
        """Return the saved totals and the rows' checksum, without reading the rows."""
        head = self._checked(self._store.checkpoint(self._slot, head_only=True).get("", b""))
        return None if head is None else (head.totals, head.rows_checksum)

    def head_row(self, totals: LogCounts, checksum: int) -> bytes:
        """Return the row that vouches for the others."""
        log_digest = digest_at(self._store, totals.position) or b""
        head = encode(_Head(FOLD_VERSION, self._config, log_digest, totals, checksum))
        return digest(head) + head

    def _checked(self, data: bytes) -> _Head | None:
        try:
            if digest(data[HASH_BYTES:]) != data[:HASH_BYTES]:
                return None
            head = msgspec.msgpack.decode(data[HASH_BYTES:], type=_Head)
        except (TypeError, *DECODE_ERRORS):
            return None
        expected = FOLD_VERSION, self._config, digest_at(self._store, head.totals.position)
        return head if (head.version, head.config, head.digest) == expected else None
