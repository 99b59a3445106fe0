"""Points in a replica's past: positions, times of arrival, and tags."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, datetime

import msgspec

from statefuse.errors import CorruptionError, FormatError, ValidationError
from statefuse.log import TAGS, Backend, Commit, digest_at, notes_in, position_before
from statefuse.ops import DECODE_ERRORS, decode_header, digest, encode
from statefuse.stores import BranchStore
from statefuse.values import MAX_BATCH_OPS, clean_name, glimpse, parse_iso, to_datetime, to_micros

FORMAT = 1

_NUMBER = re.compile(r"-?[0-9]{1,18}")


class Tag(msgspec.Struct, frozen=True):
    """A name for a position in this replica's log."""

    name: str
    position: int
    created_at: datetime


Point = int | str | date | Tag


class _SavedTag(msgspec.Struct, frozen=True):
    version: int
    name: str
    position: int
    digest: bytes
    created: int

    def tag(self) -> Tag:
        return Tag(self.name, self.position, to_datetime(self.created))


def position_of(store: Backend, point: object, field: str) -> int:
    """Return the position that a point stands for. None is the end of the log."""
    head = store.head().position
    if point is None:
        return head
    if isinstance(point, str) and _NUMBER.fullmatch(point):
        point = int(point)
    if isinstance(point, Tag):
        point = point.position
    if type(point) is int:
        if not 0 <= point <= head:
            raise ValidationError(field, f"there is no position {glimpse(point)}; this log has 0 to {head}")
        return _batch_start(store, point)
    if isinstance(point, date) or (isinstance(point, str) and parse_iso(point)):
        return _arrived_by(store, to_micros(point, field))
    if not isinstance(point, str):
        raise ValidationError(field, f"must be a position, a time or a tag, not {type(point).__name__}")
    if (saved := _find(store, clean_name(point, field))) is None:
        raise ValidationError(
            field, f"{point!r:.70} is not a tag of this replica, a position or an ISO 8601 time"
        )
    if digest_at(store, saved.position) != saved.digest:
        raise ValidationError(
            field, f"the log has been repaired since the tag {point!r}, which no longer fits it"
        )
    return saved.position


def set_tag(store: Backend, name: object, at: object, replace: bool, now: int) -> Tag:
    """Name a point."""
    text = clean_name(name, "name")
    if _NUMBER.fullmatch(text) or parse_iso(text):
        raise ValidationError("name", f"{text!r} would be read as a position or a time")
    with store.transaction():
        position, held = position_of(store, at, "at"), _find(store, text)
        saved = _SavedTag(FORMAT, text, position, digest_at(store, position) or b"", now)
        if held and held.digest == saved.digest:
            return held.tag()
        if held and not replace:
            raise ValidationError(
                "name",
                f"{text!r} already tags position {held.position}; to move it, add --replace or replace=True",
            )
        store.write(Commit(notes={(TAGS, digest(text.encode())): encode(saved)}))
    return saved.tag()


def drop_tag(store: Backend, name: object) -> None:
    """Forget a tag."""
    place = TAGS, digest(clean_name(name, "name").encode())
    with store.transaction():
        if store.note(*place) is None:
            raise ValidationError("name", f"{store.location} has no tag {name!r} of its own")
        store.write(Commit(notes={place: None}))


def tags_of(store: Backend) -> list[Tag]:
    """List tags, by position. A branch also has those of its parent's that lie in their shared past."""
    return sorted(
        {each.name: each.tag() for each in _all(store)}.values(), key=lambda t: (t.position, t.name)
    )


def _all(store: Backend) -> Iterator[_SavedTag]:
    if isinstance(store, BranchStore):
        yield from (each for each in _all(store.parent) if each.position <= store.base)
    yield from (_decoded(store, value) for _, value in notes_in(store, TAGS))


def _find(store: Backend, name: str) -> _SavedTag | None:
    if (value := store.note(TAGS, digest(name.encode()))) is not None:
        return _decoded(store, value)
    if isinstance(store, BranchStore) and (saved := _find(store.parent, name)):
        return saved if saved.position <= store.base else None
    return None


def _decoded(store: Backend, value: bytes) -> _SavedTag:
    try:
        if (version := msgspec.msgpack.decode(value)["version"]) != FORMAT:
            raise FormatError(f"{store.location} has a tag in format {version}; upgrade statefuse")
        return msgspec.msgpack.decode(value, type=_SavedTag)
    except (KeyError, TypeError, *DECODE_ERRORS) as error:
        raise CorruptionError(f"{store.location}: a tag is damaged ({error}); drop it") from None


def _batch_start(store: Backend, position: int) -> int:
    """A batch was never visible in part, so a position inside one stands for that just before it."""

    def batch_at(at: int) -> tuple[bytes, int] | None:
        row = store.row_at(at)
        return (batch, row.arrived) if row and (batch := decode_header(row.header).batch) else None

    if (batch := batch_at(position + 1)) is None or batch_at(position) != batch:
        return position
    earlier = range(max(position - MAX_BATCH_OPS, 1), position + 1)
    return earlier[bisect_left(earlier, True, key=lambda at: batch_at(at) == batch)] - 1


def _arrived_by(store: Backend, time: int) -> int:
    # While the clock stands still, each commit is stamped a microsecond after the one before.
    position = position_before(store, time + 1)
    while (
        (last := store.row_at(position))
        and (row := store.row_at(position + 1))
        and row.arrived == last.arrived + 1
    ):
        position = position_before(store, row.arrived + 1)
    return position
