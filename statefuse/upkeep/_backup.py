"""Copying a live store, op by op, into a new file."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from statefuse.errors import CorruptionError, ValidationError
from statefuse.log import (
    REPAIR,
    SPACES,
    Backend,
    Commit,
    Snapshot,
    digest_at,
    notes_in,
    plan,
    row_chunks,
    secret_behind,
    unsilenced,
)
from statefuse.ops import Entry
from statefuse.stores import (
    StorePath,
    beside,
    building,
    os_errors,
    put_in_place,
    settle,
    store_class,
    store_path,
)
from statefuse.trust import Secret
from statefuse.values import Progress


def backup(store: Backend, destination: StorePath, secret: Secret | None, progress: Progress | None) -> int:
    """Copy a store, checking each op, and return how many were copied."""
    kind, path = store_class(destination), store_path(destination, create=True)
    for taken in path, beside(path, "-wal"):
        if taken.exists():
            raise ValidationError("path", f"{taken} exists, and a backup never overwrites; name a new file")
    with (
        os_errors(path),
        building(kind, path, secret or secret_behind(store), like=Path(store.location)) as (copy, draft),
    ):
        # Notes first, so that no cursor in the copy is ahead of its ops.
        for space in SPACES:
            for key, value in notes_in(store, space):
                with copy.transaction():
                    copy.write(Commit(notes={(space, key): value}))
        copied = _copy_log(store, copy, progress)
        settle(copy, last.arrived if (last := copy.row_at(copied)) else 0)
        copy.close()
        put_in_place(draft, path)
    return copied


def _copy_log(store: Backend, copy: Backend, progress: Progress | None) -> int:
    copied = 0
    bare: list[bytes] = []
    while True:
        head, log = store.head(), Snapshot(store)
        rows = (row for chunk in row_chunks(store, copied, head.position) for row in chunk)
        for arrived, commit in groupby(rows, lambda row: row.arrived):
            entries = log.decode(commit)
            bare += (entry.id for entry in entries if entry.body is None)
            copied = append_as_it_was(copy, entries, arrived)
            if progress:
                progress(copied, head.position)
        # A body that went meanwhile needs the op that erased or ended it, which may lie further on.
        if store.head().generation == head.generation:
            break
    # The copy gets a running hash of its own, so it would show no sign of ops that are gone.
    if digest_at(copy, head.position) != digest_at(store, head.position) or unsilenced(copy, bare):
        raise CorruptionError(f"{store.location} has lost ops or bodies, so it was not copied; {REPAIR}")
    return copied


def append_as_it_was(store: Backend, entries: Sequence[Entry], arrived: int) -> int:
    """Append ops that were one commit in another log, keeping their order. Return the last position."""
    for entry in entries:
        entry.live = True  # Here it has yet to meet what ends it.
    with store.transaction():
        commit = plan(store, entries, arrived)
        store.write(commit)
    return commit.rows[-1].position
