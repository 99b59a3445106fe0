"""Keys and passphrases, which come from the environment so that no process list shows them."""

import os
import re
from typing import Any

from statefuse.errors import ValidationError
from statefuse.trust import secret_of

STORE_PASSPHRASE = "STATEFUSE_STORE_PASSPHRASE"
STORE_KEY = "STATEFUSE_STORE_KEY"
BUNDLE_PASSPHRASE = "STATEFUSE_PASSPHRASE"

STORE_HINT = f"(a store's comes from {STORE_PASSPHRASE} or {STORE_KEY})"
FOLDER_HINT = f"(a folder's passphrase comes from {BUNDLE_PASSPHRASE})"
BUNDLE_HINT = f"(a bundle's passphrase comes from {BUNDLE_PASSPHRASE})"


def store_secret() -> dict[str, Any]:
    """Return the `key` and `passphrase` keywords with which to open stores."""
    passphrase, key = passphrase_in(STORE_PASSPHRASE), os.environ.get(STORE_KEY)
    if key is None:
        return {"key": None, "passphrase": passphrase}
    if passphrase is not None:
        raise ValidationError(STORE_KEY, f"cannot go with {STORE_PASSPHRASE}; unset one")
    if not re.fullmatch("[0-9a-fA-F]{64}", key.strip()):
        raise ValidationError(STORE_KEY, f"must be 64 hexadecimal digits; for text, use {STORE_PASSPHRASE}")
    return {"key": bytes.fromhex(key), "passphrase": None}


def passphrase_in(variable: str) -> str | None:
    """Read a passphrase. An empty one is an error, or a failed look-up would turn encryption off."""
    passphrase = os.environ.get(variable)
    try:
        secret_of(None, passphrase)
    except ValidationError as error:
        raise ValidationError(variable, f"{error.problem}; set it to the passphrase, or unset it") from None
    return passphrase
