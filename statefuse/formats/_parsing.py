"""Turning rows into claims that are ready to write."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from statefuse.errors import ValidationError
from statefuse.formats import _fields
from statefuse.formats._dates import orders_of, time_of
from statefuse.formats._errors import RowError
from statefuse.formats._escaping import EXACT, unescape
from statefuse.formats._layout import VALIDITY, Columns, Layout
from statefuse.formats._rows import InputRow, is_blank
from statefuse.ops.kinds import ClaimKind
from statefuse.values import ValidityInterval, clean_value

_TRIMMED = frozenset({"namespace", "subject", "predicate", "source", "id"})
_MAX_ROWS_AHEAD = 100_000


class ParsedClaim(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """A claim that `Memory` will accept.

    Imports and snapshots are recognised by digests of these. A new field must have a default, which is
    left out.
    """

    namespace: str
    subject: str
    predicate: str
    value: Any
    citations: list[tuple[str | None, str | None]]  # A source and its evidence.
    confidence: float | None = None
    kind: ClaimKind = "fact"
    valid_from: str | None = None
    valid_until: str | None = None
    context: dict[str, Any] = {}
    labels: list[str] = []
    metadata: dict[str, Any] = {}
    id: str | None = None  # Of its record, in the outside source.


class Table(NamedTuple):
    """The rows of one file, sheet or outside source.

    Attributes:
        file: Its name in messages, and `name` its name in evidence.
        is_text: Every cell is text, as in CSV, and not exact, as in JSON.
        source: For the rows that name none, if the caller does not either.
    """

    file: str
    name: str
    rows: Iterable[InputRow]
    layout: Layout
    is_text: bool = False
    source: str | None = None


# Takes a claim, and where it was. It raises `ValueError` for one that it cannot keep.
Sink = Callable[[ParsedClaim, str], None]


class Parser:
    """Reads the tables of one import into a sink, and counts what it passes over."""

    def __init__(self, sink: Sink, namespace: str | None, source: str | None, day_first: bool | None) -> None:
        self.rows = 0
        self.skipped_empty = 0
        self.skipped: Counter[str] = Counter()
        self.ignored_columns: dict[str, None] = {}
        self.multi_valued: dict[tuple[str, str], None] = {}
        self._sink = sink
        self._namespace = namespace
        self._source = source
        self._stated_order = self._day_first = day_first

    def parse(self, table: Table) -> None:
        """Give the sink each claim of a table."""
        self._day_first = self._stated_order
        for row, columns in self._arranged(table):
            self.rows += 1
            try:
                self._parse_row(table, row, columns)
            except _NoNamespaceError:
                problem = f"{table.file}, line {row.line} does not name one; give the one to import into"
                raise ValidationError("namespace", problem) from None
            except ValueError as error:
                raise _row_error(table, row, error) from None

    def _arranged(self, table: Table) -> Iterator[tuple[InputRow, Columns]]:
        """Yield the rows in order. From a date such as 04/03/2026 on, they wait for one that settles it."""
        waiting: list[tuple[InputRow, Columns]] = []
        for row in table.rows:
            try:
                columns = table.layout.arrange(row.columns)
            except ValidationError as error:
                raise _row_error(table, row, error) from None
            if self._day_first is None and (columns.dates or waiting):
                orders = [orders_of(row.cells[index]) for index in columns.dates]
                self._day_first = next((min(each) for each in orders if len(each) == 1), None)
                if self._day_first is None and (waiting or any(orders)) and len(waiting) < _MAX_ROWS_AHEAD:
                    waiting.append((row, columns))
                    continue
                yield from waiting
                waiting.clear()
            yield row, columns
        yield from waiting

    def _parse_row(self, table: Table, row: InputRow, columns: Columns) -> None:
        if columns.unused:
            self._pass_over(row, columns, table.layout)
        fields = _filled(row.cells, columns.fields, table.is_text)
        if table.layout.is_wide:
            cells = [(predicate, row.cells[index]) for predicate, index in columns.predicates.items()]
            pairs = [(predicate, value) for predicate, value in cells if not is_blank(value)]
            self.skipped_empty += len(cells) - len(pairs)
        else:
            pairs = [(fields.get("predicate", ""), fields["value"])] if "value" in fields else []
            self.skipped_empty += 1 - len(pairs)
        if pairs and fields.setdefault("namespace", self._namespace) is None:
            if "namespace" not in columns.fields:
                raise _NoNamespaceError
            raise ValidationError("namespace", "is empty; fill it in, or give a namespace to import into")
        for predicate, value in pairs:
            claim = self._claim(fields, predicate, value, self._source or table.source)
            if "multi_valued" in fields and _fields.flag_of(fields["multi_valued"], "multi_valued"):
                self.multi_valued[claim.namespace, claim.predicate] = None
            if "pointer" in fields:
                pointer = _fields.text_of(fields["pointer"], "pointer")
            elif path := row.path or claim.id:
                pointer = f"{table.name}#{path}"
            else:
                pointer = f"{table.name}:{row.line}" + (f" (item {row.item})" if row.item else "")
            self._sink(claim, pointer)

    def _pass_over(self, row: InputRow, columns: Columns, layout: Layout) -> None:
        for name, index in columns.unused.items():
            if not row.columns[index].strip():
                if is_blank(row.cells[index]):
                    continue
                # A first column without a name is a data frame's row numbers. Any other would be lost data.
                if index and layout.is_wide:
                    raise ValidationError(name, "has a value but no name in the header; name or remove it")
            self.ignored_columns[name] = None

    def _claim(
        self, fields: dict[str, Any], predicate: object, value: object, source: str | None
    ) -> ParsedClaim:
        claim = ParsedClaim(
            namespace=_fields.name_of(fields["namespace"], "namespace"),
            subject=_fields.name_of(fields.get("subject", ""), "subject"),
            predicate=_fields.name_of(predicate, "predicate"),
            value=clean_value(value, "value"),
            citations=_fields.citations_of(fields.get("source"), fields.get("evidence"), source),
        )
        if "confidence" in fields:
            claim.confidence = _fields.confidence_of(fields["confidence"])
        if "kind" in fields:
            claim.kind = _fields.kind_of(fields["kind"])
        if "valid_from" in fields or "valid_until" in fields:
            ends = (time_of(fields[end], end, self._day_first) if end in fields else None for end in VALIDITY)
            validity = ValidityInterval(*ends)
            claim.valid_from = validity.valid_from.isoformat() if validity.valid_from else None
            claim.valid_until = validity.valid_until.isoformat() if validity.valid_until else None
        if "context" in fields:
            claim.context = _fields.mapping_of(fields["context"], "context")
        if "labels" in fields:
            claim.labels = _fields.labels_of(fields["labels"])
        if "metadata" in fields:
            claim.metadata = _fields.mapping_of(fields["metadata"], "metadata")
        if "id" in fields:
            claim.id = _fields.text_of(fields["id"], "id")
        return claim


class _NoNamespaceError(Exception):
    """The caller's mistake, not the row's."""


def _row_error(table: Table, row: InputRow, error: ValueError) -> RowError:
    place = f"{row.path!r:.100}: " if row.path else f"item {row.item}: " if row.item else ""
    return RowError(table.file, row.line, f"{place}{error}")


def _filled(cells: list[Any], places: dict[str, int], is_text: bool) -> dict[str, Any]:
    """Return the fields that say something, with an export's escapes undone."""
    if is_text:
        fields = {
            field: trimmed if field in _TRIMMED else cells[index]
            for field, index in places.items()
            if (trimmed := cells[index].strip())
        }
    else:
        fields = {field: cells[index] for field, index in places.items() if not is_blank(cells[index])}
    for field in _fields.text_of(fields.pop(EXACT), EXACT).split() if EXACT in fields else ():
        try:
            if field in (fields if is_text else places):
                fields[field] = unescape(cells[places[field]]) if is_text else cells[places[field]]
        except ValueError as error:
            raise ValidationError(field, f"{error}; if it is plain text, take it out of {EXACT}") from None
    return fields
