"""Ed25519 keys, and the signatures that travel beside ops.

The libraries are imported where they are used, so that those who sign nothing never load them.
"""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from statefuse.errors import CorruptionError, StoreError, UsageError, ValidationError
from statefuse.ops import Entry, Op
from statefuse.trust._settings import read_settings
from statefuse.values import MAX_BATCH_OPS

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# A signature is this byte, the public key, then the signature itself. Other schemes count as unsigned.
_SCHEME = b"\x01"
_KEY_END = 1 + 32
_SIGNATURE_END = _KEY_END + 64
_OPS_PER_THREAD = 200
# A key, and its signature of nothing with a point of order 8 added. Only a cofactored check takes it.
_TORSIONED = (
    "b862409fb5c4c4123df2abf7462b88f041ad36dd6864ce872fd5472be363c5b1"
    "5b94d525f09dbb3f8bec71da454b8a76c21f9edc1a6b2c8a2650090c0c6a2bd6"
    "35add1fcb6a33c4cb13951738f7443c5ca263a23d6c070067a0fad37d0533c01"
)
_PUBLIC_KEY = re.compile("ed25519:[0-9a-f]{64}")


def _message(entry: Entry | Op) -> bytes:
    # The batch's size is not under the id, and must not be a relay's to change.
    return b"statefuse op\0" + entry.id + entry.batch_size.to_bytes(4, "big")


class SigningKey:
    """A private key with which a `Memory` signs its ops. Make one with `generate` or `load`.

    `private` is an `Ed25519PrivateKey` of the `cryptography` package.
    """

    def __init__(self, private: "Ed25519PrivateKey") -> None:
        self._private = private
        self._prefix = _SCHEME + private.public_key().public_bytes_raw()

    @classmethod
    def generate(cls) -> "SigningKey":
        """Make a new key."""
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return cls(Ed25519PrivateKey.generate())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "SigningKey":
        """Read a key from the PEM file at `path`, as `save` or OpenSSL writes it.

        Raises:
            ValidationError: The file cannot be read, or holds no such key.
        """
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        pem = read_settings(path, "signing_key").encode()
        try:
            private = load_pem_private_key(pem, None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            private = None
        if not isinstance(private, Ed25519PrivateKey):
            raise ValidationError(
                "signing_key", f"{path} is not an unencrypted Ed25519 key; run `statefuse keygen`"
            )
        return cls(private)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the key to a new file at `path`, which only its owner can read.

        Raises:
            UsageError: The file exists.
            StoreError: It cannot be written.
        """
        from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

        pem = self._private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}; name a new file in a folder that exists") from None
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(pem)
                file.flush()
                os.fsync(descriptor)
        except OSError as error:
            Path(path).unlink()
            raise StoreError(f"{path}: {error.strerror}") from None

    @property
    def public_key(self) -> str:
        """What a trust file names this key by."""
        return "ed25519:" + self._prefix[1:].hex()

    def __repr__(self) -> str:
        return f"<SigningKey {self.public_key}>"


def sign(key: SigningKey, entry: Entry) -> None:
    """Give an op its signature, once the size of its batch is known."""
    entry.signature = key._prefix + key._private.sign(_message(entry))


def signing_key_of(given: object) -> SigningKey | None:
    """Return the key that a caller gave, or named by its path."""
    if isinstance(given, str | os.PathLike):
        return SigningKey.load(given)
    if not isinstance(given, SigningKey | None):
        raise ValidationError("signing_key", "must be a SigningKey, or the path of one")
    return given


def clean_public_key(text: object, field: str) -> str:
    """Check a public key as a caller wrote it."""
    if not isinstance(text, str) or not _PUBLIC_KEY.fullmatch(key := text.strip().lower()):
        raise ValidationError(
            field, "must be `ed25519:` and 64 hexadecimal digits, as `statefuse keygen` prints it"
        )
    return key


def signer_of(signature: bytes | None) -> str | None:
    """Return the public key that a signature names. It is not checked here."""
    return "ed25519:" + signature[1:_KEY_END].hex() if signature and signature.startswith(_SCHEME) else None


def check_signature(entry: Entry) -> None:
    """Raise `CorruptionError` if an op has a signature that is not its own."""
    if entry.signature is None or not entry.signature.startswith(_SCHEME):
        return
    from cryptography.exceptions import InvalidSignature

    try:
        _public_key(entry.signature[1:_KEY_END]).verify(entry.signature[_KEY_END:], _message(entry))
    except (InvalidSignature, ValueError):
        raise CorruptionError("the signature does not match the op") from None


def surely_signed(ops: Sequence[Op]) -> set[Op]:
    """Return ops that `check_signature` would pass, found twice as fast and on several cores.

    libsodium refuses some odd keys that OpenSSL takes, so the ops that are left out must still be checked.
    """
    signed = [op for op in ops if op.signature and len(op.signature) == _SIGNATURE_END]
    if not signed or not _sodium_is_strict():
        return set()
    if (threads := min(len(signed) // _OPS_PER_THREAD, os.cpu_count() or 1, 8)) < 2:
        return _passed(signed)
    from concurrent.futures import ThreadPoolExecutor

    try:
        with ThreadPoolExecutor(threads) as pool:
            return set().union(*pool.map(_passed, (signed[each::threads] for each in range(threads))))
    except RuntimeError:  # No thread can start, as while Python exits.
        return _passed(signed)


def _passed(ops: list[Op]) -> set[Op]:
    sized = (op for op in ops if 0 < op.batch_size <= MAX_BATCH_OPS)
    return {op for op in sized if op.signature and _sodium_takes(op.signature, _message(op))}


def _sodium_takes(signature: bytes, message: bytes) -> bool:
    open_signed, refusal = _sodium()
    try:
        open_signed(signature[_KEY_END:] + message, signature[1:_KEY_END])
    except refusal:
        return False
    return True


@cache
def _sodium() -> tuple[Callable[[bytes, bytes], bytes], type[Exception]]:
    from nacl.bindings import crypto_sign_open
    from nacl.exceptions import BadSignatureError

    return crypto_sign_open, BadSignatureError


@cache
def _sodium_is_strict() -> bool:
    """A build that took more than OpenSSL does would split the replicas, so it is not used."""
    return not _sodium_takes(_SCHEME + bytes.fromhex(_TORSIONED), b"")


@lru_cache(maxsize=256)
def _public_key(raw: bytes) -> "Ed25519PublicKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    return Ed25519PublicKey.from_public_bytes(raw)
