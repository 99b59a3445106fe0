"""Keeping a snapshot in step with its source."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from threading import Event
from typing import Any

from statefuse.errors import FormatError, ValidationError
from statefuse.formats._arguments import FilePath, clean_path
from statefuse.formats._import import import_file, import_records
from statefuse.formats._reading import files_in
from statefuse.formats._report import ImportReport
from statefuse.memory import Memory
from statefuse.session import session_of
from statefuse.values import clean_name

logger = logging.getLogger("statefuse")


def watch(
    memory: Memory,
    origin: FilePath | Iterable[Mapping[str, Any]],
    /,
    *,
    snapshot: str,
    interval: float = 2.0,
    stop: Event | None = None,
    **options: Any,
) -> Iterator[ImportReport]:
    """Import a snapshot again and again, and yield the first report and each later one that wrote something.

    The first import raises as usual. A later one that fails changes nothing, is logged, and is tried again.

    Args:
        origin: A file or a folder, which is read once it has changed and then been still for an interval. Or
            records that can be iterated many times, such as a `SqlQuery`, which are read at each interval.
        snapshot: The name of the outside source, as for `import_file`.
        interval: The seconds between two looks.
        stop: Ends the watch when it is set.
        options: As for `import_file` or `import_records`, except `force` and `dry_run`.

    Raises:
        ValidationError: An argument is wrong.
    """
    session_of(memory)
    if isinstance(origin, Iterator):
        raise ValidationError(
            "origin", "can be read only once; pass an object whose __iter__ reads the source"
        )
    if not isinstance(interval, int | float) or not 0 < interval < math.inf:
        raise ValidationError("interval", "must be a number of seconds above 0")
    for field in "force", "dry_run":
        if options.get(field):
            raise ValidationError(field, "cannot go with a watch; use it in one import of its own")
    options["snapshot"] = clean_name(snapshot, "snapshot")
    return _rounds(memory, origin, interval, stop or Event(), options)


def _rounds(
    memory: Memory, origin: Any, interval: float, stop: Event, options: dict[str, Any]
) -> Iterator[ImportReport]:
    path = clean_path(origin, "origin", memory) if isinstance(origin, str | os.PathLike) else None
    run: Any = import_file if path else import_records
    imported = latest = path and _version(path, memory.store.location)
    yield run(memory, origin, **options)
    failure = None
    while not stop.wait(interval):
        if path:
            previous, latest = latest, _version(path, memory.store.location)
            if latest != previous or latest == imported:
                continue
        try:
            report = run(memory, origin, **options)
        except Exception as error:  # A connector may raise anything, and may be back by the next round.
            if str(error) != failure:
                logger.warning(
                    "the snapshot %s is not in step, and will be tried again: %s", options["snapshot"], error
                )
            failure = str(error)
            if isinstance(error, FormatError):  # The same bytes would fail again.
                imported = latest
            continue
        imported, failure = latest, None
        if report.claims or report.retracted:
            yield report


def _version(path: Path, store: str) -> object:
    """Return something that changes when a file does, or any file in a folder."""
    try:
        files = files_in(path, None, store, Counter()) if path.is_dir() else [path, Path(f"{path}-wal")]
        found = [(each, each.stat()) for each in files if each.exists()]
    except OSError as error:
        return str(error)
    return [(each, stat.st_size, stat.st_mtime_ns, stat.st_ino) for each, stat in found]
