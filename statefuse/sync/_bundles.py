"""Bundles: a push, written to a file that can be carried across an air gap."""

from collections.abc import Callable, Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from statefuse.errors import CorruptionError, SyncError, UsageError, ValidationError
from statefuse.log import Backend
from statefuse.ops import Op
from statefuse.stores import StorePath, os_errors, refuse_if_in_use, replacing, store_path
from statefuse.sync._bundle_file import BundleWriter, is_bundle, read_records
from statefuse.sync._channel import Channel
from statefuse.sync._delivery import filter_of, open_push, push_of
from statefuse.sync._filtering import sparing
from statefuse.sync._messages import Push, from_frame, to_frame
from statefuse.sync._receiver import Transfer
from statefuse.sync._sender import respond
from statefuse.sync._sink import Part
from statefuse.sync._store_sink import StoreSink
from statefuse.trust import Secret
from statefuse.values import Progress

Bookmark = tuple[bytes, bytes]


class Bundle(NamedTuple):
    """A bundle to read, on disk or in memory. Errors call it `name`, and the quarantine `peer`."""

    file: BinaryIO
    name: str
    peer: str


# Sees each page of ops before any is taken, and raises to refuse them all.
Check = Callable[[Bundle, list[Op]], None]


class _BundleSink:
    """A `Sink` that holds nothing but the bookmark of an earlier bundle."""

    def __init__(
        self, writer: BundleWriter, since: Bookmark | None, namespaces: Collection[str] | None
    ) -> None:
        self._namespaces = namespaces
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
        self._writer.write(to_frame(push_of(Push, units, None, self._namespaces)))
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
    """Write a bundle to a path, and return how many ops it holds."""
    bookmark = None
    if since is not None:
        with opened(since) as earlier:
            bookmark = bookmark_of(earlier, secret)
    path = store_path(destination, create=True)
    with os_errors(path):
        if path.exists() and not is_bundle(path):
            raise ValidationError("path", f"{destination} exists and is not a bundle; name a new file")
        with replacing(path) as draft, draft.open("wb") as output:
            return write_bundle(store, output, namespaces, bookmark, secret, progress)


def write_bundle(
    store: Backend,
    output: BinaryIO,
    namespaces: Collection[str] | None,
    since: Bookmark | None,
    secret: Secret | None,
    progress: Progress | None,
) -> int:
    """Write a bundle to an open file, and return how many ops it holds."""
    sink = _BundleSink(BundleWriter(output, secret.new_cipher() if secret else None), since, namespaces)
    transfer = Transfer(sink, Channel(partial(respond, store), "bundle"), namespaces, progress)
    transfer.run(None, None)
    return transfer.applied


def bookmark_of(bundle: Bundle, secret: Secret | None) -> Bookmark | None:
    """Return how far into its store's log a bundle reaches."""
    bookmark = None
    for push, _ in _pushes(bundle, secret):
        bookmark = (push.key, push.bookmark) if push.bookmark else None
    return bookmark


def apply_bundles(
    store: Backend,
    bundles: Sequence[Bundle],
    secret: Secret | None,
    now: Callable[[], int],
    progress: Progress | None,
    check: Check | None,
) -> tuple[int, int, int, int]:
    """Check all the bundles, then take them. Return the ops applied, held and quarantined, and the size."""
    proofs, total = [], 0
    for bundle, units, _, proof in pages_of(bundles, secret):
        proofs.append(proof)
        total += sum(map(len, units))
        if check:
            check(bundle, [op for unit in units for op in unit])
    size, sink = sum(bundle.file.tell() for bundle in bundles), StoreSink(store, now)
    done = duplicates = 0
    for (bundle, units, namespaces, proof), expected in zip(pages_of(bundles, secret), proofs, strict=False):
        if proof != expected:
            raise CorruptionError(f"{bundle.name} changed while it was being applied; apply it again")
        held = sink.held([op.id for unit in units for op in unit])
        if lacking := [rest for unit in units if (rest := [op for op in unit if op.id not in held])]:
            sink.accept(sparing(store, lacking, namespaces), bundle.peer, None)
        done, duplicates = done + sum(map(len, units)), duplicates + len(held)
        if progress:
            progress(done, total)
    sink.settle([])
    applied, quarantined = sink.finish(complete=True)
    return applied, duplicates, quarantined, size


@contextmanager
def opened(path: StorePath) -> Iterator[Bundle]:
    """Open the bundle at a path."""
    real = store_path(path, create=None)
    if not real.is_file():
        raise UsageError(f"there is no bundle at {path}; check the path")
    refuse_if_in_use(real, path)
    with os_errors(path), real.open("rb") as file:
        yield Bundle(file, str(path), f"bundle {Path(path).name}")


def pages_of(
    bundles: Sequence[Bundle], secret: Secret | None
) -> Iterator[tuple[Bundle, list[list[Op]], list[str] | None, bytes]]:
    """Yield each page's bundle, units, filter and running hash."""
    for bundle in bundles:
        for push, proof in _pushes(bundle, secret):
            yield bundle, open_push(push), filter_of(push), proof


def _pushes(bundle: Bundle, secret: Secret | None) -> Iterator[tuple[Push, bytes]]:
    for record, proof in read_records(bundle.file, secret, bundle.name):
        if not isinstance(message := from_frame(record), Push):
            raise SyncError(f"{bundle.name} holds {type(message).__name__}, which has no place in a bundle")
        yield message, proof
