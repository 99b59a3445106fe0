"""Which column of a file holds what."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from statefuse.errors import ValidationError
from statefuse.formats._escaping import EXACT
from statefuse.formats._rows import field_name, field_names, listed
from statefuse.values import glimpse

REQUIRED = "subject", "predicate", "value"
VALIDITY = "valid_from", "valid_until"
FIELDS = (
    *("namespace", *REQUIRED, "source", "evidence", "confidence", "kind"),
    *(*VALIDITY, "context", "labels", "metadata", EXACT),
)
# A file has these only where the caller maps them: its `id` is often a row number, which is not stable.
RECORD_FIELDS = "id", "pointer", "multi_valued"


class Columns(NamedTuple):
    """The position of each field, of each predicate of a wide table, of the rest, and of the dates."""

    fields: dict[str, int]
    predicates: dict[str, int]
    unused: dict[str, int]
    dates: list[int]


class Layout:
    """A long table has a claim in each row. A wide one has a claim in each cell beside the subject's."""

    def __init__(
        self,
        subject_column: object = None,
        source_column: object = None,
        skip_columns: object = (),
        columns: object = None,
        *,
        of_records: bool = False,
    ) -> None:
        if isinstance(skip_columns, str | bytes | Mapping) or not isinstance(skip_columns, Iterable):
            raise ValidationError("skip_columns", f"must be a list of names, not {glimpse(skip_columns)}")
        self.is_wide = subject_column is not None
        mapped = _mapping(columns)
        if self.is_wide:
            if taken := mapped.keys() & set(REQUIRED):
                raise ValidationError("columns", f"a wide table has no column for the {min(taken)}")
            mapped["subject"] = _column(subject_column, "subject_column")
            if source_column is not None:
                mapped["source"] = _column(source_column, "source_column")
        elif source_column is not None:
            raise ValidationError("source_column", "is for a wide table; name its subject column too")
        usual = () if self.is_wide else FIELDS
        extra = (("id",) if self.is_wide else RECORD_FIELDS) if of_records else ()
        used = set(map(field_name, mapped.values()))
        roles = {field: field for field in usual if field in REQUIRED or field_name(field) not in used}
        roles |= {field: field for field in extra} | mapped
        self._needed = {role: roles[role] for role in (("subject",) if self.is_wide else REQUIRED)}
        self.required = tuple((self._needed | mapped).values())
        self._roles = {role: field_name(column) for role, column in roles.items()}
        skipped = {field_name(_column(each, "skip_columns")): each for each in skip_columns}
        self._skipped = set(skipped)
        self._unseen = {field_name(each): ("columns", each) for each in mapped.values()}
        self._unseen |= {name: ("skip_columns", each) for name, each in skipped.items()}
        self.is_custom = bool(self._unseen)
        for column in self.required:
            if field_name(column) in self._skipped:
                raise ValidationError("skip_columns", f"{column!r} is needed, and cannot be skipped")
        self.arrange = lru_cache(256)(self._arrange)

    def fits(self, columns: Iterable[str]) -> bool:
        """Tell whether some columns are enough for a claim."""
        names = field_names(columns, self._roles.values())
        return all(self._roles[role] in names for role in self._needed)

    def _arrange(self, columns: tuple[str, ...]) -> Columns:
        found = Columns({}, {}, {}, [])
        for index, name in enumerate(field_names(columns, self._roles.values())):
            column = columns[index]
            self._unseen.pop(name, None)
            if name in self._skipped:
                continue
            if roles := [role for role, wanted in self._roles.items() if wanted == name]:
                for role in roles:
                    _place(found.fields, role, index, columns)
            elif self.is_wide and column.strip():
                _place(found.predicates, column, index, columns)
            else:
                found.unused[column if column.strip() else f"column {index + 1}"] = index
        for role, column in self._needed.items():
            if role not in found.fields:
                raise ValidationError(column, f"is missing; the fields are {listed(columns)}")
        found.dates.extend(found.fields[end] for end in VALIDITY if end in found.fields)
        return found

    def check_named(self, file: str) -> None:
        """Refuse a column that the caller named and no row had: mistyped, it was not skipped or read."""
        for argument, column in self._unseen.values():
            raise ValidationError(argument, f"{file} has no column {column!r:.60}")


def _mapping(columns: object) -> dict[str, str]:
    if not isinstance(columns, Mapping | None):
        raise ValidationError("columns", f'must be like {{"subject": "Customer"}}, not {glimpse(columns)}')
    known = {field_name(field): field for field in (*FIELDS, *RECORD_FIELDS) if field != EXACT}
    mapped = {}
    for field, column in (columns or {}).items():
        if (name := field_name(str(field))) not in known and name != "object":
            problem = f"{glimpse(field)} is not a field; give FIELD, then its column"
            raise ValidationError("columns", f"{problem}, where FIELD is one of {', '.join(known.values())}")
        mapped[known.get(name, "value")] = _column(column, "columns")
    return mapped


def _column(name: object, field: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ValidationError(field, f"must be the name of a column, not {glimpse(name)}")
    return name


def _place(places: dict[str, int], name: str, index: int, columns: tuple[str, ...]) -> None:
    if (first := places.setdefault(name, index)) != index:
        problem = f"names both column {first + 1} and column {index + 1}; rename or remove one"
        raise ValidationError(f"{columns[index]!r:.60}", problem)
