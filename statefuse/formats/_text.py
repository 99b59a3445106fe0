"""Opening a data file as text, in whatever encoding it was saved."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from statefuse.errors import FormatError, ValidationError
from statefuse.formats._errors import RowError
from statefuse.stores._envelope import OPENING as _JSONL_STORE

_CHUNK = 1 << 20
_SQLITE = b"SQLite format 3\0"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # Before UTF-16's, which it starts with.
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_FILES = {
    b"PK\x03\x04": "is a spreadsheet or a zip archive; save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "is an Excel or other Office file; save the sheet as CSV",
    _SQLITE: "is a database; if it is a statefuse store, sync with it",
    _JSONL_STORE: "is a statefuse store; sync with it",
    b"\x1f\x8b": "is compressed; unpack it first",
    b"%PDF-": "is a PDF, not CSV, TSV or JSON",
    b"PAR1\x15": "is a Parquet file; save it as CSV or JSON Lines",
}
# Nearly any bytes decode as Windows-1252, so look for what Western text does not have.
_NOT_WINDOWS_1252 = re.compile(
    rb"""[\xc2-\xdf][\x80-\xbf]                             # UTF-8, so the file is mixed or damaged
       | [\xe0-\xef](?!\xa0\xbb)[\x80-\xbf]{2}              # the same, but for the end of a French quote
       | [\xc0-\xff]{4}                                     # a word in another alphabet
       | [^\0-\x80\x85\x95-\x97\xa0\xab\xbb]{4}               # or with no common punctuation in it
       | \x83.\x83                                          # Shift-JIS katakana
       | [a-z][\x82\x83\x87-\x8a\x8c\x8e\x9f]               # an accent of DOS or the old Mac
    """,
    re.VERBOSE,
)
# Half of a two-byte character can be ASCII, so those are found by trying them.
_TWO_BYTE_ENCODINGS = "cp932", "cp950", "gb2312", "euc_kr"
_EAST_ASIAN = r"\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3"
_EAST_ASIAN_WORD = re.compile(rf"(?<![A-Za-z{_EAST_ASIAN}])[{_EAST_ASIAN}]{{2,}}(?![A-Za-z{_EAST_ASIAN}])")
_NAME_THE_ENCODING = "save the file as UTF-8, or name its encoding with --encoding"


def check_encoding(encoding: object) -> None:
    """Refuse what is not the name of a text encoding."""
    try:
        if encoding is not None:
            io.TextIOWrapper(io.BytesIO(), encoding)  # type: ignore[arg-type]
    except (LookupError, TypeError, ValueError):
        raise ValidationError("encoding", f"{encoding!r:.40} is not a text encoding; try cp1252") from None


def is_store(path: Path) -> bool:
    """Tell whether a file starts as a store does."""
    with path.open("rb") as raw:
        return raw.read(64).startswith((_SQLITE, _JSONL_STORE))


@contextmanager
def open_text(path: Path, file: str, encoding: str | None) -> Iterator[TextIO]:
    """Yield the file's text, with no byte-order mark and with every line break as `\\n`."""
    if path.exists() and not path.is_file():
        raise ValidationError("path", f"{file} is {'a folder' if path.is_dir() else 'not a regular file'}")
    with path.open("rb") as raw, io.TextIOWrapper(raw, _choose_encoding(raw, file, encoding)) as text:
        text.seek(0)
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text


def _choose_encoding(raw: BinaryIO, file: str, given: str | None) -> str:
    head = raw.read(4096)
    for start, problem in _OTHER_FILES.items():
        if head.startswith(start):
            raise FormatError(f"{file} {problem}")
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
    certain = marked or given or _unmarked_utf_16(head)
    if not certain and b"\0" in head:
        line = head.count(b"\n", 0, head.index(b"\0")) + 1
        raise RowError(file, line, "has a NUL byte, so this is not a text file")
    line = _undecodable_line(raw, certain or "utf-8")
    if not line:
        return certain or "utf-8"
    if certain:
        raise RowError(file, line, f"is not valid {certain}; {_NAME_THE_ENCODING}")
    if not _is_like_windows_1252(raw):
        raise RowError(file, line, f"is not UTF-8, and does not look like Windows-1252; {_NAME_THE_ENCODING}")
    return "cp1252"


def _is_like_windows_1252(raw: BinaryIO) -> bool:
    if _undecodable_line(raw, "cp1252") or any(map(_NOT_WINDOWS_1252.search, _chunks(raw))):
        return False
    possible = (each for each in _TWO_BYTE_ENCODINGS if not _undecodable_line(raw, each))
    texts = (text for each in possible for text in codecs.iterdecode(_chunks(raw), each))
    return not any(map(_EAST_ASIAN_WORD.search, texts))


def _unmarked_utf_16(head: bytes) -> str | None:
    """Recognise UTF-16 by the zero half of each ASCII character."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) < len(head) / 16 or min(even, odd) * 4 >= max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _undecodable_line(raw: BinaryIO, encoding: str) -> int:
    """Return the first line that is not in an encoding, or 0."""
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for chunk in _chunks(raw):
            line += decoder.decode(chunk).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].decode(encoding, "replace").count("\n")
    except UnicodeError:  # Some codecs do not say where.
        return line
    return 0


def _chunks(raw: BinaryIO) -> Iterator[bytes]:
    raw.seek(0)
    return iter(lambda: raw.read(_CHUNK), b"")
