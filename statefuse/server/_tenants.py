"""Tenants, and the file that lists them."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import msgspec

from statefuse.errors import ValidationError
from statefuse.memory import Memory
from statefuse.stores import store_class
from statefuse.trust import parse_toml, read_settings
from statefuse.values import glimpse

# They travel in tokens and headers.
_LABEL = re.compile("[a-z0-9][a-z0-9_-]{0,62}")


def clean_label(label: object, field: str) -> str:
    """Check the name of a tenant or a region."""
    if not isinstance(label, str) or not _LABEL.fullmatch(label):
        raise ValidationError(
            field, f"{glimpse(label, 70)} must be 1 to 63 lower-case letters, digits, - or _"
        )
    return label


@dataclass(frozen=True)
class Tenant:
    """One log of a server that has several.

    Attributes:
        memory: The log, or a function that opens it. That is called until it succeeds, so a store
            may be away when the server starts, and the server closes what it returns.
        region: The only region whose servers may serve it.
    """

    memory: Memory | Callable[[], Memory]
    region: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.memory, Memory) and not callable(self.memory):
            raise ValidationError("memory", "must be a Memory, or a function that opens one")
        if self.region is not None:
            clean_label(self.region, "region")


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    store: str
    region: str | None = None


class _ConfigFile(msgspec.Struct, forbid_unknown_fields=True):
    tenants: dict[str, _Entry] = {}


def load_tenants(path: str, open_memory: Callable[[str], Memory]) -> dict[str, Tenant]:
    """Read a config file. No store is opened yet."""
    entries = parse_toml(read_settings(path, "config"), _ConfigFile, path, "config").tenants
    if not entries:
        raise ValidationError("config", f'{path} has no tenant; add [tenants.NAME] with store = "NAME.db"')
    folder = os.path.dirname(os.path.abspath(os.path.expanduser(path)))
    tenants: dict[str, Tenant] = {}
    owners: dict[str, str] = {}
    for name, entry in entries.items():
        try:
            store = _located(entry.store, folder)
            if owners.setdefault(store, name) != name:
                raise ValidationError("store", f"is also that of {owners[store]}; give each tenant its own")
            tenants[clean_label(name, "name")] = Tenant(partial(open_memory, store), entry.region)
        except ValidationError as error:
            raise ValidationError("config", f"{path}: tenant {name!r:.70}: {error}") from None
    return tenants


def _located(store: str, folder: str) -> str:
    if store.startswith(("postgresql://", "postgres://")):
        return store
    if not store.isprintable():
        raise ValidationError("store", "has a control character; put a path with \\ in single quotes")
    store_class(store)
    try:
        return os.path.realpath(os.path.join(folder, os.path.expanduser(store)))
    except UnicodeError:
        raise ValidationError("store", "cannot be spelt in this locale; set PYTHONUTF8=1") from None
