"""Reading JSON and JSON Lines one object at a time, with line numbers."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO, TypeVar

from statefuse.errors import FormatError
from statefuse.formats._errors import RowError
from statefuse.formats._rows import MAX_ROW_SIZE, TOO_LARGE, InputRow
from statefuse.values import MAX_DEPTH

_CHUNK = 1 << 16
# The first object may be a wrapper around all the records, or a whole export.
_MAX_DOCUMENT = 256_000_000
_LONGEST_TOKEN = len(r"\ud83d\ude00")
_NOT_SPACE = re.compile(r"[^ \t\n\ufeff]")


_Number = TypeVar("_Number", bound="Typed")


class Typed:
    """A number that Python would spell otherwise. As a name, `1.10` is not `1.1`."""

    text: str

    def spelled(self: _Number, text: str) -> _Number:
        """Remember how it was typed."""
        self.text = text
        return self


class _TypedFloat(Typed, float):
    pass


class _TypedInt(Typed, int):
    pass


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, or raise `ValueError` if it has a key twice."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"has the key {key!r:.60} twice")
    return mapping


def _integer(text: str) -> int:
    """Python refuses to read thousands of digits. The first 30 show that the number is too large."""
    return number if repr(number := int(text[:30])) == text else _TypedInt(number).spelled(text)


def _float(text: str) -> float:
    return number if repr(number := float(text)) == text else _TypedFloat(number).spelled(text)


_DECODER = json.JSONDecoder(object_pairs_hook=unique_keys, parse_int=_integer, parse_float=_float)
_TOO_DEEP = f"is nested deeper than {MAX_DEPTH} levels"


def parse_json(text: str) -> Any:
    """Read one JSON value, or raise `ValueError` with the cause."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except json.JSONDecodeError:
        raise ValueError(f"{text!r:.60} is not JSON") from None


def read_json(text: TextIO, file: str, *, may_be_empty: bool) -> Iterator[InputRow]:
    """Yield the objects of a list, or objects that follow one another, whatever the file's ending says."""
    scanner, previous_line = _Scanner(text, file), 0
    if not may_be_empty and not scanner.peek():
        raise FormatError(f"{file} is empty; it needs a list of objects")
    for item, (line, fields) in enumerate(scanner.objects(), 1):
        yield InputRow(line, tuple(fields), list(fields.values()), item if line == previous_line else None)
        previous_line = line


class _Scanner:
    """A window on the text, as `json` can only read a whole document."""

    def __init__(self, text: TextIO, file: str) -> None:
        self._text = text
        self._file = file
        self._window = ""
        self._at = 0
        self._line = 1
        self._limit = _MAX_DOCUMENT, "the object is larger than 256 MB; save its records as JSON Lines"

    def objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        if self.peek() == '"':  # Letta's client can save a file as one JSON string.
            inside = self._value()
            self._window, self._at = inside + self._window[self._at :], 0
        if not self._take("["):
            while self.peek():
                yield self._object()
            return
        if not self._take("]"):
            yield self._object()
            while self._take(","):
                yield self._object()
            if not self._take("]"):
                raise self._expected("a comma or ]")
        if self.peek():
            raise self._expected("nothing after the list")

    def _object(self) -> tuple[int, dict[str, Any]]:
        if self.peek() != "{":
            raise self._expected('an object such as {"subject": ..., "predicate": ..., "value": ...}')
        line, fields = self._line, self._value()
        self._limit = MAX_ROW_SIZE, TOO_LARGE
        return line, fields

    def _value(self) -> Any:
        while True:
            try:
                fields, end = _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                is_cut = "Unterminated" in error.msg or error.pos + _LONGEST_TOKEN > len(self._window)
                if is_cut and len(self._window) - self._at > self._limit[0]:
                    raise self._error(self._limit[1]) from None
                if not (is_cut and self._widen()):
                    raise self._syntax_error(error) from None
            except RecursionError:
                raise self._error(_TOO_DEEP) from None
            except ValueError as error:
                raise self._error(str(error)) from None
            else:
                self._move(end)
                return fields

    def peek(self) -> str:
        """Move to the next character that is not white space, and return it; at the end, nothing."""
        while not (found := _NOT_SPACE.search(self._window, self._at)):
            self._move(len(self._window))
            if not self._widen():
                return ""
        self._move(found.start())
        return found[0]

    def _take(self, char: str) -> bool:
        if is_next := self.peek() == char:
            self._at += 1
        return is_next

    def _move(self, to: int) -> None:
        self._line += self._window.count("\n", self._at, to)
        self._at = to

    def _widen(self) -> bool:
        rest = self._window[self._at :]
        if more := self._text.read(max(_CHUNK, len(rest))):
            self._window, self._at = rest + more, 0
        return bool(more)

    def _syntax_error(self, error: json.JSONDecodeError) -> RowError:
        line = self._line + self._window.count("\n", self._at, error.pos)
        near = self._window[error.pos : error.pos + 20].partition("\n")[0]
        where = (f" at {near!r}" if near else "") + (f" on line {line}" if line > self._line else "")
        return self._error(f"is not valid JSON: {error.msg.removesuffix(' at')}{where}")

    def _expected(self, wanted: str) -> RowError:
        found = self._window[self._at : self._at + 20].partition("\n")[0]
        return self._error(f"expected {wanted}, found {repr(found) if found else 'the end of the file'}")

    def _error(self, problem: str) -> RowError:
        return RowError(self._file, self._line, problem)
