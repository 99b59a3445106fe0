"""Turning a file's rows into claims that are ready to write."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.formats import _fields
from statefuse.formats._errors import RowError
from statefuse.formats._escaping import EXACT, unescape
from statefuse.formats._layout import Columns, Layout
from statefuse.formats._rows import Row, is_blank
from statefuse.ops._bodies import ClaimKind
from statefuse.ops._times import ValidityInterval
from statefuse.ops._values import clean_value

_TRIMMED = "namespace", "subject", "predicate", "source"
_VALIDITY = "valid_from", "valid_until"


class ParsedClaim(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A claim that `Memory` will accept.

    Imports are recognised by a digest of these. A new field must have a default, which is left out.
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


class Parser:
    """Reads one file's rows, and counts what it passes over."""

    def __init__(self, file: str, layout: Layout, namespace: str | None, source: str | None) -> None:
        self.rows = 0
        self.skipped_empty = 0
        self.ignored_columns: dict[str, None] = {}
        self._file = file
        self._layout = layout
        self._namespace = namespace
        self._source = source
        self._arrange = lru_cache(256)(layout.arrange)

    def parse(self, rows: Iterable[Row], *, is_table: bool) -> Iterator[tuple[Row, ParsedClaim]]:
        """Yield each claim with its row. In a table every cell is text; in JSON it is exact."""
        for row in rows:
            self.rows += 1
            try:
                columns = self._arrange(row.columns)
                claims = self._claims(row, columns, is_table)
            except _NoNamespaceError:
                problem = f"{self._file}, line {row.line} does not name one; give the one to import into"
                raise ValidationError("namespace", problem) from None
            except ValidationError as error:
                item = f"item {row.item}: " if row.item else ""
                raise RowError(self._file, row.line, f"{item}{error}") from None
            yield from ((row, claim) for claim in claims)
        if self.rows:
            self._layout.check_skipped(self._file)

    def _claims(self, row: Row, columns: Columns, is_table: bool) -> list[ParsedClaim]:
        self._pass_over(row, columns)
        fields = _filled({field: row.cells[index] for field, index in columns.fields.items()}, is_table)
        if self._layout.is_wide:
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
        return [_claim(fields, predicate, value, self._source) for predicate, value in pairs]

    def _pass_over(self, row: Row, columns: Columns) -> None:
        for name, index in columns.unused.items():
            if not row.columns[index].strip():
                if is_blank(row.cells[index]):
                    continue
                # A first column without a name is a data frame's row numbers. Any other would be lost data.
                if index and self._layout.is_wide:
                    raise ValidationError(name, "has a value but no name in the header; name or remove it")
            self.ignored_columns[name] = None


class _NoNamespaceError(Exception):
    """The caller's mistake, not the row's."""


def _filled(cells: dict[str, Any], is_table: bool) -> dict[str, Any]:
    """Return the fields that say something, with an export's escapes undone."""
    fields = {field: cell for field, cell in cells.items() if not is_blank(cell)}
    if is_table:
        fields |= {field: fields[field].strip() for field in _TRIMMED if field in fields}
    for field in _fields.text_of(fields.pop(EXACT, ""), EXACT).split():
        try:
            if field in (fields if is_table else cells):
                fields[field] = unescape(cells[field]) if is_table else cells[field]
        except ValueError as error:
            raise ValidationError(field, f"{error}; if it is plain text, take it out of {EXACT}") from None
    return fields


def _claim(fields: dict[str, Any], predicate: object, value: object, source: str | None) -> ParsedClaim:
    claim = ParsedClaim(
        namespace=_fields.name_of(fields["namespace"], "namespace"),
        subject=_fields.name_of(fields.get("subject", ""), "subject"),
        predicate=_fields.name_of(predicate, "predicate"),
        value=clean_value(value, "value"),
        citations=_fields.citations_of(fields.get("source"), fields.get("evidence")),
    )
    if source is not None:
        claim.citations = [(name or source, content) for name, content in claim.citations]
    if "confidence" in fields:
        claim.confidence = _fields.confidence_of(fields["confidence"])
    if "kind" in fields:
        claim.kind = _fields.kind_of(fields["kind"])
    if "valid_from" in fields or "valid_until" in fields:
        ends = (_fields.time_of(fields[end], end) if end in fields else None for end in _VALIDITY)
        validity = ValidityInterval(*ends)
        claim.valid_from = validity.valid_from.isoformat() if validity.valid_from else None
        claim.valid_until = validity.valid_until.isoformat() if validity.valid_until else None
    if "context" in fields:
        claim.context = _fields.mapping_of(fields["context"], "context")
    if "labels" in fields:
        claim.labels = _fields.labels_of(fields["labels"])
    if "metadata" in fields:
        claim.metadata = _fields.mapping_of(fields["metadata"], "metadata")
    return claim
