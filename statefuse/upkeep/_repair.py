"""Rebuilding a damaged store from what can still be read of it, and from peers."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import msgspec

from statefuse.errors import CorruptionError, FormatError, ValidationError
from statefuse.stores import (
    JsonlStore,
    StorePath,
    beside,
    building,
    os_errors,
    put_in_place,
    replacing,
    salvaging,
    store_class,
    store_path,
)
from statefuse.trust import secret_of
from statefuse.upkeep._recovery import Recovery
from statefuse.values import Progress
from statefuse.writes import peer_store


class RepairReport(msgspec.Struct, frozen=True):
    """What a repair did.

    Attributes:
        ops: The ops in the repaired store, of which `refetched` came from peers.
        lost: The places whose ops could not be shown to be back. Only `force` leaves any.
        damaged_copy: Where the damaged file was kept, if anything was or may have been lost.
    """

    ops: int
    refetched: int
    lost: list[str]
    damaged_copy: str | None


def repair(
    path: StorePath,
    peers: Iterable[object] = (),
    *,
    force: bool = False,
    key: bytes | None = None,
    passphrase: str | None = None,
    progress: Progress | None = None,
) -> RepairReport:
    """Rebuild the store at `path`, which nothing may have open, and refetch damaged ops from `peers`.

    Args:
        peers: Memories, stores or paths. Damage to indexes and checksums needs none.
        force: Go on even if ops are lost. A claim that a lost op had retracted is then active again.
        key, passphrase: Of an encrypted store.

    Raises:
        CorruptionError: Some ops could not be had, and the file is as it was.
    """
    if isinstance(peers, str | os.PathLike) or not isinstance(peers, Iterable):
        raise ValidationError("peers", "must be a list of memories, stores or paths")
    kind, real = store_class(path), store_path(path, create=False)
    secret, lost = secret_of(key, passphrase), []
    try:
        kind(real, create=False, key=key, passphrase=passphrase).close()
    except CorruptionError:
        pass
    except FormatError as error:  # It is newer, or no store at all, or damaged just where it says what it is.
        if not force:
            raise FormatError(f"{error}; if it is a store whose start is damaged, force the repair") from None
        lost.append("the format's mark")
    with ExitStack() as stack, os_errors(real):
        others = [stack.enter_context(peer_store(peer, secret)) for peer in peers]
        handles = stack.enter_context(ExitStack())  # Those on the file itself. A JSONL store's lock is not.
        remains = (stack if kind is JsonlStore else handles).enter_context(salvaging(kind, real, secret))
        stripped: set[bytes] = set()
        while True:
            attempt = stack.enter_context(ExitStack())
            store, draft = attempt.enter_context(building(kind, real, secret, like=real))
            recovery = Recovery(store, others, progress, stripped)
            gaps = recovery.run(remains())
            if not (found := recovery.stripped() - stripped):
                break
            stripped |= found
            attempt.close()
        lost += gaps
        if lost and not force:
            raise CorruptionError(
                f"{real}: {', '.join(lost[:5])} could not be recovered for certain, so nothing was changed; "
                f"name a peer or backup that has more, or force it and keep {store.head().position:,} ops"
            )
        ops = store.head().position
        store.close()
        kept = _keep_aside(real, handles) if lost or (recovery.torn and not recovery.refetched) else None
        if sys.platform == "win32":  # It replaces no file that is open, which also keeps others' writes safe.
            handles.close()
        for suffix in "-wal", "-shm", ".checkpoint":
            beside(real, suffix).unlink(missing_ok=True)
        put_in_place(draft, real)
    return RepairReport(ops, recovery.refetched, lost, kept)


def _keep_aside(path: Path, handles: ExitStack) -> str:
    kept = next(each for number in count(1) if not (each := beside(path, f".damaged-{number}")).exists())
    damaged = handles.enter_context(path.open("rb"))  # Closing it would drop the lock that keeps others out.
    with replacing(kept) as draft, draft.open("wb") as copy:
        shutil.copyfileobj(damaged, copy)
    shutil.copystat(path, kept)
    return str(kept)
