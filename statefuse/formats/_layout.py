"""Which column of a file holds what."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from statefuse.errors import ValidationError
from statefuse.formats._escaping import EXACT
from statefuse.formats._rows import field_name, listed

REQUIRED = "subject", "predicate", "value"
FIELDS = (
    *("namespace", *REQUIRED, "source", "evidence", "confidence", "kind"),
    *("valid_from", "valid_until", "context", "labels", "metadata", EXACT),
)


class Columns(NamedTuple):
    """The position of each field and of each predicate of a wide table, and the columns left over."""

    fields: dict[str, int]
    predicates: dict[str, int]
    unused: dict[str, int]


class Layout:
    """A long table has a claim in each row. A wide one has a claim in each cell beside the subject's."""

    def __init__(self, subject_column: object, source_column: object, skip_columns: object) -> None:
        if isinstance(skip_columns, str | bytes | Mapping) or not isinstance(skip_columns, Iterable):
            raise ValidationError("skip_columns", f"must be a list of names, not {skip_columns!r:.40}")
        self.is_wide = subject_column is not None
        if self.is_wide:
            roles = {"subject": _column(subject_column, "subject_column")}
            if source_column is not None:
                roles["source"] = _column(source_column, "source_column")
        elif source_column is not None:
            raise ValidationError("source_column", "is for a wide table; name its subject column too")
        else:
            roles = {field: field for field in FIELDS}
        self.required = tuple(roles.values()) if self.is_wide else REQUIRED
        self._roles = {role: field_name(column) for role, column in roles.items()}
        self._unseen = {field_name(_column(each, "skip_columns")): each for each in skip_columns}
        self._skipped = set(self._unseen)
        for column in self.required:
            if field_name(column) in self._skipped:
                raise ValidationError("skip_columns", f"{column!r} is needed, and cannot be skipped")

    def arrange(self, columns: tuple[str, ...]) -> Columns:
        """Give each of a row's columns its part."""
        found = Columns({}, {}, {})
        for index, column in enumerate(columns):
            name = field_name(column)
            if name in self._skipped:
                self._unseen.pop(name, None)
            elif roles := [role for role, wanted in self._roles.items() if wanted == name]:
                for role in roles:
                    _place(found.fields, role, index, columns)
            elif self.is_wide and column.strip():
                _place(found.predicates, column, index, columns)
            else:
                found.unused[column if column.strip() else f"column {index + 1}"] = index
        for role in ("subject",) if self.is_wide else REQUIRED:
            if role not in found.fields:
                wanted = self.required[0] if self.is_wide else role
                raise ValidationError(wanted, f"is missing; the fields are {listed(columns)}")
        return found

    def check_skipped(self, file: str) -> None:
        """Refuse a column to skip that no row had: with its name mistyped, it was not skipped."""
        if self._unseen:
            raise ValidationError("skip_columns", f"{file} has no column {listed((*self._unseen.values(),))}")


def _column(name: object, field: str) -> str:
    if not isinstance(name, str) or not name.strip():
        raise ValidationError(field, f"must be the name of a column, not {name!r:.40}")
    return name


def _place(places: dict[str, int], name: str, index: int, columns: tuple[str, ...]) -> None:
    if (first := places.setdefault(name, index)) != index:
        problem = f"names both column {first + 1} and column {index + 1}; rename or remove one"
        raise ValidationError(f"{columns[index]!r:.60}", problem)
