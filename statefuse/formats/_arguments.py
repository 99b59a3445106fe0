"""Checking the arguments that import, export and the features above them share."""

import os
from contextlib import suppress
from pathlib import Path

from statefuse.errors import ValidationError
from statefuse.memory import Memory
from statefuse.values import glimpse

FilePath = str | os.PathLike[str]

PROGRESS_EVERY = 1000
FORMATS = "csv", "tsv", "json", "jsonl"
_OTHER_NAMES = {"tab": "tsv", "ndjson": "jsonl"}


def clean_path(path: object, field: str, memory: Memory) -> Path:
    """Return the path of a data file, with `~` expanded."""
    text = os.fspath(path) if isinstance(path, os.PathLike) else path
    if not isinstance(text, str) or not text or "\0" in text:
        raise ValidationError(field, f"{glimpse(path, 60)} is not a path")
    location = Path(os.path.expanduser(text))
    # Found without opening it: closing any handle on a file drops SQLite's locks on that file.
    with suppress(OSError):
        if location.samefile(memory.store.location):
            raise ValidationError(field, f"{printable(text)} is the store itself; name another file")
    return location


def choose_format(format: object, path: Path | None) -> str | None:
    """Return the format that was asked for, or else the one that the path's ending names, if any."""
    name = path.suffix[1:] if format is None and path else format
    known = _OTHER_NAMES.get(name.lower(), name.lower()) if isinstance(name, str) else None
    if known in FORMATS:
        return known
    if format is not None:
        raise ValidationError("format", f"must be one of {', '.join(FORMATS)}, not {glimpse(format)}")
    return None


def check_progress(progress: object) -> None:
    """Refuse a progress callback that cannot be called."""
    if progress is not None and not callable(progress):
        raise ValidationError("progress", "must be a function of (done, total)")


def printable(name: object) -> str:
    """Return a file's name as one line that UTF-8 can hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(name))
