"""AES-256-GCM under a random data key, which is kept wrapped by the user's key or passphrase."""

import hmac
import os
from typing import Annotated, Any
from unicodedata import normalize

import msgspec

from statefuse.errors import CorruptionError, EncryptionError, FormatError, ValidationError
from statefuse.ops import DECODE_ERRORS, encode
from statefuse.values import clean_text

FORMAT = 1
KEY_BYTES = 32
SCRYPT_COST = 17  # 128 MiB, and about a third of a second.

_NONCE_BYTES = 12


class Cipher:
    """Encryption and keyed hashing under one key. `record` is that key as a file keeps it, wrapped."""

    def __init__(self, key: bytes, record: bytes = b"") -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # Only encryption needs it loaded.

        self._aead = AESGCM(hmac.digest(key, b"statefuse encryption", "sha256"))
        self._hash_key = hmac.digest(key, b"statefuse index", "sha256")
        self.record = record

    def seal(self, data: bytes, place: bytes) -> bytes:
        """Encrypt `data` so that it opens only for the same `place`."""
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, data, place)

    def open(self, sealed: bytes, place: bytes) -> bytes:
        """Decrypt, or raise `CorruptionError`."""
        from cryptography.exceptions import InvalidTag

        try:
            return self._aead.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], place)
        except (InvalidTag, ValueError, TypeError):
            raise CorruptionError("does not decrypt") from None

    def hash(self, text: str) -> str:
        """Return a keyed hash to index by."""
        return hmac.digest(self._hash_key, text.encode(), "sha256")[:16].hex()


class _KeyRecord(msgspec.Struct, array_like=True):
    format: int
    cost: Annotated[int, msgspec.Meta(ge=0, le=20)]  # Of scrypt; 0 for a key, which needs no stretching.
    salt: bytes
    wrapped: bytes


class Secret:
    """A key or a passphrase."""

    def __init__(self, key: bytes | None, passphrase: str | None) -> None:
        self.options: dict[str, Any] = {"key": key, "passphrase": passphrase}
        self._kind = "key" if passphrase is None else "passphrase"
        self._bytes = key or normalize("NFC", passphrase or "").encode()
        self._known: dict[bytes, Cipher] = {}

    def new_cipher(self) -> Cipher:
        """Make a data key."""
        key, salt, cost = os.urandom(KEY_BYTES), os.urandom(16), 0 if self._kind == "key" else SCRYPT_COST
        record = encode(_KeyRecord(FORMAT, cost, salt, self._wrapper(salt, cost).seal(key, salt)))
        return self._known.setdefault(record, Cipher(key, record))

    def _unwrap(self, record: bytes, name: object) -> Cipher:
        if record[1:2] > bytes([FORMAT]):
            raise FormatError(f"{name} is encrypted in a newer format; upgrade statefuse to read it")
        try:
            fields = msgspec.msgpack.decode(record, type=_KeyRecord)
        except DECODE_ERRORS:
            raise CorruptionError(f"{name}: the record of its encryption key is damaged") from None
        if (needed := "passphrase" if fields.cost else "key") != self._kind:
            raise EncryptionError(f"{name} is encrypted with a {needed}, not a {self._kind}")
        try:
            return Cipher(self._wrapper(fields.salt, fields.cost).open(fields.wrapped, fields.salt), record)
        except CorruptionError:
            raise EncryptionError(f"the {self._kind} is wrong for {name}") from None

    def _wrapper(self, salt: bytes, cost: int) -> Cipher:
        if not cost:
            return Cipher(self._bytes)
        from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

        return Cipher(Scrypt(salt, KEY_BYTES, 2**cost, 8, 1).derive(self._bytes))


def secret_of(key: object, passphrase: object) -> Secret | None:
    """Check the key or passphrase that a caller gave, if any."""
    if key is None:
        if passphrase is not None and not clean_text(passphrase, "passphrase"):
            raise ValidationError("passphrase", "must not be empty")
        return None if passphrase is None else Secret(None, clean_text(passphrase, "passphrase"))
    if passphrase is not None:
        raise ValidationError("key", "cannot go with a passphrase")
    if not isinstance(key, bytes) or len(key) != KEY_BYTES:
        raise ValidationError("key", f"must be {KEY_BYTES} random bytes; for text, use a passphrase")
    return Secret(key, None)


def options_of(secret: Secret | None) -> dict[str, Any]:
    """Return the arguments that open a store with the same secret."""
    return secret.options if secret else {}


def cipher_for(record: bytes | None, secret: Secret | None, name: object) -> Cipher | None:
    """Return the cipher of a file with a key `record`, or None if neither side uses encryption."""
    if record is None:
        if secret is not None:
            raise EncryptionError(f"{name} is not encrypted, and a key or passphrase was given; leave it out")
        return None
    if secret is None:
        raise EncryptionError(f"{name} is encrypted; give its key or passphrase")
    if record not in secret._known:
        secret._known[record] = secret._unwrap(record, name)
    return secret._known[record]
