"""Exporting the active claims to a file or a stream."""

import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from secrets import token_hex
from typing import Any, TextIO

from statefuse.access import PolicySource
from statefuse.errors import ValidationError
from statefuse.formats._arguments import (
    FORMATS,
    PROGRESS_EVERY,
    FilePath,
    check_progress,
    choose_format,
    clean_path,
    printable,
)
from statefuse.formats._records import active_claims, records
from statefuse.formats._text import is_store
from statefuse.formats._writers import WRITERS
from statefuse.memory import Memory
from statefuse.policy import Outlet, terms_of
from statefuse.session import Point, session_of
from statefuse.stores import os_errors, put_in_place
from statefuse.values import Progress, glimpse, optional_name


def export_claims(
    memory: Memory,
    destination: FilePath | TextIO,
    *,
    format: str | None = None,
    namespace: str | None = None,
    as_of: Point | None = None,
    policy: PolicySource = None,
    caller: str | None = None,
    include_credentials: bool = False,
    progress: Progress | None = None,
) -> int:
    """Write the active claims of all times and contexts, rivals too, and return how many there were.

    `import_file` reads back what is written. No cell of a CSV or TSV file is a spreadsheet formula.

    Args:
        destination: A path, which is replaced only once the export is whole, or a text stream.
        format: `csv`, `tsv`, `json` or `jsonl`. By default from the path's ending; for a stream, `csv`.
        namespace: Export only this one.
        policy, caller: Deny and redact as a policy does for this caller, by default the replica id.
        include_credentials: Write API tokens and keys too. By default they are masked, with a warning.
        progress: Called with the claims written and the number to write.

    Raises:
        ValidationError: An argument is wrong, or the path is that of a store.
        StoreError: The file cannot be written.
    """
    session = session_of(memory)
    output: AbstractContextManager[TextIO]
    if isinstance(destination, str | os.PathLike):
        path = clean_path(destination, "destination", memory)
        chosen, output = choose_format(format, path), replacing_text(path)
    elif hasattr(destination, "write") and not isinstance(destination, io.RawIOBase | io.BufferedIOBase):
        chosen, output = choose_format(format, None) or "csv", nullcontext(destination)
    else:
        raise ValidationError(
            "destination", f"must be a path or a text stream, not {glimpse(destination, 60)}"
        )
    if chosen is None:
        raise ValidationError("format", f"the file's ending does not tell it; use {', '.join(FORMATS)}")
    namespace = optional_name(namespace, "namespace")
    check_progress(progress)
    view = session.acting(policy=policy, name=caller).view(as_of, *filter(None, [namespace]))
    masks = Outlet(session.store, terms_of(memory, None, None, include_credentials))
    total = sum(1 for _ in active_claims(view, namespace)) if progress else 0
    done = 0

    def counted() -> Iterator[dict[str, Any]]:
        nonlocal done
        for record in records(view, namespace, masks):
            if progress and not done % PROGRESS_EVERY:
                progress(done, total)
            yield record
            done += 1

    with output as stream, view:
        WRITERS[chosen](stream, counted())
    masks.warn()
    if progress:
        progress(done, done)
    return done


@contextmanager
def replacing_text(path: Path) -> Iterator[TextIO]:
    """Yield a UTF-8 stream whose text takes the place of a file once it is whole. A store is refused."""
    with os_errors(printable(path)):
        if path.exists() and not path.is_file():  # A pipe or a device must be written to, not replaced.
            with path.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        if path.exists() and is_store(path):
            raise ValidationError("destination", f"{printable(path)} is a store; export to another file")
        real = Path(os.path.realpath(path))
        draft = real.with_name(f".statefuse-{token_hex(8)}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="") as stream:
                if real.exists():  # A private file's new content is private from the start.
                    draft.chmod(real.stat().st_mode & 0o777 | 0o600)
                yield stream
            put_in_place(draft, real)
        finally:
            draft.unlink(missing_ok=True)
