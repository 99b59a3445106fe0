"""A folder or bucket of files that never change: their names, their bytes, and the file system under them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from threading import Event, Thread
from typing import Any, NamedTuple

from statefuse.errors import (
    EncryptionError,
    FormatError,
    PeerUnavailableError,
    StoreNotFoundError,
    UsageError,
    ValidationError,
)
from statefuse.ops import Op, id_time
from statefuse.stores import StorePath, beside, put_in_place
from statefuse.sync._bundle_file import BundleWriter, key_record_of
from statefuse.sync._bundles import Bundle, pages_of
from statefuse.sync._delivery import push_of
from statefuse.sync._messages import Push, to_frame
from statefuse.trust import KEY_BYTES, Secret, cipher_for, secret_of

FORMAT = 1

_POLL_SECONDS = 0.1
_VERSION = re.compile(r"statefuse-v(\d+)-.*\.ops")
_STEM = re.compile(r"statefuse-v1-[0-9a-f]{16}-(plain|encrypted)-(\d+)-([0-9a-f]{24})")
_STORE = re.compile(r"\.(db|sqlite3?|jsonl)(#[^/]*)?/*$", re.IGNORECASE)
_SCHEME = re.compile(r"([a-z][a-z0-9+]+)(::|://)", re.IGNORECASE)
_SECRETS = re.compile(r"(?<=://)[^?]*@|\?.*")

# Units of ops, and the namespaces that they were chosen by.
Page = tuple[list[list[Op]], list[str] | None]


class Folder:
    """A folder or bucket to sync through, for when its path or URL alone does not say enough.

    Args:
        url: A path, or a URL that fsspec opens, such as `s3://bucket/memory`.
        passphrase: Encrypts the files. All who share the folder need the same one.
        storage_options: For fsspec, such as `endpoint_url`, `key` and `secret`.

    Raises:
        ValidationError: `url` names a store, a server or a database, or the passphrase is empty.
    """

    def __init__(
        self,
        url: StorePath,
        *,
        passphrase: str | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.url = os.fsdecode(url) if isinstance(url, str | os.PathLike) else ""
        if not self.url or "\0" in self.url or _is_other_peer(self.url):
            raise ValidationError("url", "must name a folder or a bucket, and not a store or a server")
        if not isinstance(storage_options, Mapping | None):
            raise ValidationError("storage_options", "must be a dict")
        self.secret = secret_of(None, passphrase)
        self.storage_options = dict(storage_options or {})

    @property
    def location(self) -> str:
        """The real path, or the URL without any password."""
        if _SCHEME.match(self.url):
            return _SECRETS.sub("", self.url).rstrip("/")
        return os.path.realpath(os.path.expanduser(self.url))

    def __repr__(self) -> str:
        return f"Folder({self.location!r})"


def folder_of(peer: object) -> Folder | None:
    """Return the folder that a peer is. A path is one only if it ends in a slash or is a folder already."""
    if not isinstance(peer, str | os.PathLike):
        return peer if isinstance(peer, Folder) else None
    name = os.fsdecode(peer)
    is_folder = _SCHEME.match(name) or name.endswith(("/", os.sep)) or os.path.isdir(os.path.expanduser(name))
    return Folder(name) if is_folder and not _is_other_peer(name) else None


def _is_other_peer(name: str) -> bool:
    return name.lower().startswith(("http:", "https:", "postgresql:", "postgres:")) or bool(
        _STORE.search(name)
    )


class Listing(NamedTuple):
    """What a folder holds, by the stems of its files' names.

    Attributes:
        whole: The paths of each file of the right size. A sync service may have made several copies.
        short: Files of another size.
        elsewhere: Files for which only a placeholder or a temporary file stands.
    """

    whole: dict[str, list[str]]
    short: set[str]
    elsewhere: set[str]


def size_of(stem: str) -> int:
    """Return the size that a file has once it is whole."""
    return int(stem.split("-")[-2])


class FolderFiles:
    """Lists, reads, adds and removes a folder's files."""

    def __init__(self, folder: Folder) -> None:
        import fsspec  # Only folders need it loaded.
        from fsspec.implementations.local import LocalFileSystem

        self.location, self._url, self._secret = folder.location, folder.url, folder.secret
        self._kind = "encrypted" if self._secret else "plain"
        self._fs, self._root = LocalFileSystem(), Path(self.location).as_posix()
        if scheme := _SCHEME.match(folder.url):
            if scheme[1] not in fsspec.available_protocols():
                raise ValidationError("peer", f"{scheme[1]}:// is not a server, a database or a file system")
            with self._errors():
                self._fs, self._root = fsspec.core.url_to_fs(folder.url, **folder.storage_options)
        self._is_local = isinstance(self._fs, LocalFileSystem)

    @contextmanager
    def watching(self, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake` during the block when a local folder gains or loses a file."""

        def watch(seen: int | None) -> None:
            while self._is_local and not stop.wait(_POLL_SECONDS):
                if seen != (seen := self._changed_at()):
                    wake()

        stop, thread = Event(), Thread(target=watch, args=[self._changed_at()], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _changed_at(self) -> int | None:
        with suppress(OSError):
            return os.stat(self._root).st_mtime_ns if self._is_local else None
        return None

    def listing(self, *, create: bool) -> Listing:
        """List the files, and refuse a folder that is of another kind."""
        found, others = Listing({}, set(), set()), []
        for entry in self._entries(create):
            name = entry["name"].rstrip("/").rpartition("/")[2].lower()
            if (version := _VERSION.fullmatch(name)) and int(version[1]) > FORMAT:
                raise FormatError(f"{self.location} is in folder format {version[1]}; upgrade statefuse")
            if not (match := _STEM.search(name)) or name.startswith("._"):
                others.append(name)
            elif match[1] != self._kind:
                remedy = "drop the passphrase, or remove them" if self._secret else "give its passphrase"
                raise EncryptionError(f"the folder {self.location} has {match[1]} files; {remedy}")
            elif match.start() or not name.endswith(".ops"):
                found.elsewhere.add(match[0])
            elif entry["size"] == size_of(match[0]):
                found.whole.setdefault(match[0], []).append(entry["name"])
            else:
                found.short.add(match[0])
        if not any(found):
            self._refuse_if_mistyped([name for name in others if not name.startswith(".")])
        return found

    def _entries(self, create: bool) -> list[dict[str, Any]]:
        with self._errors():
            self._fs.invalidate_cache()
            with suppress(FileNotFoundError):
                return list(self._fs.ls(self._root, detail=True))
            if create:
                # Not its parents: they may be a drive that is not mounted.
                with suppress(FileNotFoundError):
                    with suppress(FileExistsError):
                        self._fs.mkdir(self._root, create_parents=False)
                    return []
        raise StoreNotFoundError(f"there is no folder at {self.location}; check the path, or make it")

    def _refuse_if_mistyped(self, names: list[str]) -> None:
        if stores := sorted(filter(_STORE.search, names)):
            raise ValidationError(
                "peer", f"{self.location} holds the store {stores[0]}; name that, or a folder with no store"
            )
        if names and self._is_local and not self._url.endswith(("/", os.sep)):
            raise ValidationError(
                "peer", f"{self.location} is a folder with other files; to sync through it, end it with /"
            )

    def unlock(self, key: bytes) -> None:
        """Raise unless the passphrase opens a file's key record."""
        cipher_for(key, self._secret, f"the folder {self.location}")

    def read(self, stem: str, paths: list[str]) -> tuple[bytes, list[Page]] | None:
        """Return a file's key record, if it is encrypted, and its pages. None if it is gone or not whole."""
        for path in paths:
            data = b""
            with self._errors(), suppress(FileNotFoundError):
                data = self._fs.cat_file(path)
            if stem.endswith(_hash(data)):
                name = f"{stem} in the folder {self.location}"
                found = pages_of([Bundle(BytesIO(data), name, name)], self._secret or _open_secret())
                pages = [(units, namespaces) for _, units, namespaces, _ in found]
                return key_record_of(data) if self._secret else b"", pages
        return None

    def add(self, pages: Iterable[Page], key: bytes) -> tuple[str, str, bytes]:
        """Write a new file, under a key record or else a new one. Return its stem, path and key record."""
        cipher = cipher_for(key, self._secret, self.location) if key else None
        cipher = cipher or (self._secret or _open_secret()).new_cipher()
        writer, times = BundleWriter(output := BytesIO(), cipher), list[int]()
        for units, namespaces in pages:
            writer.write(to_frame(push_of(Push, units, None, namespaces)))
            times += (id_time(unit[0].id) for unit in units[:1])
        writer.write(b"")
        data = output.getvalue()
        stem = f"statefuse-v{FORMAT}-{min(times, default=0):016x}-{self._kind}-{len(data)}-{_hash(data)}"
        path = f"{self._root.rstrip('/')}/{stem}.ops"
        with self._errors():
            if self._is_local:
                _write_locally(Path(path), data)
            else:
                self._fs.pipe_file(path, data)
        return stem, path, cipher.record if self._secret else b""

    def remove(self, paths: list[str]) -> None:
        """Delete files, unless another writer just has."""
        for path in paths:
            with self._errors(), suppress(FileNotFoundError):
                self._fs.rm_file(path)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise UsageError(f"{self.location} needs a package that is not installed: {error}") from error
        except Exception as error:  # Each of fsspec's file systems has errors of its own.
            raise PeerUnavailableError(f"cannot use the folder {self.location}: {error}") from error


def _open_secret() -> Secret:
    """Plain files are encrypted too, with a key that all know, so that no two are alike.

    Git would take a file that replaces a similar one for a rename, and two renames conflict.
    """
    return Secret(bytes(KEY_BYTES), None)


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()[:24]


def _write_locally(path: Path, data: bytes) -> None:
    with suppress(FileExistsError), path.with_name(".gitattributes").open("x") as attributes:
        attributes.write("*.ops binary")  # With no line end, it is the same on every system.
    draft = beside(path, ".new")
    try:
        draft.write_bytes(data)
        put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)
