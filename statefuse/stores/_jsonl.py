"""The store that is a text file."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from statefuse.errors import CorruptionError, FormatError, StateFuseError, StoreError, StoreLockedError
from statefuse.log import EMPTY_DIGEST, KEY_RECORD, REPAIR, Commit, Row, plan
from statefuse.ops import entry_of
from statefuse.stores._connection import is_in_use
from statefuse.stores._envelope import Envelope, decrypted, is_torn, resembles_envelope, seal, stored, unseal
from statefuse.stores._files import (
    StorePath,
    beside,
    damaged_copies,
    is_read_only,
    not_a_store,
    os_errors,
    read_only_error,
    replacing,
    store_path,
    sync_file,
    sync_folder,
)
from statefuse.stores._memory import InMemoryStore
from statefuse.stores._sidecar import Sidecar
from statefuse.trust import Cipher, cipher_for, options_of, secret_of

if TYPE_CHECKING:
    from filelock import BaseFileLock

_MARK_BYTES = 64  # Enough of a line's start to hold its checksum.


class JsonlStore(InMemoryStore):
    """A store in a readable text file, one line per batch, that is loaded whole into memory.

    Any number of processes may read it. The first to write holds the lock until it closes.

    Args:
        path: The `.jsonl` file.
        create: Make the file if it is not there, rather than raise `StoreNotFoundError`.
        key, passphrase: 32 random bytes, or text. With one, a new store is encrypted.
    """

    def __init__(
        self, path: StorePath, *, create: bool = True, key: bytes | None = None, passphrase: str | None = None
    ) -> None:
        self._secret = secret_of(key, passphrase)
        self._path = store_path(path, create=create)
        if is_in_use(self._path):
            raise not_a_store(self._path)
        self._writer: BaseFileLock | None = None
        self._writer_pid = 0
        self._busy = False
        self._syncs = True
        self._cipher: Cipher | None = None
        super().__init__()
        if not self._path.exists():
            with os_errors(self._path):
                self._path.touch()
            sync_folder(self._path)
        self._refresh()
        if self._secret and not self._commits:
            self._begin_encrypted(self._secret.new_cipher())
        self._sidecar = Sidecar(beside(self._path, ".checkpoint"), self._cipher)
        self._checkpoints = self._sidecar.load(self._tag())

    def _begin_encrypted(self, cipher: Cipher) -> None:
        try:
            with self.transaction():
                if not self._commits:
                    self._cipher = cipher
                    self.write(Commit(notes={KEY_RECORD: cipher.record}))
        finally:
            self._unlock()

    def _clear(self) -> None:
        super()._clear()
        self._seen: tuple[int, int, int] | None = None  # The file's inode, size and time when last read.
        self._end = 0  # Where the last whole commit ends.
        self._mark = 0, b""  # Where it starts, and how.
        self._ends_line = True
        self._commits = self._lines = self._bodies_gone = 0
        self._owes_scrub = False

    @property
    def location(self) -> str:
        return str(self._path)

    def _is_read_only(self) -> bool:
        return is_read_only(self._path)

    def _refresh(self) -> None:
        """Read what other processes have appended, or the whole file if it is no longer the same."""
        super()._refresh()
        if self._busy:
            return
        self._busy = True
        try:
            if _identity(os.stat(self._path)) != self._seen:
                with self._path.open("rb") as file:
                    self._read(file)
        except OSError as error:
            raise StoreError(f"{self._path}: {error.strerror}") from error
        finally:
            self._busy = False

    def _read(self, file: BinaryIO) -> None:
        identity = _identity(os.fstat(file.fileno()))
        start, opening = self._mark
        file.seek(start)
        # A writer of ours only appends, so a file that changed and did not grow was edited or restored.
        grew = self._seen is not None and identity[0] == self._seen[0] and identity[1] > self._end
        if self._end and not (grew and file.read(len(opening)) == opening):
            self._clear()
            self._generation += 1
        file.seek(self._end)
        for line in file:
            number = self._lines + self._ends_line
            text = (line if self._end else line.removeprefix(BOM_UTF8)).strip()
            if not self._commits and not resembles_envelope(line):
                raise not_a_store(self._path)
            try:
                if text and not line.endswith(b"\n") and is_torn(text):
                    break
                if text:
                    self._replay(self._decrypted(unseal(text)))
            except FormatError as error:
                raise FormatError(f"{self._path}: line {number} {error}") from None
            except CorruptionError as error:
                raise CorruptionError(f"{self._path}: line {number} {error}; {REPAIR}") from None
            self._advance(line)
        self._seen = identity

    def _decrypted(self, envelope: Envelope) -> Envelope:
        if self._commits and envelope.key != (self._cipher and self._cipher.record):
            raise CorruptionError("is not encrypted as the lines before it are")
        self._cipher = cipher_for(envelope.key, self._secret, self._path)
        return decrypted(envelope, self._cipher)

    def _replay(self, envelope: Envelope) -> None:
        if envelope.commit != self._commits + 1 or (self._commits and envelope.log != self._log_id.hex()):
            raise CorruptionError("is out of sequence: a line before it was removed, added or moved")
        try:
            log_id = bytes.fromhex(envelope.log)
            entries = [entry_of(each.op()) for each in envelope.ops]
            stripped = [bytes.fromhex(op_id) for op_id in envelope.stripped]
        except (StateFuseError, ValueError) as error:
            raise CorruptionError(f"holds a bad op ({error})") from None
        ids = {entry.id for entry in entries}
        if len(ids) < len(entries) or self.positions(ids) or not self._positions.keys() >= set(stripped):
            raise CorruptionError("repeats an op, or strips one that is not there")
        commit = plan(self, entries, envelope.arrived)
        commit.stripped += stripped
        commit.scrub = envelope.scrub or bool(commit.stripped)
        commit.notes = {(space, key): value for space, key, value in envelope.notes}
        if self._digest_after(commit.rows).hex() != envelope.digest:
            raise CorruptionError("does not continue the log's running hash")
        self._log_id = log_id
        self._apply(commit)

    def _apply(self, commit: Commit) -> None:
        self._bodies_gone += sum(row.body is not None for row in self.rows(commit.stripped))
        self._bodies_gone += sum(row.body is None for row in commit.rows)
        super()._apply(commit)
        self._commits += 1
        self._owes_scrub |= commit.scrub

    def _tag(self) -> str:
        return f"{self._log_id.hex()}-{self._bodies_gone}"

    def _advance(self, line: bytes) -> None:
        if line.strip():
            self._mark = self._end, line[:_MARK_BYTES]
        self._end += len(line)
        self._lines += self._ends_line
        self._ends_line = line.endswith(b"\n")

    def _digest_after(self, rows: list[Row]) -> bytes:
        last = rows or self._rows
        return last[-1].digest if last else EMPTY_DIGEST

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            if self._writer is not None and self._writer_pid != os.getpid():
                raise StoreLockedError(
                    f"{self._path} is written by the process that this one was forked from; use SQLite"
                )
            if self._writer is None and not self._closed:
                if self._is_read_only():
                    raise read_only_error(self._path)
                self._writer, self._writer_pid = lock_writer(self._path), os.getpid()
            self._refresh()
            busy, self._busy = self._busy, True  # Nobody else can write, so the block need not look again.
            try:
                yield
            finally:
                self._busy = busy

    def write(self, commit: Commit) -> None:
        envelope = Envelope(
            self._log_id.hex(),
            self._commits + 1,
            commit.rows[0].arrived if commit.rows else 0,
            self._digest_after(commit.rows).hex(),
            list(map(stored, commit.rows)),
            [op_id.hex() for op_id in commit.stripped],
            commit.scrub,
            [(space, key, value) for (space, key), value in commit.notes.items()],
        )
        line = seal(envelope, self._cipher)
        with os_errors(self._path):
            identity = self._append(line if self._ends_line else b"\n" + line)
        if not self._ends_line:
            self._advance(b"\n")
        self._apply(commit)
        self._advance(line)
        self._seen = identity

    def _append(self, data: bytes) -> tuple[int, int, int]:
        with self._path.open("rb+", buffering=0) as file:
            try:
                if file.seek(0, os.SEEK_END) > self._end:
                    file.truncate(self._end)  # A crash left part of a line.
                file.seek(self._end)
                rest = memoryview(data)
                while rest:
                    rest = rest[file.write(rest) :]
                if self._syncs:
                    sync_file(file.fileno())
            except BaseException:
                with suppress(OSError):
                    file.truncate(self._end)
                raise
            return _identity(os.fstat(file.fileno()))

    def scrub(self) -> bool:
        with self._lock:
            self._refresh()
            was_reader = self._writer is None
            with suppress(StoreError):
                if self._owes_scrub:
                    with self.transaction(), os_errors(self._path):
                        self._rewrite()
            if was_reader:
                self._unlock()
            return not self._owes_scrub

    def _rewrite(self) -> None:
        self._sidecar.remove()
        commits = end = 0
        mark = 0, b""
        with replacing(self._path) as draft, draft.open("wb") as file:
            for commits, envelope in enumerate(self._envelopes(), 1):
                envelope.commit = commits
                line = seal(envelope, self._cipher)
                mark = end, line[:_MARK_BYTES]
                end += file.write(line)
        self._commits = self._lines = commits
        self._end, self._mark, self._ends_line, self._owes_scrub = end, mark, True, False
        self._seen = _identity(os.stat(self._path))

    def _envelopes(self) -> Iterator[Envelope]:
        """Yield the store as it is now: its commits less the dropped bodies, then its notes."""
        log = self._log_id.hex()
        for arrived, group in groupby(self._rows, lambda row: row.arrived):
            rows = list(group)
            yield Envelope(log, 0, arrived, rows[-1].digest.hex(), list(map(stored, rows)))
        for space, notes in self._notes.items():
            for key, value in notes.items():
                yield Envelope(log, 0, 0, self._digest_after([]).hex(), notes=[(space, key, value)])

    def save_checkpoint(
        self, slot: str, rows: Mapping[str, bytes | None], generation: int, over: bytes | None
    ) -> bool:
        with self._lock:
            if (
                self._writer_pid != os.getpid()
                or self._writer is None
                or not super().save_checkpoint(slot, rows, generation, over)
            ):
                return False
            self._sidecar.save(self._tag(), self._checkpoints, slot, rows, over is None)
            return True

    def inspect(self) -> list[str]:
        # Loading checks every line.
        JsonlStore(self._path, create=False, **options_of(self._secret)).close()
        return []

    def warnings(self) -> list[str]:
        with self._lock:
            self._refresh()
            ignored = self._seen[1] - self._end if self._seen else 0
        torn = (
            f"the last {ignored:,} bytes are an unfinished line and are ignored; "
            "if the file was cut short in copying and not by a crash, repair it from a peer"
        )
        return [torn] * (ignored > 0) + damaged_copies(self._path)

    def _skip_syncs(self) -> None:
        self._syncs = False

    def close(self) -> None:
        with self._lock:
            super().close()
            self._unlock()

    def _unlock(self) -> None:
        if self._writer is not None and self._writer_pid == os.getpid():
            self._writer.release()
            self._writer = None


def lock_writer(path: Path) -> "BaseFileLock":
    """Take the writer's lock of the JSONL store at `path`. The system frees it if the process dies."""
    from filelock import FileLock, Timeout  # It is slow to import, and readers do not need it.

    class OwnLock(FileLock):
        def release(self, force: bool = False) -> None:
            if os.getpid() == owner:  # A forked child that collects its copy would unlock the parent's.
                super().release(force)

    owner, lock = os.getpid(), OwnLock(beside(path, ".lock"), thread_local=False)
    with os_errors(path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise StoreLockedError(
                f"{path} has another writer, and JSONL takes one; for several, use SQLite (a .db file)"
            ) from None
    return lock


def _identity(stat: os.stat_result) -> tuple[int, int, int]:
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
