"""Hiding log positions from a token that is limited to some namespaces, as they count everyone's ops."""

import os
import struct
from contextlib import suppress

from statefuse.errors import CorruptionError
from statefuse.log import REPLICA, Backend, Commit, digest_at
from statefuse.ops import HASH_BYTES
from statefuse.trust import KEY_BYTES, Cipher

_KEY = REPLICA, b"cursor key"
_POINT = struct.Struct(f">Q{HASH_BYTES}s")


class CursorCipher:
    """Seals points in a store's log, with a key that all the servers of that store share."""

    def __init__(self, store: Backend) -> None:
        self._store = store
        if (key := store.note(*_KEY)) is None:
            with store.transaction():
                if store.note(*_KEY) is None:
                    store.write(Commit(notes={_KEY: os.urandom(KEY_BYTES)}))
        self._cipher = Cipher(key or store.note(*_KEY) or b"")

    def seal(self, position: int) -> bytes:
        """Return bytes that stand for a position. They differ each time, so they show no change either."""
        return self._cipher.seal(_POINT.pack(position, digest_at(self._store, position) or b""), b"")

    def open(self, sealed: bytes) -> int | None:
        """Return the position, or None if it was not sealed for the log as it is now."""
        with suppress(CorruptionError):
            position, digest = _POINT.unpack(self._cipher.open(sealed, b""))
            return position if digest == digest_at(self._store, position) else None
        return None
