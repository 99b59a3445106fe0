"""What a store must implement. It knows no rule of the fold: it keeps rows and finds them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager

from statefuse._collections import chunks
from statefuse.log._rows import Commit, Head, Outline, Row
from statefuse.ops import Op
from statefuse.ops.kinds import CLAIM
from statefuse.trust import Secret

WINDOW = 2_000  # So many outlines are few enough to read at once.

# The note that a commit sets when it brings the first op of a later format than 1.
OP_FORMAT = "replica", b"op format"


class Backend(ABC):
    """The abstract half of `OpStore`.

    Every method is safe to call from any thread, sees all that any process has committed, and
    raises only `StoreError` or `DataError`. Ranges of positions leave out `after` and include `upto`.
    """

    # False if `topics` keeps those with one prefix together, in a fixed order that is not the text's.
    sorts_topics = True
    _secret: Secret | None = None

    @property
    @abstractmethod
    def log_id(self) -> bytes:
        """Random bytes that name this log. A copy of its file has the same."""

    @property
    @abstractmethod
    def location(self) -> str:
        """Where the store is, for messages and to tell copies apart. It holds no password."""

    @abstractmethod
    def head(self) -> Head:
        """Return the end of the log."""

    @abstractmethod
    def row_at(self, position: int) -> Row | None:
        """Return the row at `position`, counted from 1, or None if there is none."""

    @abstractmethod
    def rows(self, ids: Collection[bytes]) -> list[Row]:
        """Return the rows with those of `ids` that are held."""

    @abstractmethod
    def positions(self, ids: Collection[bytes]) -> dict[bytes, int]:
        """Return the position of each of `ids` that is held."""

    @abstractmethod
    def outline(self, after: int, upto: int) -> list[Outline]:
        """Return the rows past `after` and up to `upto`, in order and without their bodies."""

    @abstractmethod
    def tangled(self, after: int, upto: int) -> list[Outline]:
        """Return the rows past `after` and up to `upto` that may be part of a conflict.

        Those are the rows that are not plain, or whose topic is shared, or that have a topic and are linked
        to.
        """

    @abstractmethod
    def counts(self, after: int, upto: int) -> dict[str, tuple[int, int]]:
        """Count each kind's rows past `after` and up to `upto`: all of them, and those with a topic."""

    @abstractmethod
    def on_topics(self, topics: Collection[str], ended_after: int, kind: str | None = None) -> list[Row]:
        """Return the rows on `topics` whose `ended_at` is past `ended_after`, of one `kind` or all."""

    @abstractmethod
    def topics(self, after: str, limit: int, kind: str | None = None) -> list[str]:
        """Return the first topics past `after` in code point order, each once. `kind` is never `claim`."""

    @abstractmethod
    def linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str] | None = None) -> list[Row]:
        """Return once each row up to position `upto` that links to any of `ids`, of some `kinds` or all."""

    @abstractmethod
    def links(self) -> Iterator[tuple[bytes, str, int]]:
        """Yield all the links that commits gave, in any order, holding few at a time."""

    @abstractmethod
    def with_idempotency(self, key_hash: bytes) -> list[Row]:
        """Return the rows whose idempotency hash is `key_hash`, in log order."""

    @abstractmethod
    def ids(self, low: bytes, high: bytes, limit: int) -> list[bytes]:
        """Return the first ids from `low` up to but not at `high`, in order."""

    @abstractmethod
    def last_id(self, before: bytes) -> bytes | None:
        """Return the greatest id that is less than `before`."""

    @abstractmethod
    def notes(self, space: str, start: bytes, limit: int) -> list[tuple[bytes, bytes]]:
        """Return the first (key, value) pairs of `space` from the key `start` on, in order.

        Notes are what a replica keeps for itself: its cursors and its quarantine.
        """

    @abstractmethod
    def transaction(self) -> AbstractContextManager[object]:
        """Keep all other writers out. The block may read, then `write` once. It may be nested."""

    @abstractmethod
    def write(self, commit: Commit) -> None:
        """Apply `commit`. It is durable when the transaction ends."""

    @abstractmethod
    def scrub(self) -> bool:
        """If a scrub is owed, rid every file of dropped bytes. Return False if one is still owed."""

    @abstractmethod
    def checkpoint(self, slot: str, *, head_only: bool = False) -> dict[str, bytes]:
        """Return the checkpoint in `slot`, or with `head_only` just its head: the row with the empty key."""

    @abstractmethod
    def save_checkpoint(
        self, slot: str, rows: Mapping[str, bytes | None], generation: int, over: bytes | None
    ) -> bool:
        """Save derived data, which may be lost at any time. If it is out of date, just return False.

        It also returns False if saving would mean waiting, or becoming a writer.

        Args:
            slot: The checkpoint's name.
            rows: The rows to set. None deletes one.
            generation: That of the log that the rows were made from. It must still be the log's.
            over: What the saved head must be. None replaces all rows.
        """

    @abstractmethod
    def close(self) -> None:
        """Let go of files and locks. Later calls raise `StoreError`."""

    def ops(self, ids: Collection[bytes]) -> list[Op]:
        """Return those of `ids` that are held, unchecked. A store may have a quicker way than by rows."""
        return [Op(row.id, row.header, row.body, row.batch_size, row.signature) for row in self.rows(ids)]

    # A store may have quicker ways for the next five.

    def _last_row(self) -> Row | None:
        """Return the row at the end of the log."""
        return self.row_at(self.head().position)

    def _glance(self, topic: str) -> tuple[Head, Row | None]:
        """Return the head, and perhaps a topic's row, if it is the only live one and nothing links to it."""
        return self.head(), None

    def _live_linking(self, ids: Collection[bytes], upto: int, kinds: Collection[str]) -> list[Row]:
        """Return those of `linking` that had not ended by `upto`."""
        return [row for row in self.linking(ids, upto, kinds) if row.ended_at > upto]

    def _topicless(self, kinds: Callable[[str], bool]) -> Iterator[Outline]:
        """Yield the rows of some kinds that have no topic."""
        for outlines in self._outlines_upto(self.head().position):
            bare = {each.id: each for each in outlines if each.topic is None}
            for ids in chunks(bare):
                wanted = {row.id for row in self.rows(ids) if kinds(row.kind)}
                yield from (bare[each] for each in ids if each in wanted)

    def _dead_claims(self, upto: int) -> Iterator[tuple[bytes, int]]:
        """Yield in order the id and size of each claim that has a body and had ended by a position."""
        for outlines in self._outlines_upto(upto):
            sizes = {each.id: each.size for each in outlines if each.topic is not None}
            for ids in chunks(sizes):
                dead = {row.id for row in self.rows(ids) if row.kind == CLAIM and row.ended_at <= upto}
                yield from ((each, sizes[each]) for each in ids if each in dead)

    def _outlines_upto(self, upto: int) -> Iterator[list[Outline]]:
        return (self.outline(start, min(start + WINDOW, upto)) for start in range(0, upto, WINDOW))

    def _sort_key(self, topic: str) -> str:
        """Return what `topics` orders a topic by."""
        return topic

    def _is_read_only(self) -> bool:
        """Tell whether every write is sure to be refused."""
        return False

    def inspect(self) -> list[str]:
        """Check the store's own files, and describe what is wrong with them."""
        return []

    def warnings(self) -> list[str]:
        """Describe what is not damage for certain, but that an operator should know."""
        return []

    def op_format(self) -> int:
        """Return the latest format among the log's ops. A log of format 1 has no aliases or disputes."""
        return (self.note(*OP_FORMAT) or b"\1")[0]

    def note(self, space: str, key: bytes) -> bytes | None:
        """Return the note under `key` in `space`, or None."""
        found = self.notes(space, key, 1)
        return found[0][1] if found and found[0][0] == key else None


def secret_behind(store: Backend) -> Secret | None:
    """Return the key or passphrase that a store was opened with, to open its copies and peers."""
    return store._secret


def stored_topic(store: Backend, topic: str) -> str:
    """Return a topic as a store keeps it. An encrypted store's tells nothing of the names in it."""
    return store._sort_key(topic)


def is_read_only(store: Backend) -> bool:
    """Tell whether every write to a store is sure to be refused."""
    return store._is_read_only()


def has_topicless(store: Backend, kind: str) -> bool:
    """Tell whether a store holds an op of a kind with no topic."""
    return any(store._topicless(lambda each: each == kind))


def last_row(store: Backend) -> Row | None:
    """Return the row at the end of a log."""
    return store._last_row()


def glance(store: Backend, topic: str) -> tuple[Head, Row | None]:
    """Return a store's head, and perhaps the one row that is all there is to know of a topic."""
    return store._glance(topic)
