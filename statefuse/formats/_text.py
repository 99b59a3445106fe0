"""Opening a data file as text, in whatever encoding it was saved."""

import codecs
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from statefuse.errors import FormatError, ValidationError
from statefuse.stores import OPENING as _JSONL_STORE
from statefuse.stores import is_in_use, refuse_if_in_use
from statefuse.values import glimpse

logger = logging.getLogger("statefuse")

SQLITE = b"SQLite format 3\0"
ZIP = b"PK\x03\x04"

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_OTHER_FILES = {
    ZIP: "is a spreadsheet or a zip archive; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "is an old or encrypted Office file; save the sheet as CSV or .xlsx",
    SQLITE: "is a database; if it is a statefuse store, sync with it",
    _JSONL_STORE: "is a statefuse store; sync with it",
    b"\x1f\x8b": "is compressed; unpack it first",
    b"%PDF-": "is a PDF, not CSV, TSV or JSON",
    b"PAR1\x15": "is a Parquet file; save it as CSV or JSON Lines",
}
_NAME_THE_ENCODING = "save the file as UTF-8, or name its encoding with --encoding"


def check_encoding(encoding: object) -> None:
    """Refuse what is not the name of a text encoding."""
    try:
        if encoding is not None:
            io.TextIOWrapper(io.BytesIO(), encoding)  # type: ignore[arg-type]
    except (LookupError, TypeError, ValueError):
        raise ValidationError("encoding", f"{glimpse(encoding)} is not a text encoding; try cp1252") from None


def is_store(path: Path) -> bool:
    """Tell whether a file starts as a store does."""
    if is_in_use(path):
        return True
    with path.open("rb") as raw:
        return raw.read(64).startswith((SQLITE, _JSONL_STORE))


def start_of(path: Path, file: str) -> bytes:
    """Return a regular file's first bytes."""
    if path.exists() and not path.is_file():
        raise ValidationError("path", f"{file} is {'a folder' if path.is_dir() else 'not a regular file'}")
    refuse_if_in_use(path, file)
    with path.open("rb") as raw:
        return raw.read(64)


@contextmanager
def open_text(
    path: Path, file: str, encoding: str | None, warn: Callable[[str], object] = logger.warning
) -> Iterator[TextIO]:
    """Yield the file's text, with no byte-order mark and with every line break as `\\n`."""
    head = start_of(path, file)
    for start, problem in _OTHER_FILES.items():
        if head.startswith(start):
            raise FormatError(f"{file} {problem}")
    with path.open("rb") as raw:
        name = codecs.lookup(encoding or _encoding_of(raw.read(), file, warn)).name
        raw.seek(0)
        try:
            with io.TextIOWrapper(raw, name) as text:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError as error:
            raise FormatError(f"{file} is not valid {name} ({error}); {_NAME_THE_ENCODING}") from None


def _encoding_of(content: bytes, file: str, warn: Callable[[str], object]) -> str:
    from charset_normalizer import from_bytes

    # An encoding must decode the whole file, but is scored on the start, which is a header. Scored on the
    # values, as by default, good UTF-8 with rare Chinese characters or symbols loses to Windows-1252.
    match = from_bytes(
        content, steps=1, chunk_size=20, threshold=0.5, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise FormatError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252; {_NAME_THE_ENCODING}")
    if match.encoding != "utf_8" and not match.bom:
        name = codecs.lookup(match.encoding).name
        warn(f"{file} was read as {name}, which is a guess; if letters look wrong, {_NAME_THE_ENCODING}")
    return match.encoding
