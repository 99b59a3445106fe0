"""File handling that the stores share."""

import glob
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from statefuse.errors import FormatError, StoreError, StoreNotFoundError, StoreReadOnlyError, ValidationError
from statefuse.values import glimpse

StorePath = str | os.PathLike[str]


def store_path(path: StorePath, *, create: bool | None) -> Path:
    """Return the real path of a store's file, which must exist if `create` is False.

    If it is True, the folder is made.
    """
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise ValidationError("path", f"{glimpse(path, 60)} is not a path")
    with os_errors(path):
        real = Path(os.path.realpath(os.path.expanduser(path)))
        if real.is_dir():
            raise StoreError(f"{path} is a folder, not a file")
        if create:
            real.parent.mkdir(parents=True, exist_ok=True)
        elif create is False and not real.exists():
            raise StoreNotFoundError(f"there is no store at {path}; check the path, or run `statefuse init`")
    return real


def not_a_store(path: Path) -> FormatError:
    """Return the error for a file of some other kind."""
    return FormatError(f"{path} is not a statefuse store; `statefuse import` reads data files")


def is_read_only(path: Path) -> bool:
    """Tell whether a file, or the folder where its side files go, may not be written to."""
    as_we_are = os.access in os.supports_effective_ids
    return path.exists() and not all(
        os.access(each, os.W_OK, effective_ids=as_we_are) for each in (path, path.parent)
    )


def read_only_error(path: Path) -> StoreReadOnlyError:
    """Return the error for a write to such a store."""
    return StoreReadOnlyError(f"{path} is read-only; to write, make the file and its folder writable")


@contextmanager
def os_errors(path: StorePath) -> Iterator[None]:
    """Turn the system's errors into ours."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror or error}") from error


def sync_file(descriptor: int) -> None:
    """Make what was written to a file outlast a power cut."""
    if sys.platform == "darwin":  # There, fsync stops at the drive's cache.
        import fcntl

        with suppress(OSError):  # Some file systems have nothing better.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: Path) -> None:
    """Make the name of a new or renamed file durable, where the system lets a folder be synced."""
    with suppress(OSError):
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def beside(path: Path, suffix: str) -> Path:
    """Return the path of a file that belongs with the one at `path`."""
    return path.with_name(path.name + suffix)


def files_of(path: Path) -> list[Path]:
    """Return a store's file and those that belong with it."""
    suffixes = "", "-wal", "-shm", ".checkpoint", ".lock", ".references", ".references.lock"
    return [Path(f"{path}{suffix}") for suffix in suffixes]


def remove_store(path: Path) -> None:
    """Delete a store's file and those that belong with it."""
    for each in files_of(path):
        each.unlink(missing_ok=True)


def damaged_copies(path: Path) -> list[str]:
    """Warn of the files that repairs kept beside a store."""
    kept = sorted(path.parent.glob(glob.escape(path.name) + ".damaged-*"))
    return [
        f"{each} is a copy from a repair, which erasure does not reach; delete it when done" for each in kept
    ]


def put_in_place(draft: Path, path: Path) -> None:
    """Make a finished file durable, and let it take the place of `path` with the same permissions."""
    with suppress(FileNotFoundError):
        draft.chmod(path.stat().st_mode & 0o777)
    with draft.open("rb+") as file:
        sync_file(file.fileno())
    draft.replace(path)
    sync_folder(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which then takes the place of `path`, or is removed on failure."""
    draft = beside(path, ".new")
    try:
        draft.touch(0o600)
        yield draft
        put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)
