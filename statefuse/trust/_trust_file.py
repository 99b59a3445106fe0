"""The trust file: which keys may write, resolve or erase, where, and under which replica ids."""

from functools import lru_cache

import msgspec

from statefuse.errors import ValidationError
from statefuse.ops import Entry, digest
from statefuse.trust._grants import NOWHERE, Grant, Homes, Scope
from statefuse.trust._settings import parse_toml, read_settings
from statefuse.trust._signing import clean_public_key, signer_of
from statefuse.values import clean_name

FORMAT = 1

# `true` is all and `false` none, as any text could be the name of a namespace.
Names = bool | list[str]


class _Key(msgspec.Struct, forbid_unknown_fields=True):
    key: str
    name: str = ""
    replica_ids: Names = True
    write: Names = False
    resolve: Names = False
    erase: Names = False
    revoked: bool = False


class _Version(msgspec.Struct):
    version: int = FORMAT


class _TrustFile(_Version, forbid_unknown_fields=True):
    keys: list[_Key] = []


class Trust(msgspec.Struct, frozen=True):
    """A trust file as it was read. `grants` has None for a revoked key."""

    fingerprint: bytes
    grants: dict[str, Grant | None]

    def refusal(self, entry: Entry, homes: Homes) -> str | None:
        """Return why an op whose signature has been checked is not trusted, or None."""
        if (key := signer_of(entry.signature)) is None:
            return "it is not signed"
        if key not in self.grants:
            return f"its key {key} is not in the trust file"
        grant = self.grants[key]
        refusal = "is revoked" if grant is None else grant.refusal(entry.header, homes)
        return refusal and f"its key {key} {refusal}"


def load_trust(path: str) -> Trust:
    """Read a trust file as it is now."""
    return _parse(read_settings(path, "trust"), path)


@lru_cache(maxsize=16)
def _parse(text: str, path: str) -> Trust:
    if (version := parse_toml(text, _Version, path, "trust").version) != FORMAT:
        raise ValidationError("trust", f"{path} is in version {version}; upgrade statefuse to read it")
    grants: dict[str, Grant | None] = {}
    for number, entry in enumerate(parse_toml(text, _TrustFile, path, "trust").keys, 1):
        try:
            key = clean_public_key(entry.key, "key")
            scopes = (_scope(getattr(entry, field), field) for field in Grant.__struct_fields__)
            grant = None if entry.revoked else Grant(*scopes)
            if key in grants:
                raise ValidationError("key", "is listed twice")
        except ValidationError as error:
            raise ValidationError("trust", f"{path}: in [[keys]] number {number}, {error}") from None
        grants[key] = grant
    return Trust(digest(text.encode()), grants)


def _scope(names: Names, field: str) -> Scope:
    if isinstance(names, bool):
        return None if names else NOWHERE
    return frozenset(clean_name(name, field) for name in names)
