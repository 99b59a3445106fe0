"""What a replica remembers of its contact with servers and named peers."""

from contextlib import suppress
from datetime import datetime

import msgspec

from statefuse.errors import StateFuseError
from statefuse.log import PEERS, Backend, Commit, Notes, notes_in
from statefuse.ops import DECODE_ERRORS, digest, encode
from statefuse.values import to_optional_datetime

# A sync that changes nothing is written down only this often.
_QUIET_MICROS = 60 * 1_000_000


class PeerStatus(msgspec.Struct, frozen=True):
    """How far this replica is from a peer.

    Attributes:
        last_synced: When a sync last succeeded, to within a minute.
        behind: Ops that the peer had then, and that were not pulled.
        unsent: Ops added here since the last complete push, or None if there never was one.
        last_error: Why the latest sync failed, or None if it did not.
        namespaces: The only ones that are synced, or None for all. Ops of others never count as unsent.
    """

    name: str
    address: str
    last_synced: datetime | None
    behind: int
    unsent: int | None
    last_error: str | None
    namespaces: list[str] | None


class Contact(msgspec.Struct, frozen=True):
    """A peer's note. `pushed` is the position here up to which it was sent everything."""

    name: str
    address: str
    synced: int | None = None
    behind: int = 0
    pushed: int | None = None
    error: str | None = None
    namespaces: list[str] | None = None


def _read(note: bytes | None) -> Contact | None:
    with suppress(*DECODE_ERRORS):
        return msgspec.msgpack.decode(note or b"", type=Contact)
    return None


def contact_notes(store: Backend, name: str, address: str, **changes: object) -> Notes:
    """Return the update to a peer's note, if there is one worth writing."""
    old = _read(store.note(PEERS, key := digest(name.encode()))) or Contact(name, address)
    new = msgspec.structs.replace(old, address=address, **changes)
    recent = (new.synced or 0) - (old.synced or 0) < _QUIET_MICROS
    return (
        {}
        if recent and msgspec.structs.replace(new, synced=old.synced) == old
        else {(PEERS, key): encode(new)}
    )


def record_contact(
    store: Backend, name: str, address: str, also: Notes | None = None, /, **changes: object
) -> None:
    """Update a peer's note, with others `also`. This never fails, as it must not hide how the sync ended."""
    with suppress(StateFuseError):
        if notes := contact_notes(store, name, address, **changes) | (also or {}):
            with store.transaction():
                store.write(Commit(notes=notes))


def peer_statuses(store: Backend, position: int) -> list[PeerStatus]:
    """List the peers by name."""
    contacts = sorted(
        filter(None, (_read(note) for _, note in notes_in(store, PEERS))), key=lambda each: each.name
    )
    return [
        PeerStatus(
            each.name,
            each.address,
            to_optional_datetime(each.synced),
            each.behind,
            None if each.pushed is None else max(0, position - each.pushed),
            each.error,
            each.namespaces,
        )
        for each in contacts
    ]
