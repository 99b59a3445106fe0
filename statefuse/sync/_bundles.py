"""Bundles: a push, written to a file that can be carried across an air gap."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from statefuse.errors import CorruptionError, SyncError, UsageError, ValidationError
from statefuse.ops._op import Op
from statefuse.stores._backend import Backend
from statefuse.stores._files import StorePath, os_errors, replacing, store_path
from statefuse.sync._bundle_file import BundleWriter, is_bundle, read_records
from statefuse.sync._channel import Channel
from statefuse.sync._delivery import open_push, push_of
from statefuse.sync._messages import Push, from_frame, to_frame
from statefuse.sync._receiver import Progress, Transfer
from statefuse.sync._sender import respond
from statefuse.sync._sink import Part
from statefuse.sync._store_sink import StoreSink
from statefuse.trust._cipher import Secret

Bookmark = tuple[bytes, bytes]


class _BundleSink:
    """A `Sink` that holds nothing but the bookmark of an earlier bundle."""

    def __init__(self, writer: BundleWriter, since: Bookmark | None) -> None:
        self._writer = writer
        self._bookmark = since
        self._count = 0

    def recall(self, key: bytes) -> tuple[bytes | None, int]:
        if self._bookmark and self._bookmark[0] != key:
            raise ValidationError("since", "was made from another store, or for other namespaces")
        return self._bookmark and self._bookmark[1], 0

    def held(self, ids: Sequence[bytes]) -> Set[bytes]:
        return set()

    def matches(self, parts: Sequence[Part]) -> list[bool]:
        return [False] * len(parts)

    def accept(self, units: list[list[Op]], peer: str, bookmark: Bookmark | None) -> None:
        self._writer.write(to_frame(push_of(Push, units, None)))
        self._bookmark = bookmark or self._bookmark
        self._count += sum(map(len, units))

    def settle(self, copies: Sequence[Op]) -> list[bytes]:
        return []

    def finish(self, *, complete: bool) -> tuple[int, int]:
        self._writer.write(to_frame(push_of(Push, [], self._bookmark)))
        self._writer.write(b"")
        return self._count, 0


def create_bundle(
    store: Backend,
    destination: StorePath,
    namespaces: Collection[str] | None,
    since: StorePath | None,
    secret: Secret | None,
    progress: Progress | None,
) -> int:
    """Write a bundle, and return how many ops it holds."""
    bookmark = None
    if since is not None:
        with _opened(since) as file:
            for record, _ in read_records(file, secret, since):
                last = _push(record, since)
                bookmark = (last.key, last.bookmark) if last.bookmark else None
    path = store_path(destination, create=True)
    with os_errors(path):
        if path.exists() and not is_bundle(path):
            raise ValidationError("path", f"{destination} exists and is not a bundle; name a new file")
        with replacing(path) as draft, draft.open("wb") as output:
            sink = _BundleSink(BundleWriter(output, secret), bookmark)
            transfer = Transfer(sink, Channel(partial(respond, store), "bundle"), namespaces, progress)
            transfer.run(None, None)
    return transfer.applied


def apply_bundle(
    store: Backend, path: StorePath, secret: Secret | None, now: Callable[[], int], progress: Progress | None
) -> tuple[int, int, int, int]:
    """Check a whole bundle, then take it. Return the ops applied, held and quarantined, and its size."""
    with _opened(path) as file:
        proofs, total = [], 0
        for record, proof in read_records(file, secret, path):
            proofs.append(proof)
            total += sum(map(len, open_push(_push(record, path))))
        size, sink = file.tell(), StoreSink(store, now)
        done = duplicates = 0
        for (record, proof), expected in zip(read_records(file, secret, path), proofs, strict=False):
            if proof != expected:
                raise CorruptionError(f"{path} changed while it was being applied; apply it again")
            units = open_push(_push(record, path))
            held = sink.held([op.id for unit in units for op in unit])
            if lacking := [rest for unit in units if (rest := [op for op in unit if op.id not in held])]:
                sink.accept(lacking, f"bundle {Path(path).name}", None)
            done, duplicates = done + sum(map(len, units)), duplicates + len(held)
            if progress:
                progress(done, total)
    sink.settle([])
    applied, quarantined = sink.finish(complete=True)
    return applied, duplicates, quarantined, size


@contextmanager
def _opened(path: StorePath) -> Iterator[BinaryIO]:
    real = store_path(path, create=None)
    if not real.is_file():
        raise UsageError(f"there is no bundle at {path}; check the path")
    with os_errors(path), real.open("rb") as file:
        yield file


def _push(record: bytes, path: StorePath) -> Push:
    if not isinstance(message := from_frame(record), Push):
        raise SyncError(f"{path} holds {type(message).__name__}, which has no place in a bundle")
    return message
