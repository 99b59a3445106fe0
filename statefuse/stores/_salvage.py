"""Reading what can still be read of a damaged store's file."""

import re
import sqlite3
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from statefuse.errors import CorruptionError, FormatError, StoreLockedError
from statefuse.log import KEY_RECORD, Notes
from statefuse.ops import Op
from statefuse.stores._envelope import decrypted, is_torn, resembles_envelope, unseal
from statefuse.stores._files import not_a_store
from statefuse.stores._jsonl import JsonlStore, lock_writer
from statefuse.stores._opening import FileStore
from statefuse.stores._vault import Vault
from statefuse.trust import Secret, cipher_for


class Stretch(msgspec.Struct):
    """Some ops as they lay in the file, unchecked, and the running hash that followed them.

    `digest` is in hexadecimal, or None where it is lost.
    `whole` says that no op can have dropped out unnoticed.
    """

    where: str
    ops: list[Op]
    arrived: int
    digest: str | None
    whole: bool
    notes: Notes = {}
    torn: bool = False  # An unfinished last line: from a crash, or from a copy that was cut short.


@contextmanager
def salvaging(
    kind: type[FileStore], path: Path, secret: Secret | None
) -> Iterator[Callable[[], Iterator[Stretch]]]:
    """Keep all others out of a store, and yield a function that reads its contents in log order."""
    if kind is JsonlStore:
        lock = lock_writer(path)
        try:
            yield lambda: _jsonl_stretches(path, secret)
        finally:
            lock.release()
        return
    with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as connection:
        try:
            connection.execute(
                "PRAGMA writable_schema = ON"
            )  # Without it, a file cut short is refused whole.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.executescript("BEGIN EXCLUSIVE; COMMIT; PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise StoreLockedError(f"{path} is open elsewhere; close it there, then repair it") from None
        yield lambda: _sqlite_stretches(connection, path, secret)


_OP = re.compile(
    rb'"id":"(?P<id>[0-9a-f]{56})"|"header":"(?P<header>[\w+/=]*)"'
    rb'(?:,"body":(?:null|"(?P<body>[\w+/=]*)")(?:,"batch_size":(?P<size>\d{1,9}))?'
    rb'(?:,"signature":"(?P<signature>[\w+/=]*)")?(?P<end>\}))?'
)
_DIGEST = re.compile(rb'"digest":"(.{40})"|"([0-9a-f]{40})(?![0-9a-f])|(?<![0-9a-f])([0-9a-f]{40})"')
_ARRIVED = re.compile(rb'"arrived":(\d{1,18}),')


def _jsonl_stretches(path: Path, secret: Secret | None) -> Iterator[Stretch]:
    with path.open("rb") as file:
        if not any(resembles_envelope(line) for line in file if line.strip()) and file.tell():
            raise not_a_store(path)
        file.seek(0)
        for number, line in enumerate(file, 1):
            text = line.strip().removeprefix(b"\xef\xbb\xbf")
            if text and (line.endswith(b"\n") or not _cut_short(text)):
                yield _stretch_of(f"line {number}", text, path, secret)
            elif text:
                yield Stretch(f"line {number}", [], 0, None, True, torn=True)


def _cut_short(text: bytes) -> bool:
    # Two lines that damage has joined hold more than one commit.
    return is_torn(text) and len(_ARRIVED.findall(text)) < 2


def _stretch_of(where: str, text: bytes, path: Path, secret: Secret | None) -> Stretch:
    with suppress(CorruptionError, FormatError, ValueError):
        envelope = unseal(text)
        envelope = decrypted(envelope, cipher_for(envelope.key, secret, path))
        notes = {(space, key): value for space, key, value in envelope.notes}
        ops = [each.op() for each in envelope.ops]
        return Stretch(where, ops, envelope.arrived, envelope.digest, False, notes)
    # Ops prove themselves, so they can be picked out of a line that no longer parses.
    ops, op_id = [], b""
    for match in _OP.finditer(text):
        if match["id"]:
            ops += [Op(op_id, b"", None)] if op_id else []
            op_id = bytes.fromhex(match["id"].decode())
            continue
        body = _bytes(match["body"]) if match["end"] else b""
        ops.append(
            Op(
                op_id,
                _bytes(match["header"]) or b"",
                body,
                int(match["size"] or 1),
                _bytes(match["signature"]),
            )
        )
        op_id = b""
    ops += [Op(op_id, b"", None)] if op_id else []
    digests = [b"".join(groups).decode("latin-1") for groups in _DIGEST.findall(text)]
    return Stretch(
        where, ops, int((_ARRIVED.findall(text) or [0])[0]), digests[-1] if digests else None, False
    )


def _bytes(text: bytes | None) -> bytes | None:
    try:
        return None if text is None else b64decode(text)
    except ValueError:
        return b""


_ROWS = """
    SELECT position, CAST(id AS BLOB), CAST(header AS BLOB), CAST(body AS BLOB), CAST(batch_size AS INTEGER),
        CAST(signature AS BLOB), topic IS NOT NULL, CAST(arrived AS INTEGER), CAST(digest AS BLOB)
    FROM statefuse_ops WHERE position > ? AND position <= ?
"""
_ROWS_PER_READ = 64


def _sqlite_stretches(connection: sqlite3.Connection, path: Path, secret: Secret | None) -> Iterator[Stretch]:
    def query(sql: str, *parameters: int) -> Iterator[Any]:
        with suppress(sqlite3.Error, UnicodeDecodeError, MemoryError):
            yield from connection.execute(sql, parameters)

    select_notes = "SELECT CAST(space AS TEXT), CAST(key AS BLOB), CAST(value AS BLOB) FROM statefuse_notes"
    notes = {(space, key): value for space, key, value in query(select_notes)}
    cipher = cipher_for(notes.pop(KEY_RECORD, None), secret, path)

    def opened(value: bytes | None, place: bytes) -> bytes | None:
        with suppress(CorruptionError):
            return Vault(cipher, "").open(value, place or b"")[1] if cipher and value else value
        return b""

    # The index of ids is a second record of which op is where.
    from_index = "SELECT position, CAST(id AS BLOB) FROM statefuse_ops WHERE id >= x''"
    last = next((end or 0 for (end,) in query("SELECT max(position) FROM statefuse_ops")), None)
    last = next(
        (count for (count,) in query("SELECT count(*) FROM statefuse_ops") if count > (last or 0)), last
    )
    indexed: dict[int, bytes] | None = None
    for start in range(0, last or 0, _ROWS_PER_READ):
        end = min(start + _ROWS_PER_READ, last or 0)
        rows = {row[0]: row for row in query(_ROWS, start, end)}
        for position in range(start + 1, end + 1):
            if row := rows.get(position) or next(query(_ROWS, position - 1, position), None):
                _, op_id, header, body, size, signature, has_topic, arrived, digest = row
                body = opened(body, op_id)
                op = Op(
                    op_id or b"",
                    header or b"",
                    b"" if body is None and has_topic else body,
                    size or 1,
                    signature,
                )
                yield Stretch(f"op {position}", [op], arrived or 0, digest and digest.hex(), True)
                continue
            indexed = dict(query(from_index)) if indexed is None else indexed
            yield Stretch(f"op {position}", [Op(indexed.get(position) or b"", b"", None)], 0, None, True)
    notes = {(space, key): opened(value, key) for (space, key), value in notes.items()}
    yield Stretch("the end of the log", [], 0, None, last is not None, notes)
