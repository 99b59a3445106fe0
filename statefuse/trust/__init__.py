"""Trust: signing keys, what each key or token may do, and encryption."""

from statefuse.trust._cipher import KEY_BYTES, Cipher, Secret, cipher_for, options_of, secret_of
from statefuse.trust._grants import NOWHERE, Grant, Scope, covers
from statefuse.trust._settings import parse_toml, read_settings
from statefuse.trust._signing import (
    SigningKey,
    check_signature,
    clean_public_key,
    sign,
    signer_of,
    signing_key_of,
    surely_signed,
)
from statefuse.trust._trust_file import Trust, load_trust

__all__ = [
    "KEY_BYTES",
    "NOWHERE",
    "Cipher",
    "Grant",
    "Scope",
    "Secret",
    "SigningKey",
    "Trust",
    "check_signature",
    "cipher_for",
    "clean_public_key",
    "covers",
    "load_trust",
    "options_of",
    "parse_toml",
    "read_settings",
    "secret_of",
    "sign",
    "signer_of",
    "signing_key_of",
    "surely_signed",
]
