"""What a replica remembers of a folder: which positions of its own log each file holds."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec

from statefuse.log import CURSORS, Backend, Commit, Notes, digest_at, notes_in, trust_of
from statefuse.ops import DECODE_ERRORS, digest, encode

Runs = list[tuple[int, int]]  # Positions: after, upto.


def joined(runs: Iterable[tuple[int, int]]) -> Runs:
    """Sort runs, and make one of those that touch."""
    result: Runs = []
    for after, upto in sorted(runs):
        if result and after <= result[-1][1]:
            result[-1] = result[-1][0], max(upto, result[-1][1])
        else:
            result.append((after, upto))
    return result


class FileNote(msgspec.Struct, array_like=True):
    """A file that has been read or written.

    Attributes:
        runs: The positions here of its ops, and `bodies` of those that have their body there.
        digest: The running hash at the last of them, by which a log that was rebuilt is noticed.
        key: Its key record, if it is encrypted.
        foreign: It has ops that are not held here, and `pending` that some of them may yet be.
        scrubbed: It holds nothing that the erasures up to this position erase.
    """

    runs: Runs
    bodies: Runs
    digest: bytes | None
    key: bytes
    foreign: bool
    pending: bool
    scrubbed: int = 0


class FolderIndex:
    """The notes of one folder. Without them a sync only reads every file again."""

    def __init__(self, store: Backend, location: str, namespaces: str | None) -> None:
        self._store = store
        # Under another trust file, ops that were refused and dropped must be read again.
        trust = trust_of(store)
        self._prefix = digest(encode([store.log_id, location, namespaces, trust and trust.fingerprint]))
        self._saved = dict(notes_in(store, CURSORS, self._prefix))
        self._mark = self._saved.get(self._prefix, b"")
        self.files: dict[str, FileNote] = {}
        for key, value in self._saved.items():
            with suppress(*DECODE_ERRORS):
                stem, note = msgspec.msgpack.decode(value, type=tuple[str, FileNote])
                if key != self._prefix and note.digest == self.digest_of(note.runs):
                    self.files[stem] = note

    def digest_of(self, runs: Runs) -> bytes | None:
        """Return the running hash at the end of some runs."""
        return digest_at(self._store, runs[-1][1] if runs else 0)

    def key(self) -> bytes:
        """Return the key record to write under. All writers choose alike, as each costs a scrypt to open."""
        return min((note.key for note in self.files.values()), default=b"")

    def covered(self) -> Runs:
        """Return the positions that some file holds."""
        return joined(run for note in self.files.values() for run in note.runs)

    def unsent(self, head: int) -> Runs:
        """Return the positions up to `head` that no file holds, and that were not passed over before."""
        passed = int.from_bytes(self._mark[:8], "big")
        after, gaps = passed if self._mark == self._mark_at(passed) else 0, []
        for start, end in [*self.covered(), (head, head)]:
            if after < min(start, head):
                gaps.append((after, min(start, head)))
            after = max(after, end)
        return gaps

    def pass_over(self, head: int) -> None:
        """Note that what no file holds up to `head` is outside the filter, until a file goes missing."""
        self._mark = self._mark_at(head)

    def _mark_at(self, position: int) -> bytes:
        runs = [(after, min(upto, position)) for after, upto in self.covered() if after < position]
        return position.to_bytes(8, "big") + digest(encode([runs, digest_at(self._store, position)]))

    def save(self) -> None:
        """Commit the notes that have changed."""
        now = {self._prefix + digest(stem.encode()): encode([stem, n]) for stem, n in self.files.items()}
        now |= {self._prefix: self._mark} if self._mark else {}
        changes: Notes = {
            (CURSORS, key): now.get(key) for key in now | self._saved if now.get(key) != self._saved.get(key)
        }
        if changes:
            with self._store.transaction():
                self._store.write(Commit(notes=changes))
        self._saved = now
