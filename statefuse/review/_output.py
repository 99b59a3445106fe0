"""Where a worksheet or a report may be written."""

import os
from pathlib import Path

from statefuse.errors import ValidationError
from statefuse.formats import clean_path, printable
from statefuse.memory import Memory
from statefuse.session import session_of
from statefuse.stores import files_of, is_in_use, os_errors


def output_path(memory: Memory, destination: object, overwrite: bool, mark: str | None = None) -> Path:
    """Check a path before the work starts. A file that starts with `mark` can always be replaced."""
    session_of(memory)
    path = clean_path(destination, "destination", memory)
    name = printable(path)
    if Path(os.path.realpath(path)) in files_of(Path(memory.store.location)):
        raise ValidationError("destination", f"{name} belongs to the store itself; name another file")
    if is_in_use(path):
        raise ValidationError("destination", f"{name} is a store, or part of one; name another file")
    with os_errors(name):
        if path.is_file() and not overwrite and not (mark and _starts_with(path, mark.encode())):
            problem = f"is needed to replace {name}, which may hold someone's work; or name a new file"
            raise ValidationError("overwrite", problem)
    return path


def _starts_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start
