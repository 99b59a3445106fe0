"""Filling a new store from a damaged one's remains and from peers, and proving that nothing is lost.

The proof is the running hash. It is a sum, so the ops that fill a gap must add up to it exactly.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate

import msgspec

from statefuse._collections import grouped
from statefuse.errors import StateFuseError
from statefuse.log import (
    CURSORS,
    QUARANTINE,
    SPACES,
    WINDOW,
    Backend,
    Commit,
    Notes,
    is_readable,
    unsilenced,
    windows,
)
from statefuse.ops import (
    DECODE_ERRORS,
    HASH_BYTES,
    TIME_BYTES,
    Clock,
    Entry,
    Op,
    decode_header,
    digest,
    entry_of,
    time_bytes,
)
from statefuse.stores import Stretch, settle
from statefuse.sync import Channel, Pull, respond
from statefuse.trust import check_signature
from statefuse.upkeep._backup import append_as_it_was
from statefuse.values import Progress

_MODULUS = 1 << 8 * HASH_BYTES


class Recovery:
    """One attempt to recover a log into the empty `store`. Ops keep their order where they can.

    `stripped` are ops that an earlier attempt found to have lost their body for no reason.
    """

    def __init__(
        self,
        store: Backend,
        peers: Sequence[Backend],
        progress: Progress | None,
        stripped: Collection[bytes] = (),
    ) -> None:
        self._stripped = stripped
        self._bare: list[bytes] = []
        self._store = store
        self._peers = peers
        self._progress = progress
        self._pending: dict[bytes, Entry] = {}
        self._arrived = 0
        self._sum = 0  # Of the ops recovered.
        self._gaps: list[tuple[str, int | None]] = []  # Where, and the sum of the ops that belong there.
        self._owed = 0  # The sum of all gaps.
        self._doubt: str | None = None  # Where an op may have dropped out since the last running hash.
        self._needs_pull = False
        self.refetched = 0
        self.torn = False

    def run(self, stretches: Iterable[Stretch]) -> list[str]:
        """Recover all that can be, and return the places that are still lacking."""
        notes: Notes = {}
        for stretch in stretches:
            self._take(stretch)
            notes |= stretch.notes
            self.torn |= stretch.torn
        self._flush()
        gaps = self._gaps if self._owed else []  # Lines that were only moved or repeated cancel out.
        gaps += [(self._doubt, None)] if self._doubt else []
        self._keep(notes)
        start = self._store.head().position
        for peer in self._peers if gaps or self.torn or self._needs_pull else ():
            pull = Pull(
                self._store, Channel(partial(respond, peer), peer.location), Clock().now, None, self._progress
            )
            pull.run(None, None)
            self.refetched += pull.applied
        settle(self._store, Clock().now())
        return self._unfilled(gaps, start)

    def stripped(self) -> set[bytes]:
        """Return the recovered ops that have no body, and nothing that silences them."""
        return unsilenced(self._store, self._bare)

    def _take(self, stretch: Stretch) -> None:
        if stretch.arrived != self._arrived or len(self._pending) >= WINDOW:
            self._flush()
            self._arrived = min(stretch.arrived, Clock().now())
        entries = [self._recover(op) for op in stretch.ops]
        held = self._store.positions([entry.id for entry in entries if entry])
        for entry in entries:
            if entry and entry.id not in held and entry.id not in self._pending:
                self._pending[entry.id] = entry
                self._sum += _share(entry.id)
                self._bare += [entry.id] * (entry.body is None)
        if not stretch.whole or None in entries:
            self._doubt = self._doubt or stretch.where
        if self._doubt and stretch.digest is not None:
            self._check(self._doubt, stretch.digest)

    def _check(self, where: str, recorded: str) -> None:
        expected = ((self._sum + self._owed) % _MODULUS).to_bytes(HASH_BYTES, "big").hex()
        if not _nearly(recorded, expected):
            try:
                gap = (int(recorded, 16) - self._sum - self._owed) % _MODULUS
            except ValueError:
                return
            self._gaps.append((where, gap))
            self._owed = (self._owed + gap) % _MODULUS
        self._doubt = None

    def _recover(self, op: Op) -> Entry | None:
        if op.id in self._stripped:
            op = Op(op.id, b"", None)
        with suppress(StateFuseError):
            return _checked(op)
        ids = [op.id]
        with suppress(StateFuseError, *DECODE_ERRORS):
            ids.append(time_bytes(decode_header(op.header).time) + digest(op.header))
            if _nearly(op.id.hex(), ids[1].hex()):
                return _checked(msgspec.structs.replace(op, id=ids[1]))
        copies = [copy for peer in self._peers for copy in peer.ops(ids)]
        for copy in sorted(copies, key=lambda copy: copy.body is None):
            with suppress(StateFuseError):
                entry = _checked(copy)
                self.refetched += 1
                self._needs_pull |= entry.body is None  # What ended or erased it may be only on the peer.
                return entry
        return None

    def _flush(self) -> None:
        for members in grouped(
            self._pending.values(), lambda each: (each.header.batch, each.header.namespace)
        ).values():
            # A batch's size is under no hash. Where one op has the right one, any other is damaged.
            if any(each.batch_size == len(members) for each in members):
                for each in members:
                    each.batch_size = each.batch_size if each.signature else len(members)
        if self._pending:
            done = append_as_it_was(self._store, list(self._pending.values()), self._arrived)
            self._pending = {}
            if self._progress:
                self._progress(done, 0)

    def _keep(self, notes: Notes) -> None:
        # Cursors could point past ops that were lost. Without them, the next sync reconciles.
        for (space, key), value in notes.items():
            if (
                space in SPACES
                and space != CURSORS
                and key
                and value
                and (space != QUARANTINE or is_readable(value))
            ):
                with self._store.transaction():
                    self._store.write(Commit(notes={(space, key): value}))

    def _unfilled(self, gaps: list[tuple[str, int | None]], start: int) -> list[str]:
        """A gap is filled if a run of the ops that were pulled adds up to it, or all gaps together do."""
        stretches = windows(start, self._store.head().position)
        shares = (_share(each.id) for after, upto in stretches for each in self._store.outline(after, upto))
        sums = {total % _MODULUS for total in accumulate(shares, initial=0)}

        def filled(gap: int | None) -> bool:
            return gap is not None and any((total + gap) % _MODULUS in sums for total in sums)

        if filled(self._owed):
            return [where for where, gap in gaps if gap is None]
        return [where for where, gap in gaps if not filled(gap)]


def _checked(op: Op) -> Entry:
    check_signature(entry := entry_of(op))
    return entry


def _share(op_id: bytes) -> int:
    return int.from_bytes(op_id[TIME_BYTES:], "big")


def _nearly(one: str, other: str) -> bool:
    """Tell whether one hash is the other with slight damage. Hashes of different things differ throughout."""
    return len(one) == len(other) and sum(a != b for a, b in zip(one, other, strict=True)) <= 8
