"""The file of a bundle: a stream of records, each proving that all before it is as it was written.

It starts with a line of text and the format's number. MessagePack follows: the key's record or
nil, then pairs of a record and the running hash. The last record is empty.
"""

from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import msgpack

from statefuse.errors import CorruptionError, EncryptionError, FormatError
from statefuse.stores import is_in_use
from statefuse.sync._messages import MAX_FRAME_BYTES
from statefuse.trust import Cipher, Secret, cipher_for

FORMAT = 1
OPENING = b"statefuse bundle\n"


def is_bundle(path: Path) -> bool:
    """Tell whether a file starts as a bundle does."""
    if is_in_use(path):
        return False
    with path.open("rb") as file:
        return file.read(len(OPENING)) == OPENING


class BundleWriter:
    """Writes records. With a cipher, each is encrypted and bound to its place."""

    def __init__(self, file: BinaryIO, cipher: Cipher | None) -> None:
        self._file = file
        self._cipher = cipher
        record = self._cipher and self._cipher.record
        file.write(OPENING + bytes([FORMAT]) + msgpack.packb(record))
        self._hash = sha256(record or b"").digest()

    def write(self, record: bytes) -> None:
        """Append a record. An empty one ends the bundle."""
        stored = self._cipher.seal(record, self._hash) if self._cipher else record
        self._hash = sha256(self._hash + stored).digest()
        self._file.write(msgpack.packb(stored) + msgpack.packb(self._hash))


def key_record_of(bundle: bytes) -> bytes:
    """Return the key record of a bundle that has been read."""
    return bytes(msgpack.Unpacker(BytesIO(bundle[len(OPENING) + 1 :])).unpack() or b"")


def read_records(file: BinaryIO, secret: Secret | None, name: object) -> Iterator[tuple[bytes, bytes]]:
    """Yield each record with the running hash after it, and raise at the first thing that is wrong."""
    file.seek(0)
    opening = file.read(len(OPENING) + 1)
    if not opening.startswith(OPENING) or not opening[-1] or len(opening) == len(OPENING):
        raise FormatError(f"{name} is not a statefuse bundle")
    if opening[-1] > FORMAT:
        raise FormatError(f"{name} is in bundle format {opening[-1]}; upgrade statefuse to read it")
    damaged = CorruptionError(f"{name} was cut short or altered; copy it again")
    items = msgpack.Unpacker(
        file, max_buffer_size=MAX_FRAME_BYTES, max_array_len=0, max_map_len=0, max_ext_len=0
    )
    try:
        key_record = items.unpack()
        if key_record is not None and not (isinstance(key_record, bytes) and key_record):
            raise damaged
        if secret and key_record is None:
            raise EncryptionError(
                f"{name} is not encrypted, so anyone may have made it; drop the passphrase to use it"
            )
        cipher = cipher_for(key_record, secret, name)
        running, record = sha256(key_record or b"").digest(), b"start"
        while record:
            stored, before = items.unpack(), running
            running = sha256(before + stored).digest()
            if items.unpack() != running:
                raise damaged
            if record := cipher.open(stored, before) if cipher else stored:
                yield record, running
        if items.read_bytes(1):
            raise damaged
    except (msgpack.UnpackException, CorruptionError, ValueError, TypeError):
        raise damaged from None
